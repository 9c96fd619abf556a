"""A settled rollout costs nothing, whatever the API server makes of its child."""

from functools import partial

import pytest

from tests.cluster.errors import MissingDataError
from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, Rollout, deploy
from tests.e2e.harness.specs import IMAGE, ISB_NAME, RPU, numaflow_examples, read
from tests.e2e.harness.traffic import Traffic, assert_at_rest
from tests.e2e.harness.webhook import mutating_webhook

pytestmark = pytest.mark.usefixtures("simulator")


def test_settled_rollouts_are_silent(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    PipelineRollout.settled(pipeline.ns, "paused", edits={"lifecycle.desiredPhase": "Paused"})
    assert_at_rest(operator, traffic)


def test_settled_troubles_are_silent(isb: IsbRollout, operator: Operator, traffic: Traffic) -> None:
    """numaplane#773"""
    ns = isb.ns
    invalid = PipelineRollout.create(ns, "invalid", edits={"edges": []})
    waiting = PipelineRollout.create(ns, "waiting", edits={ISB_NAME: "absent"})
    crashing = PipelineRollout.create(ns, "crashing", edits={IMAGE: "cat:crash"})
    drifted = PipelineRollout.settled(ns, "drifted", heal={"mode": "Warn"})
    drifted.edit_child({RPU: 777})

    invalid.wait_phase("Failed")
    waiting.wait_message("absent")
    crashing.wait_child(lambda it: "Crash" in (dig(it, "status", "message") or ""), "crashing")
    drifted.wait_condition("Drifted")
    assert_at_rest(operator, traffic)


@pytest.mark.parametrize("crds", ["minimal", "full"])
def test_numaflows_examples_settle_and_stay_silent(
    isb: IsbRollout, operator: Operator, traffic: Traffic
) -> None:
    """numaplane#1002: on the full CRDs, defaults make every child differ from its rollout."""
    rollout_types: tuple[type[Rollout], ...] = (IsbRollout, PipelineRollout)
    examples = {
        title: partial(rollout_type.settled, isb.ns, f"example{number}", spec=example["spec"])
        for rollout_type in rollout_types
        for number, (title, example) in enumerate(
            numaflow_examples(rollout_type.child_kind.name).items()
        )
    }
    if not examples:
        raise MissingDataError("Numaflow's examples are not at hand")

    children = side_by_side(examples, lambda settle: settle().child())

    assert {child["metadata"]["generation"] for child in children.values()} == {1}
    assert_at_rest(operator, traffic)


@pytest.mark.parametrize("crds", ["full"])
def test_defaults_are_neither_drift_nor_change(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    limits = pipeline.child_value("limits")
    with Journal(pipeline.ns) as journal:
        pipeline.update({"limits": limits, "pruned": True})
        pipeline.wait_settled()
        pipeline.edit_child({"limits.readBatchSize": 1})
        pipeline.wait_child_value("limits", limits)
        pipeline.wait_settled()
    assert len(journal.updates()) == 2, "the hand edit and its heal"
    assert not journal.pauses()

    pipeline.update({IMAGE: "cat:v2"})
    pipeline.wait_settled()
    assert_at_rest(operator, traffic)


def test_what_a_webhook_rewrites_is_not_drift(
    ns: Namespace, operator: Operator, traffic: Traffic
) -> None:
    """argo-cd#17572"""

    def use_mirror(child: Object) -> None:
        child["spec"]["injected"] = True
        if container := read(child["spec"], "vertices[cat].udf.container"):
            container["image"] = "mirror/" + container["image"].removeprefix("mirror/")

    with mutating_webhook(ns, use_mirror, PIPELINE, ISB):
        with Journal(ns) as journal:
            pipeline = deploy(ns)
            pipeline.update({RPU: 10})
            pipeline.wait_settled()
            assert not ns.events("DriftHealed")
            pipeline.edit_child({RPU: 777})
            pipeline.wait_child_value(RPU, 10)
            pipeline.wait_settled()
        assert not journal.pauses()
        assert pipeline.child_value(IMAGE) == "mirror/cat:v1"
        assert_at_rest(operator, traffic)


def test_a_webhook_that_comes_later_causes_no_loop(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    ns = pipeline.ns
    with mutating_webhook(ns, lambda it: it["spec"].update(injected=True), PIPELINE):
        pipeline.patch_child_metadata(labels={"touched": "true"})
        assert pipeline.wait_settled()["spec"]["injected"]
        assert_at_rest(operator, traffic)
    assert not pipeline.events("DriftFight")
