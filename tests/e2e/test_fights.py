"""Backing off from another writer that keeps undoing a heal."""

import time

import pytest

from tests.e2e.harness.rollouts import MEDDLER, PipelineRollout
from tests.e2e.harness.specs import RPU
from tests.e2e.harness.traffic import Traffic

FIGHT_COUNT = 3


def drift_and_heal(pipeline: PipelineRollout) -> None:
    pipeline.edit_child({RPU: 777})
    pipeline.wait_child_value(RPU, 5)


def start_fight(pipeline: PipelineRollout) -> None:
    for _ in range(FIGHT_COUNT):
        drift_and_heal(pipeline)
    pipeline.edit_child({RPU: 777})


@pytest.mark.settings(heal={"fightCount": FIGHT_COUNT, "backoff": "1h", "maxBackoff": "1h"})
def test_a_fight_is_named_and_a_new_generation_ends_it(
    pipeline: PipelineRollout, traffic: Traffic
) -> None:
    """argo-cd#21599"""
    start_fight(pipeline)

    assert MEDDLER in pipeline.wait_event("DriftFight", "Warning")
    assert MEDDLER in pipeline.wait_condition("Drifted")
    traffic.settle()
    assert pipeline.child_value(RPU) == 777

    pipeline.update({"vertices[out].scale.min": 1})
    pipeline.wait_child_value(RPU, 5)
    drift_and_heal(pipeline)


@pytest.mark.settings(heal={"fightCount": FIGHT_COUNT, "backoff": "1s", "maxBackoff": "2s"})
def test_the_wait_doubles_up_to_its_cap(pipeline: PipelineRollout) -> None:
    for _ in range(FIGHT_COUNT):
        drift_and_heal(pipeline)

    start = time.monotonic()
    for _ in range(4):
        drift_and_heal(pipeline)
    elapsed = time.monotonic() - start

    # Four waits take 4 s with no doubling, 7 s as set and 15 s with no cap. Each may be cut
    # short by up to a second, as stored times are whole seconds; but only the first is by much.
    assert 5 < elapsed < 13


@pytest.mark.settings(
    heal={"fightCount": FIGHT_COUNT, "fightWindow": "3s", "backoff": "1s", "maxBackoff": "1s"}
)
def test_a_quiet_period_forgets_the_fight(pipeline: PipelineRollout) -> None:
    start_fight(pipeline)
    pipeline.wait_event("DriftFight", "Warning")
    pipeline.wait_child_value(RPU, 5)
    pipeline.wait_settled()

    time.sleep(5)  # The quiet period under test.

    with pipeline.ns.record(pipeline.kind) as recorder:
        for _ in range(FIGHT_COUNT - 1):
            drift_and_heal(pipeline)
    assert not [it for it in recorder.history(pipeline.name) if "waiting" in it["status"]]
