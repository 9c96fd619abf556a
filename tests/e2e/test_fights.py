"""Backing off from another writer that keeps undoing a heal."""

import time

import pytest

from tests.cluster.objects import Object, condition
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import MEDDLER, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.specs import RPU
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import ENDLESS, deploy_progressive, set_image, states, wait_trial

FIGHT_COUNT = 3


def drift_and_heal(pipeline: PipelineRollout) -> None:
    pipeline.edit_child({RPU: 777})
    pipeline.wait_child_value(RPU, 5)


def fight(pipeline: PipelineRollout) -> None:
    for _ in range(FIGHT_COUNT):
        drift_and_heal(pipeline)


def is_backing_off(rollout: Object) -> bool:
    return "keeps undoing" in condition(rollout, "Drifted")["message"]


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


@pytest.mark.settings(heal={"fightCount": FIGHT_COUNT, "backoff": "1s", "maxBackoff": "2s"})
def test_the_wait_doubles_up_to_its_cap(pipeline: PipelineRollout) -> None:
    fight(pipeline)

    with Journal(pipeline.ns, pipeline.kind) as journal:
        start = time.monotonic()
        for _ in range(3):
            drift_and_heal(pipeline)
        elapsed = time.monotonic() - start

    records = (state["status"]["healing"] for state in journal.states(pipeline.kind))
    assert max(record.get("backoffSeconds", 0) for record in records) == 2
    assert elapsed > 1 + 2 + 2 - 1, "less the part of the first wait that was over at the start"


@pytest.mark.settings(
    heal={"fightCount": FIGHT_COUNT, "fightWindow": "2s", "backoff": "1s", "maxBackoff": "1s"}
)
def test_a_quiet_period_forgets_the_fight(pipeline: PipelineRollout) -> None:
    def meets_back_off() -> bool:
        with Journal(pipeline.ns, pipeline.kind) as journal:
            drift_and_heal(pipeline)
        return any(map(is_backing_off, journal.states(pipeline.kind)))

    wait_until(meets_back_off, "a fight")

    time.sleep(4)  # The period under test: the back-off, the window and a second of rounding.

    assert not meets_back_off()
    assert not meets_back_off()


@pytest.mark.usefixtures("simulator", "operator")
@pytest.mark.settings(heal={"fightCount": 2, "fightWindow": "1h", "backoff": "1h"})
def test_a_writer_that_deletes_every_trial_gets_only_a_few(ns: Namespace) -> None:
    mono = deploy_progressive(ns, MonoVertexRollout, ENDLESS)
    set_image(mono, "good:v2")
    for number in (1, 2, 3):
        wait_trial(mono, mono.nth(number))
        ns.delete(mono.child_kind, mono.nth(number))
    assert "mono-3, which was deleted" in mono.wait_condition("Drifted", "True", "BackingOff")
    assert states(mono) == {"mono-0": "promoted"}
