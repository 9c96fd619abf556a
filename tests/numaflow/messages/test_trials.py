"""Trials of a busy pipeline, in which both versions read the one source.

A trial comes to no verdict until the test has seen both versions at work, and then at once.
"""

import pytest

from tests.cluster.objects import has_condition
from tests.e2e.harness.trials import ENDLESS, QUICK, STRICT, SUCCEEDED, progressive, set_schedule
from tests.numaflow.messages.case import SOURCES, Case, Source
from tests.numaflow.messages.specs import BATCH, IMAGE


@pytest.mark.minutes(3)
@pytest.mark.parametrize("source", SOURCES)
def test_trial_that_passes(case: Case, source: Source) -> None:
    """The JetStream source names no consumer, and each vertex has a single pod."""
    rollout = case.pipeline(source, strategy=progressive(ENDLESS))

    rollout.update({IMAGE: "stamp:v2"})
    case.wait_delivery("hello-1", ("v2", "v1"))
    case.wait_delivery("hello-0", ("v1", "v1"))
    set_schedule(rollout, QUICK)
    case.settle(rollout, "hello-1")

    assert not case.assert_all_arrive().warnings


@pytest.mark.minutes(3)
@pytest.mark.parametrize("source", SOURCES)
def test_trial_that_fails(case: Case, source: Source) -> None:
    rollout = case.pipeline(source, strategy=progressive(ENDLESS))

    rollout.update({IMAGE: "crash:v2"})
    case.wait(
        lambda: sum(case.buffered("hello-1") or []) > 5 * BATCH, "the trial to take its share"
    )
    case.wait_delivery("hello-0", ("v1", "v1"))
    set_schedule(rollout, STRICT)
    case.wait(lambda: has_condition(rollout.get(), SUCCEEDED, "False"), "the trial to fail")

    case.wait(
        lambda: any(it.child == "hello-1" for it in case.tally.deliveries()),
        "the trial's messages to be drained",
    )
    case.assert_all_arrive()
    assert {it.tags for it in case.tally.deliveries()} == {("v1", "v1")}
    assert rollout.status()["child"]["name"] == "hello-0"
