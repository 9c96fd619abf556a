"""Seeing a retired Pipeline out: it is deleted once it is empty, or once its user says so."""

from collections.abc import Callable
from typing import Any

import pytest

from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import Object, dig, has_condition
from tests.cluster.programs import RATE_ANNOTATION, Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, IsbRollout, PipelineRollout, desired_phase, name_of
from tests.e2e.harness.specs import DESIRED_PHASE, GRACE, IMAGE, ISB_NAME, VERSION, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    MARKED_FOR_DELETION,
    QUICK,
    STATE,
    bounds,
    deploy_progressive,
    label,
    progressive,
    scales,
    set_image,
    set_schedule,
    states,
    wait_pinned,
    wait_promotion,
    wait_report,
)

OLD, NEW = "hello-0", "hello-1"
KEPT = "UndrainedPipelines"
FORCE_STARTED = f"{PREFIX}force-drain-specs-started"
FORCE_COMPLETED = f"{PREFIX}force-drain-specs-completed"
FAILING_SINCE = f"{PREFIX}drain-failure-start-time"
AT_ONCE = {"maxRecyclableDurationMinutes": 0}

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
    assert read(draining["spec"], GRACE) == 1000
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


def test_one_that_crashes_drains_on_the_promoted_spec_and_its_own_isb(
    ns: Namespace, simulator: Simulator
) -> None:
    """numaplane#749 and #892. Nothing is left of the old spec, which a merge would leave."""
    isb = deploy_progressive(ns, IsbRollout)
    container = "vertices[cat].udf.container"
    broken = {container: {"image": "crash:v1", "args": ["--old"]}, GRACE: 1}
    pipeline = PipelineRollout.create(ns, edits=broken, strategy=progressive(ENDLESS))
    simulator.wait_ledger(ns.name, lambda it: it.buffered, "a backlog")

    with Journal(ns, PIPELINE, ISB) as journal:
        isb.update({VERSION: "2.10.11"})
        wait_report(pipeline, ISB_NAME, "default-1")
        pipeline.update({container: {"image": "good:v2"}})
        set_schedule(pipeline, QUICK)
        ns.wait_for(PIPELINE, OLD, lambda it: desired_phase(it) == "Paused", "asked to drain")
        pipeline.update({GRACE: 600})  # For the second try.
        promoted = name_of(pipeline.wait_settled())
        wait_promotion(isb, "default-1")

    (deletion,) = (step for step in journal.deletions() if step.name == OLD)
    assert is_drained(deletion.before)
    assert read(deletion.before["spec"], container) == {"image": "good:v2"}
    assert annotation(deletion.before, FORCE_STARTED) == f"{promoted},"
    assert {step.before["spec"][ISB_NAME] for step in journal.steps(name=OLD)} == {"default-0"}
    (isb_deletion,) = journal.deletions(ISB)
    assert OLD not in map(name_of, isb_deletion.existing(PIPELINE))
    assert "promoted spec" in pipeline.wait_event("ForceDrainStarted")
    pipeline.wait_event("ForceDrain")
    assert_nothing_lost(simulator, ns)


@pytest.mark.settings(pipeline=AT_ONCE)
def test_one_that_cannot_drain_is_kept_until_it_is_marked(
    ns: Namespace, simulator: Simulator, traffic: Traffic
) -> None:
    """numaplane#749; and argo-cd#28538, as what is kept is the user's to edit."""
    pipeline = retire_stalled(ns, simulator, 1)
    message = pipeline.wait_condition(KEPT)
    assert OLD in message
    assert MARKED_FOR_DELETION in message
    assert OLD in pipeline.wait_event("DrainIncomplete", "Warning")
    kept = ns.get(PIPELINE, OLD)
    assert (label(kept, STATE), bounds(kept)) == ("recyclable-expired", {(0, 0)})
    assert annotation(kept, FORCE_STARTED) == annotation(kept, FORCE_COMPLETED) == f"{NEW},"
    pipeline.wait_phase("Deployed")

    traffic.settle()
    traffic.mark()
    ns.patch(PIPELINE, OLD, {"spec": {"lifecycle": {"desiredPhase": "Running"}}})
    ns.wait_phase(PIPELINE, OLD, "Running")
    traffic.settle()
    assert not traffic.writes("pipelines")
    assert simulator.ledger(ns.name).lost == 0

    annotate_old(ns, MARKED_FOR_DELETION, "true")
    wait_promotion(pipeline, NEW)
    assert not has_condition(pipeline.get(), KEPT)
    assert "marked for deletion" in pipeline.wait_event("Undrained", "Warning")
    simulator.wait_ledger(ns.name, lambda it: it.lost, "its messages to be lost")


