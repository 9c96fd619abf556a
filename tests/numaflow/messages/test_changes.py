"""A Pipeline's spec changes under pause-and-drain, with a backlog in its buffers."""

import pytest

from tests.cluster.kinds import PIPELINE
from tests.e2e.harness.plain import PlainPipeline
from tests.e2e.harness.specs import read
from tests.numaflow.messages.case import BACKLOG, DEEP_BACKLOG, LAG, SOURCES, Case, Source
from tests.numaflow.messages.specs import IMAGE, slow


def test_control_a_plain_pipeline_loses_a_removed_vertex_backlog(case: Case) -> None:
    """If this lost nothing, the other cases would prove nothing."""
    isb = case.isb()
    case.produce("http")
    pipeline = PlainPipeline(
        case.ns, case.spec(slow()) | {"interStepBufferServiceName": isb.nth(0)}
    )
    case.build_backlog(BACKLOG)

    pipeline.patch(case.spec())

    case.wait_delivery(tags=("v1",))
    assert case.count().lost > BACKLOG / 2


@pytest.mark.parametrize("source", SOURCES)
def test_image_change(case: Case, source: Source) -> None:
    """A JetStream source ignores SIGTERM, and so outlives the whole default grace period."""
    rollout = case.pipeline(source)
    standing = case.tally.missing(case.tally.sent())

    rollout.update({IMAGE: "stamp:v2"})
    case.settle(rollout, "hello-0")

    case.wait_delivery(tags=("v2", "v1"))
    assert not case.assert_all_arrive().warnings
    assert {it.tags for it in case.tally.deliveries() if it.number in standing} == {("v1", "v1")}


@pytest.mark.parametrize(
    ("source", "lag"), [("http", 0), ("jetstream", LAG)], ids=["http", "jetstream-lagging"]
)
def test_removed_vertex(case: Case, source: Source, lag: float) -> None:
    case.numaflow.lag = lag
    rollout = case.pipeline(source)

    rollout.update(case.spec())
    case.settle(rollout, "hello-0")

    case.wait_delivery(tags=("v1",))
    assert not case.assert_all_arrive().warnings


@pytest.mark.minutes(4)
@pytest.mark.parametrize("daemon_access", ["direct", "proxy"])
def test_stale_drained_flag_then_removed_vertex(case: Case, daemon_access: str) -> None:
    """Numaflow can leave `drainedOnPause` true on a Pipeline that runs. Here it is planted."""
    if daemon_access == "proxy":
        # As on a workstation: the install's roles do not grant `services/proxy`.
        case.operator.stop()
        case.operator.kubeconfig = case.ns.plane.kubeconfig
        case.start_operator(daemon_access)
    rollout = case.pipeline("http", backlog=DEEP_BACKLOG)

    case.ns.patch_status(PIPELINE, "hello-0", {"drainedOnPause": True})
    rollout.update(case.spec())
    case.settle(rollout, "hello-0")

    case.wait_delivery(tags=("v1",))
    assert not case.assert_all_arrive().warnings


def test_healed_hand_edit(case: Case) -> None:
    case.numaflow.lag = LAG
    rollout = case.pipeline("http")

    rollout.edit_child({IMAGE: "stamp:meddled"})
    case.wait(lambda: read(rollout.child()["spec"], IMAGE) == "stamp:v1", "the edit to be undone")
    case.settle(rollout, "hello-0")

    case.wait_delivery(tags=("v1", "v1"))
    assert "Undrained" not in case.assert_all_arrive().warnings
