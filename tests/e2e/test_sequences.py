"""Sequences from real failures, with today's Numaflow and with the old faults simulated."""

import pytest

from tests.cluster.kinds import JOB, PIPELINE, PIPELINE_ROLLOUT
from tests.cluster.objects import dig, is_healthy
from tests.cluster.programs import Simulator
from tests.e2e.harness import sequences
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, name_of
from tests.e2e.harness.specs import IMAGE, RPU, pipeline_spec, read

QUICK = ("--pod-delay=10ms", "--daemon-delay=10ms", "--pause-delay=10ms", "--poll=10ms")

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def test_a_topology_change_after_a_trivial_one(ns: Namespace, simulator: Simulator) -> None:
    sequences.change_topology(ns)
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags("--fault-vertex-conflict")
def test_a_topology_change_with_a_conflict_on_a_vertex(ns: Namespace, simulator: Simulator) -> None:
    with Journal(ns, JOB) as journal:
        sequences.change_topology(ns)

    assert "could not update Vertex" in simulator.log.text()
    commands = [str(job["spec"]["template"]["spec"]) for job in journal.states(JOB)]
    assert any("isbsvc-create" in each and "hello-0-cat-0" in each for each in commands)
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags("--fault-skip-job")
@pytest.mark.settings(deadlines={"unready": "2s", "deploy": "2s"})
def test_a_topology_change_whose_buffer_job_is_skipped_is_never_healthy(ns: Namespace) -> None:
    """numaflow#2083"""
    pipeline = sequences.update_trivially(ns)
    with Journal(ns, PIPELINE, PIPELINE_ROLLOUT) as journal:
        pipeline.update(pipeline_spec("cat"))
        pipeline.wait_status(
            lambda it: (
                "upgradeInProgress" not in it
                and any(
                    each["reason"] == "PipelineFailed" and "hello-0-daemon" in each["message"]
                    for each in it["conditions"]
                )
            ),
            "failed, naming the daemon",
        )

    after_update = (
        step.after
        for step in journal.steps(PIPELINE_ROLLOUT)
        if read(step.existing(PIPELINE)[0]["spec"], "vertices[cat]")
    )
    assert {is_healthy(state) for state in after_update} == {False}


def test_a_rollout_born_paused(ns: Namespace, simulator: Simulator) -> None:
    sequences.start_paused(ns)
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags("--fault-born-paused")
def test_a_rollout_born_paused_that_stays_pausing(ns: Namespace, simulator: Simulator) -> None:
    """numaflow#1991"""
    pipeline = sequences.start_paused(ns, reaches="Pausing")
    assert not pipeline.events("Undrained")
    assert_nothing_lost(simulator, ns)


def test_a_rollout_that_comes_before_its_isb(ns: Namespace, simulator: Simulator) -> None:
    sequences.start_before_isb(ns)
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags(*QUICK)
def test_fifty_rounds_of_pause_edit_and_resume(ns: Namespace, simulator: Simulator) -> None:
    pipeline = sequences.edit_between_pauses(ns, rounds=50)
    assert not [event for event in pipeline.events() if event["type"] == "Warning"]
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags("--fault-stuck-pause", "2")
@pytest.mark.settings(deadlines={"pauseMargin": "2s"})
def test_a_later_pause_that_never_completes(ns: Namespace, simulator: Simulator) -> None:
    """numaflow#2057 and #1992"""
    pipeline = sequences.edit_between_pauses(ns, rounds=1, grace=1)

    pipeline.pause()
    assert "hello-0" in pipeline.wait_event("PauseNudged", "Warning")
    child = pipeline.wait_child(
        lambda it: dig(it, "metadata", "labels", f"{PREFIX}nudge"), "nudged"
    )
    assert child["status"]["phase"] == "Pausing"
    pipeline.wait_message(name_of(child))

    pipeline.update({RPU: 99})
    pipeline.wait_child_value(RPU, 99)
    pipeline.update(pipeline_spec("cat"))
    pipeline.wait_child_value(IMAGE, "cat:v1")
    pipeline.wait_event("Undrained", "Warning")
    pipeline.resume()
    pipeline.wait_settled("hello-0")
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags("--fault-daemon-down")
@pytest.mark.settings(deadlines={"pauseMargin": "2s"})
def test_an_upgrade_whose_pause_never_completes(ns: Namespace, simulator: Simulator) -> None:
    """numaflow#1992"""
    pipeline = sequences.update_trivially(ns, grace=1)
    with Journal(ns) as journal:
        pipeline.update(pipeline_spec("cat"))
        pipeline.wait_settled("hello-0")

    (update,) = journal.updates()
    assert f"{PREFIX}nudge" in update.before["metadata"]["labels"]
    pipeline.wait_event("PauseNudged", "Warning")
    pipeline.wait_event("Undrained", "Warning")
    assert_nothing_lost(simulator, ns)
