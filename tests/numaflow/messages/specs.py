"""The pipelines that carry the numbers. What is not set here is Numaflow's default."""

from itertools import pairwise
from pathlib import PurePath

from tests.cluster.objects import Object

# Messages a second through the slow step, behind which the backlog stands.
RATE = 10
# With the default of 500, the slow step would hold a whole backlog and leave none in its buffer.
BATCH = 10
WINDOW_SECONDS = 20

IMAGE = "vertices[slow].udf.container.image"
VOLUME_SIZE = "jetstream.persistence.volumeSize"  # A change of it replaces the ISB.

CLAIM: Object = {"persistentVolumeClaim": {"volumeSize": "1Gi"}}
EMPTY_DIR: Object = {"emptyDir": {}}

_ONE_POD = {"scale": {"min": 1, "max": 1}}
_SLOWLY = {"name": "SECONDS_EACH", "value": str(1 / RATE)}


def isb(replicas: int = 1) -> Object:
    jetstream = {"version": "2.10.11", "replicas": replicas, "persistence": {"volumeSize": "1Gi"}}
    return {"jetstream": jetstream}


def slow() -> Object:
    container = {"image": "stamp:v1", "env": [_SLOWLY]}
    return {"name": "slow", "udf": {"container": container}} | _ONE_POD


def quick(name: str, image: str = "stamp:v1") -> Object:
    return {"name": name, "udf": {"container": {"image": image}}} | _ONE_POD


def reduce(storage: Object) -> Object:
    group_by = {"window": {"fixed": {"length": f"{WINDOW_SECONDS}s"}}, "storage": storage}
    return {"name": "reduce", "udf": {"container": {"image": "gather:v1"}, "groupBy": group_by}}


def pipeline(source: Object, record: PurePath, *middle: Object) -> Object:
    """The vertices `in`, those of `middle`, and `out`, in a row."""
    vertices: list[Object] = [
        {"name": "in", "source": source} | _ONE_POD,
        *middle,
        {"name": "out"} | _sink(record) | _ONE_POD,
    ]
    edges = [{"from": left["name"], "to": right["name"]} for left, right in pairwise(vertices)]
    return {"vertices": vertices, "edges": edges, "limits": {"readBatchSize": BATCH}}


def mono_vertex(source: Object, record: PurePath) -> Object:
    """Its sink is the slow step. It has no buffer, so its backlog stands before the source."""
    spec: Object = {"source": source, "limits": {"readBatchSize": BATCH}}
    return spec | _sink(record, _SLOWLY) | _ONE_POD


def _sink(record: PurePath, *env: Object) -> Object:
    container = {
        "image": "record:v1",
        "env": [{"name": "RECORD", "value": f"/records/{record.name}"}, *env],
        "volumeMounts": [{"name": "records", "mountPath": "/records"}],
    }
    volume = {"name": "records", "hostPath": {"path": str(record.parent)}}
    return {"sink": {"udsink": {"container": container}}, "volumes": [volume]}
