"""Upgrading and replacing an ISB under all of its pipelines."""

import pytest

from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, ISB_ROLLOUT, JOB, PIPELINE, STATEFUL_SET
from tests.cluster.objects import dig, has_condition
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal, has_rolled_out, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, desired_phase, name_of
from tests.e2e.harness.specs import DESIRED_PHASE, ISB_NAME, VERSION

NEW = "2.10.11"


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