@pytest.mark.settings(pipeline={"keepUndrainedPipelines": False, **AT_ONCE})
def test_it_may_expire_but_not_while_its_rollout_is_paused(
    ns: Namespace, simulator: Simulator, traffic: Traffic
) -> None:
    pipeline = retire_stalled(ns, simulator, 600)
    ns.wait_phase(PIPELINE, OLD, "Pausing")
    pipeline.update({DESIRED_PHASE: "Paused", GRACE: 1})
    pipeline.wait_condition("PipelinePausingOrPaused")
    ns.patch(PIPELINE, OLD, {"spec": {"lifecycle": {"pauseGracePeriodSeconds": 1}}})
    wait_pinned(pipeline, OLD, 0)
    traffic.settle()
    assert states(pipeline) == {OLD: "recyclable", NEW: "promoted"}

    pipeline.resume()
    wait_promotion(pipeline, NEW)
    pipeline.wait_event("ForceDrainStarted")
    assert "keepUndrainedPipelines is false" in pipeline.wait_event("Undrained", "Warning")


def test_only_a_lasting_failure_ends_a_drain(
    ns: Namespace, simulator: Simulator, operator: Operator
) -> None:
    """numaplane#879. With these settings, giving up on the forced drain would delete it."""

    def report(phase: str, until: Callable[[Object], object], goal: str) -> None:
        """Again and again: a status that the simulator sent before it froze may still land."""
        wait_until(lambda: until(ns.patch_status(PIPELINE, OLD, {"phase": phase})), goal)

    def report_failed() -> None:
        report("Failed", lambda it: annotation(it, FAILING_SINCE), "the failure to be seen")

    def set_patience(seconds: int) -> None:
        settings = {"keepUndrainedPipelines": False, "forceDrainFailureWaitDuration": seconds}
        set_global_config(ns.plane, {"pipeline": settings | AT_ONCE})
        operator.restart()

    set_patience(600)
    pipeline = retire_stalled(ns, simulator, 600)
    ns.wait_phase(PIPELINE, OLD, "Pausing")
    with simulator.frozen():
        report_failed()
        set_patience(1)
        report("Failed", lambda it: annotation(it, FORCE_STARTED), "another spec")
        set_patience(600)

    ns.wait_for(PIPELINE, OLD, lambda it: desired_phase(it) == "Paused", "asked to drain again")
    ns.wait_phase(PIPELINE, OLD, "Pausing")
    with simulator.frozen():
        report_failed()
        report("Pausing", lambda it: not annotation(it, FAILING_SINCE), "the recovery to be seen")

    annotate_old(ns, RATE_ANNOTATION, None)
    wait_promotion(pipeline, NEW)
    pipeline.wait_event("ForceDrain")
    assert_nothing_lost(simulator, ns)


def test_a_vertex_that_the_user_has_stopped_gets_no_pods_for_a_drain(
    ns: Namespace, simulator: Simulator
) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout, edits={GRACE: 600})
    stall(simulator, pipeline)
    pipeline.update({IMAGE: "good:v2", "vertices[out].scale": {"min": 0, "max": 0}})
    assert [dig(each, "max") for each in scales(ns.wait_phase(PIPELINE, OLD, "Pausing"))] == [
        0,
        2,
        0,
    ]
