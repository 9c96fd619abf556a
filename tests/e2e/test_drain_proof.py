"""A drain is proved only by evidence from its own pause."""

from datetime import datetime, timedelta

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.messages import stall, unstall
from tests.e2e.harness.plain import PAUSE_STAMP
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import GRACE, IMAGE, pipeline_spec


def set_flag(pipeline: PipelineRollout) -> None:
    """As a pass of Numaflow's does that works from an old status."""
    patch = '{"status": {"drainedOnPause": true}}'
    pipeline.ns.kubectl(
        "patch", "pipeline", "hello-0", "--subresource=status", "--type=merge", "-p", patch
    )


@pytest.mark.simulator_flags("--fault-stale-flag")
def test_a_flag_that_outlives_a_resume_is_cleared(pipeline: PipelineRollout) -> None:
    pipeline.update({IMAGE: "cat:v2"})
    pipeline.wait_event("DrainFlagCleared")
    pipeline.wait_settled()
    pipeline.wait_child(lambda it: not dig(it, "status", "drainedOnPause"), "without the flag")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "left, before vertex cat"),
        (("--daemon-access", "http://127.0.0.1:1"), "gives no count"),
    ],
    ids=["counted", "with no daemon"],
)
def test_a_flag_that_was_never_seen_off_deletes_no_buffer(
    isb: IsbRollout, simulator: Simulator, operator: Operator, flags: tuple[str, ...], cause: str
) -> None:
    pipeline = PipelineRollout.settled(isb.ns, edits={GRACE: 1})
    stall(simulator, pipeline)
    operator.stop()
    pipeline.edit_child({"lifecycle.desiredPhase": "Paused"})
    pipeline.wait_child_phase("Paused")
    set_flag(pipeline)
    pipeline.pause()
    pipeline.update(pipeline_spec())

    operator.start(*flags)
    assert cause in pipeline.wait_condition("UpgradeBlocked")
    assert pipeline.child_value("vertices[cat]")
    assert simulator.ledger(isb.ns.name).lost == 0


def test_a_pause_that_leaves_messages_says_when_they_expire(
    isb: IsbRollout, simulator: Simulator, operator: Operator
) -> None:
    pipeline = PipelineRollout.settled(isb.ns, edits={GRACE: 1})
    stall(simulator, pipeline)
    pipeline.pause()
    backlog = pipeline.wait_status(lambda it: it["backlog"]["expiresAt"], "with an expiry")[
        "backlog"
    ]
    stamp = isb.ns.get(PIPELINE, "hello-0")["metadata"]["annotations"][PAUSE_STAMP]
    expiry = datetime.fromisoformat(backlog["expiresAt"])
    assert expiry - datetime.fromisoformat(stamp) == timedelta(hours=72)
    pipeline.wait_message(f"discards the messages by {backlog['expiresAt']}")
    metric = "trimtab_rollout_backlog_expiry_timestamp_seconds"
    assert operator.series(metric, name="hello") == [expiry.timestamp()]

    unstall(pipeline)
    pipeline.resume()
    pipeline.wait_settled()
    assert "backlog" not in pipeline.status()
