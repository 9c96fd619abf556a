"""An undisturbed upgrade of a pipeline: its steps, and what it tells of them."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import groupby

import pytest

from tests.cluster.kinds import PIPELINE, PIPELINE_ROLLOUT, VERTEX
from tests.cluster.objects import Object, dig, has_condition
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.argocd import argocd_health
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.journal import Journal, assert_one_safe_upgrade
from tests.e2e.harness.messages import assert_nothing_lost, stall, unstall
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import DESIRED_PHASE, GRACE, IMAGE, RPU, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.webhook import DeniedError, mutating_webhook


def parse_time(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")


def test_the_steps_come_in_order_and_each_is_told(
    pipeline: PipelineRollout, traffic: Traffic
) -> None:
    """numaplane#191: the write of the new spec must keep the pause."""
    with Journal(pipeline.ns, PIPELINE, PIPELINE_ROLLOUT) as journal:
        pipeline.update({IMAGE: "cat:v2"})
        pipeline.wait_settled("hello-0")

    assert_one_safe_upgrade(journal)
    (announced,) = journal.pauses()[0].existing(PIPELINE_ROLLOUT)
    assert announced["status"]["upgradeInProgress"] == "PipelinePauseAndDrain"

    states = journal.states(PIPELINE_ROLLOUT)
    upgrading = [each["status"] for each in states if dig(each, "status", "upgrade")]
    steps = [step for step, _ in groupby(each["upgrade"]["step"] for each in upgrading)]
    assert steps == ["Pausing", "Deploying", "Resuming"]
    for status in upgrading:
        assert status["message"]
        assert status["waiting"]["reason"].isalpha()
        assert status["waiting"]["since"] < status["waiting"].get("deadline", ""), status["message"]
    assert {argocd_health(each) for each in states} == {"Progressing", "Healthy"}
    assert not pipeline.status().keys() & {"upgrade", "waiting", "pendingChange"}

    pipeline.wait_event("UpgradeFinished")
    traffic.settle()
    told = Counter(event["reason"] for event in pipeline.events() for _ in range(event["count"]))
    # If Numaflow meets a conflict while it deploys or resumes, its flag outlasts the phase Paused.
    statuses = [each["status"] for each in journal.states(PIPELINE)]
    if any(it["phase"] in ("Running", "Pausing") and it.get("drainedOnPause") for it in statuses):
        del told["DrainFlagCleared"]
    assert told == dict.fromkeys(["UpgradeStarted", "Updated", "Resuming", "UpgradeFinished"], 1)


def test_nothing_is_changed_while_it_drains_and_what_is_left_is_shown(
    pipeline: PipelineRollout, simulator: Simulator, operator: Operator, cli: Cli
) -> None:
    stall(simulator, pipeline)
    pipeline.update({IMAGE: "cat:v2", RPU: 10, GRACE: 600})
    pipeline.ns.wait_for(
        VERTEX, "hello-0-in", lambda it: has_condition(it, "PodsHealthy", reason="NoPodsFound")
    )
    left = simulator.ledger(pipeline.ns.name).buffered
    status = pipeline.wait_status(lambda it: it["backlog"]["messages"] == left, "with a count")

    assert status["backlog"]["byVertex"] == {"cat": left}
    labels = {"namespace": pipeline.ns.name, "name": "hello"}
    wait_until(
        lambda: operator.series("trimtab_rollout_backlog_messages", **labels) == [left], "a metric"
    )
    by_vertex = operator.series("trimtab_rollout_vertex_backlog_messages", vertex="cat", **labels)
    assert by_vertex == [left]
    assert operator.series("trimtab_rollout_child", child="hello-0", role="promoted", **labels)
    cli = cli.on(pipeline.ns)
    assert f"{left} before cat" in cli("status", "hello")
    assert cli.json("status", "hello")["rollouts"][0]["backlog"]["byVertex"] == {"cat": left}
    assert status["phase"] == "Pending"
    assert "hello-0" in status["message"]
    assert IMAGE in status["pendingChange"]["paths"]
    assert (pipeline.child_value(IMAGE), pipeline.child_value(RPU)) == ("cat:v1", 5)

    unstall(pipeline)
    assert read(pipeline.wait_settled()["spec"], IMAGE) == "cat:v2"
    assert "backlog" not in pipeline.status()
    assert_nothing_lost(simulator, pipeline.ns)


@pytest.mark.settings(deadlines={"deploy": "2s"})
def test_a_deployment_that_hangs_is_reported_and_the_pause_released(
    pipeline: PipelineRollout,
) -> None:
    """numaplane#299 and #379"""

    def refuse_new_image(vertex: Object) -> None:
        if dig(vertex, "spec", "udf", "container", "image") == "cat:v2":
            raise DeniedError("no such image")

    with mutating_webhook(pipeline.ns, refuse_new_image, VERTEX):
        pipeline.update({IMAGE: "cat:v2"})
        pipeline.wait_event("DeadlineExceeded", "Warning")
        pipeline.wait_child_value(DESIRED_PHASE, "Running")
        pipeline.wait_message("no such image")
        pipeline.wait_condition("ChildResourcesHealthy", "False", "PipelineFailed")
    pipeline.wait_settled("hello-0")


@pytest.mark.simulator_flags("--daemon-delay", "1h")
def test_a_child_that_stays_unready_is_failed_in_its_own_words(
    isb: IsbRollout, simulator: Simulator
) -> None:
    pipeline = PipelineRollout.create(isb.ns)
    status = pipeline.wait_message("has no ready replica")
    since, deadline = status["unreadySince"], status["waiting"]["deadline"]
    assert parse_time(deadline) - parse_time(since) == timedelta(minutes=10)
    assert argocd_health(pipeline.get()) == "Progressing"

    set_global_config(isb.ns.plane, {"deadlines": {"unready": "2s"}})

    message = pipeline.wait_condition("ChildResourcesHealthy", "False", "PipelineFailed")
    assert "has no ready replica" in message
    assert argocd_health(pipeline.get()) == "Degraded"

    simulator.restart()
    pipeline.wait_settled()
    assert "unreadySince" not in pipeline.status()
