"""The rollouts that the benchmark uses, and the scripts that make a bare client write them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tests.cluster import kinds
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object

PER_NAMESPACE = 100
PREFIX = "numaplane.numaproj.io/"

# Of every ten pipelines, six are small, three are middling and one is large.
_VERTICES = (3, 3, 3, 3, 3, 3, 6, 6, 6, 12)

Request = tuple[str, str, str, str, str, Object | None]


def pipeline_spec(name: str, vertices: int, padding: int = 0) -> Object:
    """A line of vertices with images, resources and environments, as real ones have."""
    names = ["in", *(f"step-{index}" for index in range(vertices - 2)), "out"]
    kafka = {"brokers": ["kafka.messaging:9092"], "topic": name}
    reader = {"kafka": kafka | {"consumerGroup": name}}
    source = {"name": "in", "scale": {"min": 1, "max": 4}, "source": reader}
    sink = {"name": "out", "sink": {"kafka": kafka | {"topic": f"{name}-results"}}}
    steps = [_step(name, step, padding // (vertices - 2)) for step in names[1:-1]]
    edges = [{"from": start, "to": end} for start, end in pairwise(names)]
    return {"vertices": [source, *steps, sink], "edges": edges}


def _step(pipeline: str, name: str, padding: int) -> Object:
    settings = {"LOG_LEVEL": "info", "STAGE": name, "MODEL": f"models/{pipeline}" + "x" * padding}
    container = {
        "image": f"registry.example/streaming/{pipeline}-{name}:1.14.2",
        "env": [{"name": key, "value": value} for key, value in settings.items()],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
    }
    return {"name": name, "scale": {"min": 1, "max": 8}, "udf": {"container": container}}


def rollout_of(name: str, spec: Object) -> Object:
    return _object(kinds.PIPELINE_ROLLOUT, {"name": name}, {"pipeline": {"spec": spec}})


def isb_rollout(version: str = "2.10.3") -> Object:
    spec = {"jetstream": {"version": version, "persistence": {"volumeSize": "1Gi"}}}
    return _object(
        kinds.ISB_ROLLOUT, {"name": "default"}, {"interStepBufferService": {"spec": spec}}
    )


def _object(kind: Kind, metadata: Object, spec: Object) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}


@dataclass(frozen=True)
class Member:
    namespace: str
    name: str
    vertices: int

    @property
    def child(self) -> str:
        return f"{self.name}-0"

    @property
    def rollout(self) -> Object:
        return rollout_of(self.name, pipeline_spec(self.name, self.vertices))

    def request(self, verb: str, kind: Kind, body: Object | None) -> Request:
        name = self.child if kind == kinds.PIPELINE else self.name
        return verb, kind.api_version, kind.plural, self.namespace, name, body

    def creation(self) -> list[Request]:
        return [self.request("create", kinds.PIPELINE_ROLLOUT, self.rollout)]

    def with_new_image(self, suffix: str = "-next") -> Object:
        """A merge patch for its rollout."""
        spec = pipeline_spec(self.name, self.vertices)
        spec["vertices"][1]["udf"]["container"]["image"] += suffix
        return {"spec": {"pipeline": {"spec": spec}}}

    def new_image(self) -> list[Request]:
        return [self.request("patch", kinds.PIPELINE_ROLLOUT, self.with_new_image())]


def fleet(prefix: str, size: int, per_namespace: int = PER_NAMESPACE) -> list[Member]:
    return [
        Member(f"{prefix}-{index // per_namespace}", f"orders-{index}", _VERTICES[index % 10])
        for index in range(size)
    ]


def namespaces_of(members: list[Member]) -> Iterator[str]:
    yield from dict.fromkeys(member.namespace for member in members)
