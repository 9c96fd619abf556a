"""Trials of Pipelines and MonoVertices: how they begin, are judged, and end."""

import json
from datetime import datetime
from functools import partial

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import PIPELINE, VERTEX
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.config import set_change_rules, set_namespace_strategy
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import MonoVertexRollout, PipelineRollout, WorkloadRollout
from tests.e2e.harness.specs import RPU, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    RESULT,
    SCALE,
    STATE_REASON,
    assert_as_declared,
    bounds,
    deploy_progressive,
    fail_trial,
    for_both_kinds,
    image_of,
    label,
    promoted_during,
    report,
    scales,
    set_image,
    set_schedule,
    states,
    wait_pinned,
    wait_promotion,
    wait_report,
    wait_trial,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def seconds_between(report: Object, first: str, second: str) -> float:
    start, end = (datetime.strptime(report[it], "%Y-%m-%dT%H:%M:%S%z") for it in (first, second))
    return (end - start).total_seconds()


def assert_reports_the_split(rollout: WorkloadRollout, old: str) -> None:
    status, promoted = rollout.status(), report(rollout, "promoted")
    assert (status["phase"], status["upgradeInProgress"]) == ("Pending", "Progressive")
    assert report(rollout)["assessmentResult"] == "Unknown"
    assert promoted["name"] == old
    workloads = {"in", "cat", "out"} if isinstance(rollout, PipelineRollout) else {old}
    assert promoted["scaleValues"].keys() == workloads
    for share in promoted["scaleValues"].values():
        assert (share["initial"], share["scaleTo"]) == (3, 1 if old in workloads else 3)
        assert json.loads(share["originalScaleMinMax"]).items() >= SCALE.items()
    if isinstance(rollout, PipelineRollout):
        assert status["progressiveStatus"]["historicalPodCount"] == dict.fromkeys(workloads, 3)
        assert report(rollout)["interStepBufferServiceName"] == "default-0"
    else:
        assert json.loads(report(rollout)["originalScaleMinMax"]).items() >= SCALE.items()
        assert status["promotedPodSelector"].endswith(f"={old}")


@pytest.mark.parametrize("crds", ["builtin", "full"])
def test_a_good_change_runs_beside_the_old_and_is_promoted(
    plane: ControlPlane, simulator: Simulator, traffic: Traffic
) -> None:
    """numaplane#1002: the defaults of the full CRDs do not make each pass discard the trial."""

    def check(rollout: WorkloadRollout) -> None:
        ns = rollout.ns
        old, new = rollout.nth(0), rollout.nth(1)
        with Journal(ns, rollout.child_kind) as journal:
            set_image(rollout, "good:v2")
            trial = wait_trial(rollout, new)
            assert (image_of(rollout, trial), bounds(trial)) == ("good:v2", {(2, 2)})
            if isinstance(rollout, PipelineRollout):
                assert ns.get(PIPELINE, old)["metadata"]["generation"] == 1, "no pod restarts"
            else:
                assert image_of(rollout, wait_pinned(rollout, old, 1)) != "good:v2"
            assert states(rollout) == {old: "promoted", new: "trial"}
            assert_reports_the_split(rollout, old)
            wait_report(rollout, "trialWindowStartTime")

            set_schedule(rollout, QUICK)
            child = wait_promotion(rollout, new)

        assert_as_declared(rollout, child)
        assert label(child, RESULT) == "succeeded"
        assert label(child, STATE_REASON) == "progressive-success"
        results = report(rollout)
        assert results["assessmentResult"] == results["basicAssessmentResult"] == "Success"
        assert "forcedSuccess" not in results
        assert not report(rollout, "promoted")
        assert rollout.status()["nameCount"] == 2
        assert all(step.name == old for step in journal.steps(rollout.child_kind) if not step.after)
        assert new in rollout.wait_event("TrialPromoted")
        assert not rollout.events("DriftHealed"), "temporary scale is no drift"
        assert_nothing_lost(simulator, ns)

    for_both_kinds(plane, check)
    traffic.settle()
    traffic.assert_silent()


