"""Seeing a retired Pipeline out: it is deleted once it is empty, or once its user says so."""

from typing import Any

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, PipelineRollout
from tests.e2e.harness.specs import GRACE, IMAGE, read
from tests.e2e.harness.trials import (
    STATE,
    deploy_progressive,
    label,
    scales,
    set_image,
    wait_promotion,
    wait_report,
)

OLD, NEW = "hello-0", "hello-1"

pytestmark = pytest.mark.usefixtures("operator")


def annotation(obj: Object, key: str) -> str | None:
    value: str | None = dig(obj, "metadata", "annotations", key)
    return value


def annotate_old(ns: Namespace, key: str, value: str | None) -> None:
    ns.patch(PIPELINE, OLD, {"metadata": {"annotations": {key: value}}})


def retire_stalled(ns: Namespace, simulator: Simulator, grace: int, **how: Any) -> PipelineRollout:
    """Promote a successor to a Pipeline that cannot drain on any spec."""
    pipeline = deploy_progressive(ns, PipelineRollout, edits={GRACE: grace}, **how)
    stall(simulator, pipeline)
    set_image(pipeline, "good:v2")
    wait_report(pipeline, "assessmentResult", "Success")
    return pipeline


def test_it_drains_behind_stopped_sources_on_a_share_of_its_pods(
    ns: Namespace, simulator: Simulator
) -> None:
    strategy = {"recycleStrategy": {"scaleFactor": 60}}
    pipeline = retire_stalled(ns, simulator, 600, strategy=strategy)
    draining = ns.wait_phase(PIPELINE, OLD, "Pausing")
    assert [dig(each, "max") for each in scales(draining)] == [0, 2, 2]
    assert read(draining["spec"], GRACE) == 600
    assert label(draining, STATE) == "recyclable"
    assert annotation(draining, f"{PREFIX}recyclable-start-time")
    assert pipeline.wait_message(f"retired Pipeline {OLD}")["phase"] == "Deployed"

    with Journal(ns) as journal:
        annotate_old(ns, RATE_ANNOTATION, None)
        wait_promotion(pipeline, NEW)
    (deletion,) = journal.deletions()
    assert is_drained(deletion.before)
    assert read(deletion.before["spec"], IMAGE) == "cat:v1"
    assert OLD in pipeline.wait_event("StandardDrain")
    assert_nothing_lost(simulator, ns)
