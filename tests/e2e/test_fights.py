"""Backing off from another writer that keeps undoing a heal."""

import pytest

from tests.e2e.harness.rollouts import MEDDLER, PipelineRollout
from tests.e2e.harness.specs import RPU
from tests.e2e.harness.traffic import Traffic

FIGHT_COUNT = 3


def drift_and_heal(pipeline: PipelineRollout) -> None:
    pipeline.edit_child({RPU: 777})
    pipeline.wait_child_value(RPU, 5)


def fight(pipeline: PipelineRollout) -> None:
    for _ in range(FIGHT_COUNT):
        drift_and_heal(pipeline)


@pytest.mark.settings(heal={"fightCount": FIGHT_COUNT, "backoff": "1h", "maxBackoff": "1h"})
def test_a_fight_is_named_and_a_new_generation_ends_it(
    pipeline: PipelineRollout, traffic: Traffic
) -> None:
    """argo-cd#21599"""
    fight(pipeline)
    pipeline.edit_child({RPU: 777})

    assert MEDDLER in pipeline.wait_event("DriftFight", "Warning")
    assert MEDDLER in pipeline.wait_condition("Drifted")
    traffic.settle()
    assert pipeline.child_value(RPU) == 777

    pipeline.update({"vertices[out].scale.min": 1})
    pipeline.wait_child_value(RPU, 5)
    drift_and_heal(pipeline)