def test_a_bad_change_fails_and_then_costs_nothing(
    plane: ControlPlane, simulator: Simulator, operator: Operator, traffic: Traffic
) -> None:
    """numaplane#773 and #918; numaflow#3089, where only the count of ready pods tells."""

    def check(rollout: WorkloadRollout, image: str) -> None:
        ns, before = rollout.ns, rollout.child()
        with Journal(ns, rollout.child_kind) as journal:
            fail_trial(rollout, rollout.nth(1), image)
            wait_pinned(rollout, rollout.nth(1), 0)
        assert promoted_during(journal, rollout) == {rollout.nth(0)}
        assert ns.get(rollout.child_kind, rollout.nth(0))["spec"] == before["spec"]
        assert_nothing_lost(simulator, ns)
        assert rollout.nth(1) in rollout.wait_event("TrialFailed", "Warning")

    images = ("crash:v2", "pending:v2")
    rollouts = for_both_kinds(plane, *(partial(check, image=each) for each in images))

    traffic.settle()
    traffic.assert_silent(2.5)  # Longer than two intervals of the schedule.
    traffic.mark()
    operator.restart()
    traffic.settle()
    assert not traffic.writes()
    for rollout in rollouts:
        status, results = rollout.status(), report(rollout)
        assert (status["phase"], status["upgradeInProgress"]) == ("Pending", "Progressive")
        assert results["assessmentResult"] == results["basicAssessmentResult"] == "Failure"
        assert results["failureReasons"]
        assert "scaleValues" not in report(rollout, "promoted")
        assert "trimtab promote" in status["message"]
        assert states(rollout) == {rollout.nth(0): "promoted", rollout.nth(1): "trial"}


@pytest.mark.settings(
    progressive={"defaultAssessmentSchedule": [{"kind": "MonoVertex", "schedule": "2,600,0,1"}]}
)
def test_strategy_and_schedule_can_come_from_the_configuration(ns: Namespace) -> None:
    set_namespace_strategy(ns, "progressive")
    rollout = MonoVertexRollout.settled(ns)
    with Journal(ns, rollout.kind) as journal:
        set_image(rollout, "good:v2")
        assert scales(wait_promotion(rollout, "mono-1")) == [None]
    messages = (dig(each, "status", "message") for each in journal.states(rollout.kind))
    assert any("Giving MonoVertex mono-1 until" in (each or "") for each in messages)
    results = report(rollout)
    assert seconds_between(results, "basicAssessmentStartTime", "basicAssessmentEndTime") >= 0


def test_vertices_are_read_only_for_a_change(ns: Namespace, traffic: Traffic) -> None:
    def reads() -> list[str]:
        return [each.uri for each in traffic.requests() if each.resource == "vertices"]

    pipeline = deploy_progressive(ns, PipelineRollout)
    bystander = deploy_progressive(ns, PipelineRollout, name="bystander")
    traffic.settle()
    before = len(reads())

    bystander.annotate("example.test/poke")
    set_image(pipeline, "good:v2")
    wait_promotion(pipeline, "hello-1")
    assert reads()[before:]
    assert all(ns.name in uri and "hello-" in uri for uri in reads()[before:])


def test_the_change_rules_can_ask_for_a_trial(ns: Namespace, operator: Operator) -> None:
    generator = {"path": "spec.vertices.source.generator", "includeSubfields": True}
    set_change_rules(ns.plane, pipeline={"progressive": [generator]})
    operator.restart()
    tried = deploy_progressive(ns, PipelineRollout)
    paused = PipelineRollout.settled(ns, "other")

    with Journal(ns) as journal:
        tried.update({"limits.readBatchSize": 7})
        tried.wait_settled("hello-0")
        paused.update({RPU: 10})
        paused.wait_settled("other-0")
    assert not journal.pauses()

    tried.update({RPU: 10})
    assert read(wait_promotion(tried, "hello-1")["spec"], RPU) == 10


def test_vertices_that_do_not_autoscale_keep_their_pods_through_a_trial(ns: Namespace) -> None:
    """Numaflow keeps a Vertex's replicas wherever its bounds allow them, and a pin left fewer."""
    names = ("in", "cat", "out")
    fixed = {f"vertices[{name}].scale": {"disabled": True} for name in names}
    pipeline = deploy_progressive(ns, PipelineRollout, ENDLESS, edits=fixed)
    ns.patch(VERTEX, "hello-0-cat", {"spec": {"replicas": 4}})
    ns.wait_for(VERTEX, "hello-0-cat", lambda it: it["status"]["replicas"] == 4, "scaled up")

    set_image(pipeline, "good:v2")
    ns.wait_for(VERTEX, "hello-1-cat", lambda it: it["spec"]["replicas"] == 2, "at half")
    assert ns.get(VERTEX, "hello-0-cat")["spec"]["replicas"] == 4

    set_schedule(pipeline, QUICK)
    wait_promotion(pipeline, "hello-1")
    assert [ns.get(VERTEX, f"hello-1-{name}")["spec"]["replicas"] for name in names] == [1, 4, 1]
