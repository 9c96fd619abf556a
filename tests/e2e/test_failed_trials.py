"""What a failed trial has taken is drained or named, and users still steer what runs."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object
from tests.cluster.programs import Simulator
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PipelineRollout, WorkloadRollout, deploy
from tests.e2e.harness.specs import IMAGE, RPU, edit, pipeline_spec, read
from tests.e2e.harness.trials import (
    ENDLESS,
    STRICT,
    bounds,
    deploy_progressive,
    fail_trial,
    for_both_kinds,
    progressive,
    set_image,
    set_schedule,
    states,
    wait_failure,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")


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


def test_pods_that_are_pending_are_not_healthy(plane: ControlPlane) -> None:
    def check(rollout: WorkloadRollout) -> None:
        rollout.configure(strategy={"upgradeStrategy": "no-strategy"})
        set_image(rollout, "pending:v2")
        rollout.wait_message("0 of 3 pods ready")
        rollout.wait_condition("ChildResourcesHealthy", "False", "Progressing")
        set_image(rollout, "good:v3")
        rollout.wait_settled()

    for_both_kinds(plane, check)
