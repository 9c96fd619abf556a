"""A busy pipeline's rollout, its ISB's rollout or its Pipeline is deleted."""

import pytest

from tests.cluster.api import Propagation
from tests.cluster.kinds import ISB, PIPELINE
from tests.e2e.harness.rollouts import IsbRollout
from tests.numaflow.messages.case import BACKLOG, DEEP_BACKLOG, Case, Source


@pytest.mark.parametrize(
    ("source", "backlog", "propagation"),
    # Numaflow's own 30 s would drain none of these.
    [
        ("jetstream", BACKLOG, "Background"),
        ("jetstream", BACKLOG, "Foreground"),
        pytest.param("http", DEEP_BACKLOG, "Background", marks=pytest.mark.minutes(3)),
    ],
    ids=["jetstream", "jetstream-foreground", "http-deep"],
)
def test_deleted_rollout(
    case: Case, source: Source, backlog: int, propagation: Propagation
) -> None:
    rollout = case.pipeline(source, backlog=backlog)

    rollout.delete(propagation)
    case.wait(lambda: not case.ns.list(rollout.kind), "the rollout to go")

    assert "Undrained" not in case.assert_all_arrive(deleted=True).warnings
    assert not case.ns.list(PIPELINE)


def test_both_rollouts_deleted_at_once(case: Case) -> None:
    """As when ArgoCD deletes an application."""
    rollouts = case.pipeline("jetstream"), IsbRollout(case.ns)

    for rollout in reversed(rollouts):
        rollout.delete("Foreground")
    case.wait(lambda: not any(case.ns.list(each.kind) for each in rollouts), "both to go")

    assert "Undrained" not in case.assert_all_arrive(deleted=True).warnings
    assert not case.ns.list(ISB)


def test_healed_deletion_of_the_pipeline(case: Case) -> None:
    """Its source names no consumer, so the next Pipeline must not begin at the stream's start.

    Trimtab has no say in this deletion. So that the backlog survives it, Numaflow is given time.
    """
    rollout = case.pipeline("jetstream", edits={"lifecycle.deletionGracePeriodSeconds": 180})
    old = rollout.child()["metadata"]

    case.ns.delete(PIPELINE, old["name"])
    case.wait(
        lambda: old["uid"] not in [each["metadata"]["uid"] for each in rollout.children()],
        "the Pipeline to go",
    )
    case.settle(rollout)

    case.wait_delivery()
    case.assert_all_arrive()
