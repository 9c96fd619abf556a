"""Sequences from real failures, with today's Numaflow and with the old faults simulated."""

import pytest

from tests.cluster.kinds import JOB, PIPELINE, PIPELINE_ROLLOUT
from tests.cluster.objects import is_healthy
from tests.cluster.programs import Simulator
from tests.e2e.harness import sequences
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.specs import pipeline_spec, read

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


def test_a_rollout_that_comes_before_its_isb(ns: Namespace, simulator: Simulator) -> None:
    sequences.start_before_isb(ns)
    assert_nothing_lost(simulator, ns)


@pytest.mark.simulator_flags(*QUICK)
def test_fifty_rounds_of_pause_edit_and_resume(ns: Namespace, simulator: Simulator) -> None:
    pipeline = sequences.edit_between_pauses(ns, rounds=50)
    assert not [event for event in pipeline.events() if event["type"] == "Warning"]
    assert_nothing_lost(simulator, ns)
