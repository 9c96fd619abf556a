"""What a failed trial has taken is drained or named, and users still steer what runs."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import Object, has_phase
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, PipelineRollout, WorkloadRollout, deploy, name_of
from tests.e2e.harness.specs import GRACE, IMAGE, RPU, edit, pipeline_spec, read
from tests.e2e.harness.trials import (
    ENDLESS,
    STRICT,
    bounds,
    deploy_progressive,
    fail_trial,
    for_both_kinds,
    force_promote,
    image_of,
    image_path,
    progressive,
    scale_path,
    set_image,
    set_schedule,
    states,
    wait_failure,
    wait_pinned,
    wait_promotion,
    wait_trial,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")

BATCH = "limits.readBatchSize"


def wait_value(rollout: WorkloadRollout, number: int, path: str, value: object) -> Object:
    return rollout.ns.wait_for(
        rollout.child_kind,
        rollout.nth(number),
        lambda it: read(it["spec"], path) == value,
        f"at {path}={value}",
    )


def fail_with_a_backlog(simulator: Simulator, pipeline: PipelineRollout, **edits: object) -> None:
    pipeline.update({**edits, IMAGE: "crash:v2"})
    simulator.wait_ledger(pipeline.ns.name, lambda it: it.buffered > 10, "a backlog")
    set_schedule(pipeline, STRICT)
    wait_failure(pipeline, "hello-1")


def test_its_messages_are_drained_on_the_promoted_spec(ns: Namespace, simulator: Simulator) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout, ENDLESS, edits={RPU: 50})
    fail_with_a_backlog(simulator, pipeline)
    pipeline.wait_event("ForceDrain")
    trial = wait_value(pipeline, 1, IMAGE, "crash:v2")
    assert bounds(trial) == {(0, 0)}
    assert "backlog" not in pipeline.status()

    pipeline.delete()
    pipeline.wait_gone()
    ledger = simulator.ledger(ns.name)
    assert (ledger.lost, ledger.buffered) == (0, 0)


def test_it_can_still_be_promoted_as_it_was_tried(ns: Namespace) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout)
    fail_trial(pipeline, "hello-1", "pending:v2")
    pipeline.wait_event("ForceDrainStarted")
    force_promote(pipeline, "hello-1")
    pipeline.wait_status(lambda it: it["child"]["name"] == "hello-1", "promoted")
    ns.wait_gone(PIPELINE, "hello-0")
    child = pipeline.wait_child(lambda it: has_phase(it, "Running"), "running")
    assert (name_of(child), image_of(pipeline, child)) == ("hello-1", "pending:v2")


def test_what_cannot_be_drained_is_named_and_holds_the_deletion(
    ns: Namespace, simulator: Simulator
) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout, ENDLESS, edits={RPU: 50})
    grown = edit(pipeline_spec("cat", "dog"), {RPU: 50})
    fail_with_a_backlog(simulator, pipeline, **grown)
    assert "hello-1 may hold messages" in pipeline.wait_condition("UndrainedPipelines")
    assert list(pipeline.status()["backlog"]["pipelines"]) == ["hello-1"]

    pipeline.delete()
    assert "hello-1" in pipeline.wait_condition("UpgradeBlocked")
    assert simulator.ledger(ns.name).lost == 0


def test_the_old_version_keeps_a_pod(ns: Namespace) -> None:
    pipeline = deploy(ns, strategy=progressive(ENDLESS))
    pipeline.pause()
    pipeline.wait_settled()
    with Journal(ns) as journal:
        pipeline.update({IMAGE: "crash:v2", "lifecycle.desiredPhase": "Running"})
        wait_trial(pipeline, "hello-1")
        wait_pinned(pipeline, "hello-0", 1)
    assert not [it for it in journal.states() if (0, 0) in bounds(it)]


def test_direct_changes_reach_what_runs_and_retry_nothing(plane: ControlPlane) -> None:
    def while_it_stands(rollout: WorkloadRollout) -> None:
        rollout.update({image_path(rollout): "good:v2", BATCH: 11})
        wait_trial(rollout, rollout.nth(1))
        rollout.update({scale_path(rollout): {"min": 8, "max": 9}, "limits.readTimeout": "2s"})
        for number in (0, 1):
            wait_value(rollout, number, f"{scale_path(rollout)}.max", 4)
            wait_value(rollout, number, "limits.readTimeout", "2s")
        # What came with the new code may not suit the old.
        assert read(rollout.ns.get(rollout.child_kind, rollout.nth(0))["spec"], BATCH) is None
        force_promote(rollout, rollout.nth(1))
        assert read(wait_promotion(rollout, rollout.nth(1))["spec"], BATCH) == 11

    def after_it_has_failed(rollout: WorkloadRollout) -> None:
        old_image = image_of(rollout, rollout.child())
        fail_trial(rollout, rollout.nth(1))
        rollout.update({scale_path(rollout): {"min": 4, "max": 7}, BATCH: 12})
        wait_value(rollout, 0, f"{scale_path(rollout)}.max", 7)
        assert image_of(rollout, wait_value(rollout, 0, BATCH, 12)) == old_image
        wait_value(rollout, 1, BATCH, 12)
        assert states(rollout) == {rollout.nth(0): "promoted", rollout.nth(1): "trial"}
        rollout.annotate(f"{PREFIX}retry", "1")
        wait_trial(rollout, rollout.nth(2))

    for_both_kinds(plane, while_it_stands, after_it_has_failed)


def test_one_of_two_sources_is_stopped_and_no_order_makes_the_code_new(ns: Namespace) -> None:
    spec = pipeline_spec("cat")
    spec["vertices"].append({"name": "more", "source": {"generator": {}}})
    spec["edges"].append({"from": "more", "to": "cat"})
    pipeline = deploy(ns, spec=spec, strategy=progressive())
    fail_trial(pipeline, "hello-1")

    edit(spec, {IMAGE: "crash:v2", "vertices[more].scale": {"min": 0, "max": 0}})
    pipeline.update({"vertices": spec["vertices"][::-1]})
    child = wait_value(pipeline, 0, "vertices[more].scale.max", 0)
    assert read(child["spec"], "vertices[in].scale") is None
    pipeline.wait_status(lambda it: it["trial"]["hash"] == it["specHash"], "up to date")
    assert states(pipeline) == {"hello-0": "promoted", "hello-1": "trial"}


def test_scale_reaches_a_pipeline_whose_change_is_held(ns: Namespace, simulator: Simulator) -> None:
    pipeline = deploy(ns, edits={GRACE: 1})
    stall(simulator, pipeline)
    pipeline.update(pipeline_spec())
    pipeline.wait_event("UpgradeRetrying", "Warning")
    pipeline.update({"vertices[in].scale": {"min": 0, "max": 0}})
    assert read(pipeline.wait_child_value("vertices[in].scale.max", 0)["spec"], "vertices[cat]")


def test_pods_that_are_pending_are_not_healthy(plane: ControlPlane) -> None:
    def check(rollout: WorkloadRollout) -> None:
        rollout.configure(strategy={"upgradeStrategy": "no-strategy"})
        set_image(rollout, "pending:v2")
        rollout.wait_message("0 of 3 pods ready")
        rollout.wait_condition("ChildResourcesHealthy", "False", "Progressing")
        set_image(rollout, "good:v3")
        rollout.wait_settled()

    for_both_kinds(plane, check)
