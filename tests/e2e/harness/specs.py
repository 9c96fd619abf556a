"""Specs to start from. Each call returns a new one, which the test may change."""

from itertools import pairwise

from tests.cluster.objects import Object, load_objects
from tests.cluster.paths import NUMAFLOW_DATA


def isb_spec() -> Object:
    return {"jetstream": {"version": "latest"}}


def pipeline_spec(*middle: str) -> Object:
    """A generator `in`, a map vertex for each name in `middle`, and a log sink `out`, in a row."""
    vertices: list[Object] = [
        {"name": "in", "source": {"generator": {"rpu": 5, "duration": "1s"}}},
        *({"name": name, "udf": {"container": {"image": f"{name}:v1"}}} for name in middle),
        {"name": "out", "sink": {"log": {}}},
    ]
    edges = [{"from": left["name"], "to": right["name"]} for left, right in pairwise(vertices)]
    return {"vertices": vertices, "edges": edges}


def vertex(spec: Object, name: str) -> Object:
    """The vertex of a pipeline spec with this name."""
    vertices: list[Object] = spec["vertices"]
    return {each["name"]: each for each in vertices}[name]


def numaflow_examples(kind: str) -> dict[str, Object]:
    """Numaflow's example objects of this kind, by file and name. Empty if they are not at hand."""
    return {
        f"{path.stem}/{obj['metadata']['name']}": obj
        for path in sorted((NUMAFLOW_DATA / "examples").glob("*.yaml"))
        for obj in load_objects(path)
        if obj["kind"] == kind
    }
