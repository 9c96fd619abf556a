"""Upgrading and replacing an ISB under all of its pipelines."""

import pytest

from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, ISB_ROLLOUT, JOB, PIPELINE, STATEFUL_SET
from tests.cluster.objects import Object, dig, has_condition
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import (
    Journal,
    assert_updated_while_paused,
    has_rolled_out,
    is_drained,
)
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline, stall, unstall
from tests.e2e.harness.plain import PlainPipeline
from tests.e2e.harness.rollouts import (
    SUSPEND,
    IsbRollout,
    PipelineRollout,
    desired_phase,
    name_of,
)
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    IMAGE,
    ISB_NAME,
    REPLICAS,
    VERSION,
    pipeline_spec,
    read,
)
from tests.e2e.harness.traffic import Traffic

NEW = "2.10.11"


def unmanaged_pipeline(isb: IsbRollout) -> PlainPipeline:
    pipeline = PlainPipeline(isb.ns, pipeline_spec() | {ISB_NAME: "default-0"}, "unmanaged")
    pipeline.wait_settled()
    return pipeline


@pytest.mark.simulator_flags("--roll-delay", "250ms")
def test_pipelines_are_drained_for_the_whole_of_an_upgrade(
    isb: IsbRollout, simulator: Simulator
) -> None:
    """numaplane#448: the ISB still looks healthy when its StatefulSet has yet to roll."""
    ns = isb.ns
    busy = [busy_pipeline(simulator, ns, name) for name in ("a", "b")]
    paused = PipelineRollout.settled(ns, "paused", edits={DESIRED_PHASE: "Paused"})
    IsbRollout.settled(ns, "other")
    PipelineRollout.settled(ns, "elsewhere", edits={ISB_NAME: "other"})

    with Journal(ns, PIPELINE, ISB, ISB_ROLLOUT, STATEFUL_SET) as journal:
        isb.update({VERSION: NEW})
        isb.wait_settled("default-0")
        for pipeline in (*busy, paused):
            pipeline.wait_settled(f"{pipeline.name}-0")

    (update,) = journal.updates(ISB)
    drained = {name_of(each) for each in update.existing(PIPELINE) if is_drained(each)}
    assert drained >= {"a-0", "b-0"}
    for steps in (journal.pauses(), journal.resumes()):
        assert sorted(step.name for step in steps) == ["a-0", "b-0"]
    for pause in journal.pauses():
        assert has_condition(
            pause.world[ISB_ROLLOUT, "default"], "PausingPipelines", reason="Pause"
        )
    for resume in journal.resumes():
        assert has_rolled_out(resume.world[STATEFUL_SET, "isbsvc-default-0-js"], NEW)

    times = isb.status()["pauseRequestStatus"]
    assert times["lastPauseBeginTime"] <= times["lastPauseEndTime"]
    assert "default" in busy[0].wait_event("PausedForISB")
    assert_nothing_lost(simulator, ns)


def test_the_isb_waits_for_its_slowest_pipeline_and_a_newcomer_does_not_run(
    isb: IsbRollout, pipeline: PipelineRollout, simulator: Simulator, traffic: Traffic
) -> None:
    ns = isb.ns
    stall(simulator, pipeline)
    isb.update({VERSION: NEW})
    pipeline.wait_step("PausedForISB")
    assert isb.wait_message("hello")["upgrade"]["step"] == "Pausing"

    with Journal(ns, PIPELINE, STATEFUL_SET) as journal:
        newcomer = PipelineRollout.create(ns, "newcomer")
        newcomer.wait_message("default")
        traffic.settle()
        assert isb.child_value(VERSION) != NEW
        unstall(pipeline)
        for rollout in (isb, pipeline, newcomer):
            rollout.wait_settled()

    for step in journal.steps(name="newcomer-0"):
        if desired_phase(step.after) == "Running":
            assert has_rolled_out(step.existing(STATEFUL_SET)[0], NEW)


def test_a_suspended_pipeline_holds_the_isb_back(
    isb: IsbRollout, pipeline: PipelineRollout, traffic: Traffic
) -> None:
    pipeline.annotate(SUSPEND)
    pipeline.wait_condition("Suspended")
    traffic.mark()

    isb.update({VERSION: NEW})

    isb.wait_message("hello")
    traffic.settle()
    assert not traffic.writes(PIPELINE.plural, ISB.plural)
    pipeline.annotate(SUSPEND, None)
    assert read(isb.wait_settled()["spec"], VERSION) == NEW


def test_a_rollout_with_a_bad_spec_still_pauses_for_its_isb(
    isb: IsbRollout, pipeline: PipelineRollout
) -> None:
    pipeline.update({"edges": []})
    pipeline.wait_phase("Failed")
    with Journal(isb.ns, PIPELINE, ISB) as journal:
        isb.update({VERSION: NEW})
        isb.wait_settled()
        pipeline.wait_child_phase("Running")

    (update,) = journal.updates(ISB)
    assert is_drained(update.existing(PIPELINE)[0])
    assert not journal.updates()


