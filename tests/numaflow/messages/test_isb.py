"""A busy pipeline's ISB changes, or the pipeline moves to another.

The JetStream sources name no consumer, so a new child must not begin at the stream's start.
"""

import pytest

from tests.cluster.kinds import STATEFUL_SET
from tests.e2e.harness.journal import has_rolled_out
from tests.e2e.harness.rollouts import IsbRollout
from tests.e2e.harness.specs import ISB_NAME, VERSION
from tests.numaflow.messages.case import LAG, SOURCES, Case, Source
from tests.numaflow.messages.specs import VOLUME_SIZE


@pytest.mark.parametrize("source", SOURCES)
def test_move_to_another_isb(case: Case, source: Source) -> None:
    other = IsbRollout.create(case.ns, "other", spec=case.isb().child()["spec"])
    rollout = case.pipeline(source)

    rollout.update({ISB_NAME: other.name})
    case.settle(rollout, "hello-1")

    assert rollout.child_value(ISB_NAME) == other.nth(0)
    case.wait_delivery("hello-1")
    assert not case.assert_all_arrive().warnings


@pytest.mark.minutes(3)
@pytest.mark.parametrize(
    ("source", "replicas", "lag"),
    [("http", 3, LAG), ("jetstream", 1, 0)],
    ids=["http-3-servers-lagging", "jetstream-1-server"],
)
def test_isb_version_change(case: Case, source: Source, replicas: int, lag: float) -> None:
    case.numaflow.lag = lag
    isb = case.isb(replicas=replicas)
    rollout = case.pipeline(source)

    isb.update({VERSION: "2.10.17"})
    case.settle(isb, "default-0")
    case.settle(rollout, "hello-0")

    assert has_rolled_out(case.ns.get(STATEFUL_SET, "isbsvc-default-0-js"), "2.10.17")
    assert not case.assert_all_arrive().warnings


@pytest.mark.parametrize(
    ("source", "lag"), [("http", LAG), ("jetstream", 0)], ids=["http-lagging", "jetstream"]
)
def test_isb_replacement(case: Case, source: Source, lag: float) -> None:
    case.numaflow.lag = lag
    isb = case.isb()
    rollout = case.pipeline(source)

    isb.update({VOLUME_SIZE: "2Gi"})
    case.settle(isb, "default-1")
    case.settle(rollout, "hello-1")

    assert rollout.child_value(ISB_NAME) == "default-1"
    case.wait_delivery("hello-1")
    assert not case.assert_all_arrive().warnings
