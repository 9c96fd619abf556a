"""Drains that go by the daemon's counts, and the way back from code that crashes."""

import pytest

from tests.cluster.objects import dig, has_condition
from tests.e2e.harness.rollouts import PipelineRollout
from tests.numaflow.messages.case import BACKLOG, DEEP_BACKLOG, Case
from tests.numaflow.messages.specs import IMAGE, RATE, quick, slow


def wait_until_it_crashes(case: Case, rollout: PipelineRollout) -> None:
    case.wait(lambda: "CrashLoopBackOff" in rollout.status()["message"], "its pods to back off")


@pytest.mark.minutes(3)
def test_deep_backlog_is_shown_and_drained_in_one_pause(case: Case) -> None:
    rollout = case.pipeline("http", backlog=DEEP_BACKLOG)

    rollout.update(case.spec())
    shown = case.wait(
        lambda: (
            (it := rollout.status().get("backlog", {})).get("messages", DEEP_BACKLOG)
            < DEEP_BACKLOG / 2
            and it
        ),
        "half of the backlog to go",
    )
    case.settle(rollout, "hello-0")

    assert shown["byVertex"]["slow"] > DEEP_BACKLOG / 4
    assert shown["fallsPerMinute"] == pytest.approx(60 * RATE, rel=0.3)
    assert shown["emptyAt"] > shown["countedAt"]
    assert not case.assert_all_arrive().warnings
    assert len(case.lives("vertex", "in")) == 2


@pytest.mark.minutes(3)
def test_removed_vertex_before_a_slow_one(case: Case) -> None:
    case.isb()
    case.produce("http")
    rollout = PipelineRollout.create(case.ns, spec=case.spec(quick("first"), slow()))
    case.settle(rollout)
    case.build_backlog(DEEP_BACKLOG)
    standing = case.tally.missing(case.tally.sent())

    rollout.update(case.spec(slow()))
    case.wait(lambda: len(rollout.child()["spec"]["vertices"]) == 3, "the vertex to be removed")

    assert len(case.tally.missing(standing)) > DEEP_BACKLOG / 2
    case.settle(rollout, "hello-0")
    assert not case.assert_all_arrive().warnings


@pytest.mark.minutes(3)
def test_slow_vertex_drains_with_more_pods(case: Case) -> None:
    # So that the autoscaler has added none before.
    scale = {"min": 1, "max": 3, "scaleUpCooldownSeconds": 3600}
    rollout = case.pipeline("http", backlog=DEEP_BACKLOG, edits={"vertices[slow].scale": scale})

    rollout.update({IMAGE: "stamp:v2"})
    case.settle(rollout, "hello-0")

    assert not case.assert_all_arrive().warnings
    assert sum(life.ready is not None for life in case.lives("vertex", "slow")) == 3 + 1


@pytest.mark.minutes(3)
def test_ordered_pipeline_loses_a_vertex(case: Case) -> None:
    ordered = {
        "ordered": {"enabled": True},
        "vertices[slow].scale": None,
        "vertices[out].scale": None,
    }
    rollout = case.pipeline("http", edits=ordered)
    spec = case.spec()
    del spec["vertices"][-1]["scale"]

    rollout.update(spec)
    case.settle(rollout, "hello-0")

    # The sink is slower than the producer, so to wait for a new message first would pile them up.
    assert not case.assert_all_arrive().warnings
    assert max(case.tally.deliveries(), key=lambda it: it.number).tags == ("v1",)


@pytest.mark.minutes(4)
def test_return_from_a_crashing_image_under_hold(case: Case) -> None:
    rollout = case.pipeline("http", strategy={"ppnd": {"onUndrained": "Hold"}})
    rollout.update({IMAGE: "crash:v2"})
    wait_until_it_crashes(case, rollout)

    rollout.update({IMAGE: "stamp:v1"})
    case.settle(rollout, "hello-0")

    assert "UpgradeBlocked" not in case.assert_all_arrive().warnings


@pytest.mark.minutes(5)
def test_revert_of_a_crashing_vertex_names_the_way_out(case: Case) -> None:
    rollout = case.pipeline("http")
    rollout.update(case.spec(slow(), quick("bad", "crash:v1")))
    wait_until_it_crashes(case, rollout)
    case.wait(lambda: sum(case.buffered("hello-0")[1:]) > BACKLOG / 2, "messages to pile up")

    rollout.update(case.spec(slow()))
    case.wait(lambda: has_condition(rollout.get(), "UpgradeBlocked"), "the revert to be held")
    status = rollout.status()
    assert "before vertex bad, whose pods crash" in status["message"]
    assert (
        f"accept losing {dig(status, 'backlog', 'byVertex', 'bad')} messages" in status["message"]
    )

    rollout.update(case.spec(slow(), quick("bad")))
    case.settle(rollout, "hello-0")
    rollout.update(case.spec(slow()))
    case.settle(rollout, "hello-0")

    case.wait_delivery(tags=("v1", "v1"))
    case.assert_all_arrive()
