"""A change that is rolled back, and restarts."""

from datetime import datetime, timezone

import pytest

from tests.e2e.harness.rollouts import IsbRollout, Rollout
from tests.numaflow.messages.case import Case
from tests.numaflow.messages.specs import IMAGE


def restart(case: Case, rollout: Rollout, component: str) -> None:
    old = [life for life in case.lives(component) if not life.gone]
    assert old
    rollout.annotate("numaplane.numaproj.io/restart", datetime.now(timezone.utc).isoformat())
    case.wait(lambda: all(life.gone for life in old), "its pods to go")
    case.settle(rollout)


@pytest.mark.minutes(3)
def test_crashing_image_is_rolled_back(case: Case) -> None:
    rollout = case.pipeline("http", strategy={"onFailure": "Rollback"})

    rollout.update({IMAGE: "crash:v2"})
    case.wait(lambda: rollout.status()["phase"] == "Failed", "the rollback")

    case.wait_delivery()
    case.assert_all_arrive()
    assert rollout.child_value(IMAGE) == "stamp:v1"


@pytest.mark.minutes(3)
def test_restart_of_a_pipeline_and_its_isb(case: Case) -> None:
    rollout = case.pipeline("http")

    restart(case, rollout, "vertex")
    restart(case, IsbRollout(case.ns), "isbsvc")

    assert not case.assert_all_arrive().warnings


def test_restart_of_a_mono_vertex(case: Case) -> None:
    restart(case, case.mono_vertex("http"), "mono-vertex")

    assert not case.assert_all_arrive().warnings