def test_risky_drift_of_an_isb_is_healed_through_a_pause(
    isb: IsbRollout, pipeline: PipelineRollout
) -> None:
    with Journal(isb.ns, PIPELINE, ISB) as journal:
        isb.edit_child({VERSION: NEW})
        isb.wait_child_value(VERSION, "2.10.3")
        isb.wait_settled()
        pipeline.wait_settled("hello-0")

    _, heal = journal.updates(ISB)
    assert is_drained(heal.existing(PIPELINE)[0])
    assert VERSION in isb.wait_event("DriftHealed")


@pytest.mark.settings(deadlines={"deploy": "2s", "unready": "2s", "failure": "1s"})
@pytest.mark.parametrize(("version", "cause"), [("broken", "StatefulSet"), ("unknown", "unknown")])
def test_an_upgrade_that_never_gets_healthy_is_reported_and_a_revert_recovers(
    isb: IsbRollout, simulator: Simulator, version: str, cause: str
) -> None:
    """numaplane#379"""
    pipeline = busy_pipeline(simulator, isb.ns)
    isb.update({VERSION: version})

    isb.wait_event("DeadlineExceeded", "Warning")
    assert cause in isb.wait_condition("ChildResourcesHealthy", "False", "ISBSvcFailed")

    isb.update({VERSION: "2.10.3"})
    isb.wait_settled("default-0")
    pipeline.wait_settled("hello-0")
    assert_nothing_lost(simulator, isb.ns)


def test_an_unmanaged_pipeline_is_named_and_not_waited_for(isb: IsbRollout) -> None:
    """numaplane#245"""
    unmanaged = unmanaged_pipeline(isb)

    isb.update({VERSION: NEW})

    isb.wait_settled()
    assert "unmanaged" in isb.wait_event("UnmanagedPipelines", "Warning")
    assert unmanaged.get()["metadata"]["generation"] == 1


def test_a_replacement_moves_every_pipeline_and_deletes_the_old_isb_last(
    isb: IsbRollout, simulator: Simulator
) -> None:
    """numaflow#716, numaplane#892"""
    ns = isb.ns
    pipelines = [busy_pipeline(simulator, ns, name) for name in ("a", "b")]
    pipelines.append(PipelineRollout.settled(ns, "paused", edits={DESIRED_PHASE: "Paused"}))

    with Journal(ns, PIPELINE, ISB, JOB) as journal:
        isb.update({"jetstream.persistence.volumeSize": "1Gi"})
        isb.wait_settled("default-1")
        for pipeline in pipelines:
            assert pipeline.wait_settled(f"{pipeline.name}-1")["spec"][ISB_NAME] == "default-1"

    assert not journal.updates()
    assert not journal.updates(ISB)
    drained = {step.name for step in journal.deletions() if is_drained(step.before)}
    assert drained >= {"a-0", "b-0"}
    assert {desired_phase(step.after) for step in journal.steps(name="paused-1")} == {"Paused"}
    (deletion,) = journal.deletions(ISB)
    assert "default-0" not in {each["spec"][ISB_NAME] for each in deletion.existing(PIPELINE)}
    clean_ups = [job for job in deletion.existing(JOB) if "-cln-" in name_of(job)]
    assert all(dig(job, "status", "succeeded") for job in clean_ups)
    ns.wait_gone(DISRUPTION_BUDGET, "default-0")
    assert ns.names(DISRUPTION_BUDGET) == ["default-1"]
    isb.wait_event("Moving")
    assert_nothing_lost(simulator, ns)


def test_an_unmanaged_pipeline_keeps_the_old_isb_alive(
    isb: IsbRollout, pipeline: PipelineRollout, traffic: Traffic
) -> None:
    ns = isb.ns
    unmanaged = unmanaged_pipeline(isb)

    isb.update({REPLICAS: 5})

    pipeline.wait_settled("hello-1")
    assert "unmanaged" in isb.wait_event("UnmanagedPipelines", "Warning")
    isb.wait_condition("PausingPipelines", "False")
    traffic.settle()
    assert "deletionTimestamp" not in ns.get(ISB, "default-0")["metadata"]
    assert unmanaged.get()["metadata"]["generation"] == 1

    ns.delete(PIPELINE, "unmanaged")
    isb.wait_settled("default-1")


@pytest.mark.parametrize("edits", [{VERSION: NEW}, {REPLICAS: 5}], ids=["upgrade", "replacement"])
def test_a_pipeline_and_its_isb_can_change_together(
    isb: IsbRollout, simulator: Simulator, edits: Object
) -> None:
    """numaflow#2331"""
    pipeline = busy_pipeline(simulator, isb.ns)
    with Journal(isb.ns) as journal:
        isb.update(edits)
        pipeline.update({IMAGE: "cat:v2"})
        isb_name = name_of(isb.wait_settled())
        spec = pipeline.wait_settled()["spec"]

    assert (read(spec, IMAGE), spec[ISB_NAME]) == ("cat:v2", isb_name)
    for update in journal.updates():
        assert_updated_while_paused(update)
        assert update.after["spec"][ISB_NAME] == update.before["spec"][ISB_NAME]
    assert_nothing_lost(simulator, isb.ns)
