"""The costliest rollouts that the limits allow, and some that they refuse."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product

from tests.bench.fleet import pipeline_spec
from tests.cluster.objects import Object

_VERTICES = 500
_PATHS = 200
_REDUCE = {"window": {"fixed": {"length": "60s"}}, "storage": {"emptyDir": {}}}


@dataclass(frozen=True)
class Shape:
    """`spec` makes a rollout's spec from a version, which changes all that it can."""

    spec: Callable[[str], Object]
    refused: bool = False


def _line(names: list[str], version: str, udf: Object | None = None) -> Object:
    steps = [
        {"name": name, "udf": {"container": {"image": f"step:{version}"}} | (udf or {})}
        for name in names
    ]
    source = {"name": "in", "source": {"generator": {}}}
    sink = {"name": "out", "sink": {"log": {}}}
    edges = [{"from": start, "to": end} for start, end in pairwise(["in", *names, "out"])]
    return {"vertices": [source, *steps, sink], "edges": edges}


def _names(vertices: int, stem: str = "v") -> list[str]:
    return [f"{stem}-{index}" for index in range(vertices - 2)]


def _rollout(spec: Object, **rest: object) -> Object:
    return {"pipeline": {"spec": spec}, **rest}


def _renamed(vertices: int, version: str) -> Object:
    return _rollout(_line(_names(vertices, version), version))


def _ignoring(vertices: int, paths: int, version: str) -> Object:
    ignore = [f"vertices[*].udf.container.k{index}" for index in range(paths)]
    return _rollout(_line(_names(vertices), version), heal={"ignore": ignore})


def _ignoring_every_way(version: str) -> Object:
    """Paths reach one large object by name, by position and by `*`, through four lists."""
    inner: Object = dict.fromkeys(_names(19_500), version)
    for _ in range(4):
        inner = {"l": [inner | {"name": "n"}]}
    ways = ["".join(steps) for steps in product((".l[n]", ".l[0]", ".l[*]"), repeat=4)]
    ignore = [f"extra{way}.k{index}" for way in ways for index in range(2)]
    return _with_extra(inner, version) | {"heal": {"ignore": ignore}}


def _riding(vertices: int, riders: int, data: Object, version: str) -> Object:
    def rider(index: int) -> Object:
        metadata = {"name": f"r{index}", "labels": {"version": version}}
        definition = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        return {"perVertex": True, "definition": definition}

    return _rollout(_line(_names(vertices), version), riders=[rider(n) for n in range(riders)])


def _many_riders(version: str) -> Object:
    return _riding(250, 1, {f"k{n}": "x" * 100 for n in range(18)}, version)


def _inheriting(version: str) -> Object:
    """Each reduce restarts for every label of the template."""
    labels = {f"k{index}": version for index in range(85)}
    spec = _line(_names(500), "one", {"groupBy": _REDUCE})
    return _rollout(spec | {"templates": {"vertex": {"metadata": {"labels": labels}}}})


def _named_list(version: str) -> Object:
    """Thousands of direct changes beside a risky one, which are steered one by one."""
    spec = _line(["v"], version)
    spec["extra"] = [{"name": f"k{n}", "v": version if n > 3000 else ""} for n in range(4950)]
    return _rollout(spec)


def _with_extra(extra: object, version: str) -> Object:
    return _rollout(_line(["v"], version) | {"extra": extra})


def _real(version: str) -> Object:
    return _rollout(pipeline_spec(version, _VERTICES, padding=1_000_000))


def _everything(version: str) -> Object:
    """As many riders and paths as may be, and a Pipeline of most of the size that is left."""
    riders = _riding(3, 1, {f"k{n}": "x" * 100 for n in range(18)}, version)["riders"]
    spec = pipeline_spec(version, 250, padding=500_000)
    spec["extra"] = dict.fromkeys(_names(2500), version)
    return _rollout(spec, heal=_ignoring(3, _PATHS, version)["heal"], riders=riders)


SHAPES = {
    "real": Shape(_real),
    "renamed": Shape(lambda v: _renamed(_VERTICES, v)),
    "ignore": Shape(lambda v: _ignoring(_VERTICES, _PATHS, v)),
    "nested_ignore": Shape(_ignoring_every_way),
    "many_riders": Shape(_many_riders),
    "large_riders": Shape(lambda v: _riding(10, 1, {"key": "x" * 52_000}, v)),
    "inherited": Shape(_inheriting),
    "named_list": Shape(_named_list),
    "empty_objects": Shape(lambda v: _with_extra({f"{v}{n}": {} for n in range(9900)}, v)),
    "long_key": Shape(lambda v: _with_extra({"k" * 30_000: dict.fromkeys(_names(19_000), v)}, v)),
    "everything": Shape(_everything),
    "refused_riders": Shape(lambda v: _riding(500, 1, {"key": "x" * 800_000}, v), refused=True),
    "refused_ignore": Shape(lambda v: _ignoring(3000, 30_000, v), refused=True),
    "refused_renamed": Shape(lambda v: _renamed(5000, v), refused=True),
}
