"""What the tests commit."""

from tests.cluster.objects import Object
from tests.e2e.harness.cli import manifest
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import Edits

TO_NOWHERE: Edits = {"edges": [{"from": "in", "to": "x1"}]}


def isb(edits: Edits | None = None, name: str | None = None, **fields: object) -> Object:
    return manifest(IsbRollout, name, edits, **fields)


def pipeline(edits: Edits | None = None, name: str | None = None, **fields: object) -> Object:
    return manifest(PipelineRollout, name, edits, **fields)


def annotated(obj: Object, annotations: Object) -> Object:
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


def in_wave(wave: int, obj: Object) -> Object:
    return annotated(obj, {"argocd.argoproj.io/sync-wave": str(wave)})
