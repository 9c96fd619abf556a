"""Specs to start from. Each call returns a new one, which the test may change."""

import re
from collections.abc import Mapping
from copy import deepcopy
from itertools import pairwise
from typing import Any

from tests.cluster.objects import Object, load_objects
from tests.cluster.paths import NUMAFLOW_DATA

# New values by path, such as "vertices[cat].scale.max". None removes a field. A whole spec is an
# edit too, of its top-level fields.
Edits = Mapping[str, Any]

RPU = "vertices[in].source.generator.rpu"
IMAGE = "vertices[cat].udf.container.image"
DESIRED_PHASE = "lifecycle.desiredPhase"
GRACE = "lifecycle.pauseGracePeriodSeconds"
ISB_NAME = "interStepBufferServiceName"
VERSION = "jetstream.version"
REPLICAS = "jetstream.replicas"
SINK_IMAGE = "sink.udsink.container.image"  # Of a MonoVertex.

# Makes `cat` a reduce vertex, which cannot be done in place.
TO_REDUCE: Edits = {
    "vertices[cat].udf.groupBy": {
        "window": {"fixed": {"length": "60s"}},
        "keyed": True,
        "storage": {"emptyDir": {}},
    }
}
TO_REDUCE_ON_CLAIM: Edits = {
    "vertices[cat].udf.groupBy": {
        "window": {"fixed": {"length": "60s"}},
        "keyed": True,
        "storage": {"persistentVolumeClaim": {"volumeSize": "1Gi"}},
    }
}

_STEP = re.compile(r"\[[^]]+\]|[^.[]+")


def isb_spec() -> Object:
    return {"jetstream": {"version": "2.10.3"}}


def pipeline_spec(*middle: str) -> Object:
    """A generator `in`, a map vertex for each name in `middle`, and a log sink `out`, in a row."""
    vertices: list[Object] = [
        {"name": "in", "source": {"generator": {"rpu": 5, "duration": "1s"}}},
        *({"name": name, "udf": {"container": {"image": f"{name}:v1"}}} for name in middle),
        {"name": "out", "sink": {"log": {}}},
    ]
    edges = [{"from": left["name"], "to": right["name"]} for left, right in pairwise(vertices)]
    return {"vertices": vertices, "edges": edges}


def mono_vertex_spec() -> Object:
    """A generator and a sink of the user's."""
    return {
        "source": {"generator": {"rpu": 5, "duration": "1s"}},
        "sink": {"udsink": {"container": {"image": "sink:v1"}}},
    }


def vertex(spec: Object, name: str) -> Object:
    """The vertex of a pipeline spec with this name."""
    vertices: list[Object] = spec["vertices"]
    return {each["name"]: each for each in vertices}[name]


def edit(spec: Object, edits: Edits) -> Object:
    """Make the edits in place, with any objects on their way. Return `spec`."""
    for path, value in edits.items():
        *steps, key = _STEP.findall(path)
        parent = spec
        for step in steps:
            parent = _item(parent, step) if step.startswith("[") else parent.setdefault(step, {})
        if value is None:
            parent.pop(key, None)
        else:
            parent[key] = deepcopy(value)
    return spec


def read(spec: Object, path: str) -> Any:
    """The value at a path as in `Edits`, or None."""
    value: Any = spec
    for step in _STEP.findall(path):
        if value is not None:
            value = _item(value, step) if step.startswith("[") else value.get(step)
    return value


def without_lifecycle(spec: Object) -> Object:
    return {key: value for key, value in spec.items() if key != "lifecycle"}


def _item(items: Any, step: str) -> Any:
    return next((each for each in items if f"[{each['name']}]" == step), None)


def numaflow_examples(kind: str) -> dict[str, Object]:
    """Numaflow's example objects of this kind, by file and name. Empty if they are not at hand."""
    return {
        f"{path.stem}/{obj['metadata']['name']}": obj
        for path in sorted((NUMAFLOW_DATA / "examples").glob("*.yaml"))
        for obj in load_objects(path)
        if obj["kind"] == kind
    }
