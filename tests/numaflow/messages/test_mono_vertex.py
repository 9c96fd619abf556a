"""A busy MonoVertex. It has no buffer, so it can only drop or repeat what it has in hand."""

import pytest

from tests.e2e.harness.specs import SINK_IMAGE
from tests.e2e.harness.trials import ENDLESS, QUICK, progressive, set_schedule
from tests.numaflow.messages.case import SOURCES, Case, Source


@pytest.mark.parametrize("source", SOURCES)
def test_mono_vertex_image_change(case: Case, source: Source) -> None:
    rollout = case.mono_vertex(source)

    rollout.update({SINK_IMAGE: "record:v2"})
    case.wait_delivery("mono-0", ("v2",))
    case.settle(rollout, "mono-0")

    assert not case.assert_all_arrive().warnings


def test_mono_vertex_trial(case: Case) -> None:
    """Its source names no consumer, and it has a single pod."""
    rollout = case.mono_vertex("jetstream", strategy=progressive(ENDLESS))

    rollout.update({SINK_IMAGE: "record:v2"})
    case.wait_delivery("mono-1", ("v2",))
    case.wait_delivery("mono-0", ("v1",))
    set_schedule(rollout, QUICK)
    case.settle(rollout, "mono-1")

    assert not case.assert_all_arrive().warnings


def test_mono_vertex_keeps_its_address(case: Case) -> None:
    """Its URL has its name in it, so neither `progressive` nor a heal may give it another."""
    rollout = case.mono_vertex("http", strategy=progressive(QUICK))

    rollout.update({SINK_IMAGE: "record:v2"})
    case.wait_delivery("mono-0", ("v2",))
    deleted = rollout.child()["metadata"]["uid"]
    case.ns.delete(rollout.child_kind, "mono-0")
    case.wait(lambda: rollout.status()["child"]["uid"] != deleted, "its successor")
    case.settle(rollout, "mono-0")

    case.wait_delivery("mono-0", ("v2",))
    assert not case.assert_all_arrive().warnings
