"""Restores of objects and of etcd, and times in which the operator does not see."""

import time

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import (
    DISRUPTION_BUDGET,
    ISB,
    ISB_ROLLOUT,
    PIPELINE,
    PIPELINE_ROLLOUT,
    Kind,
)
from tests.cluster.objects import Object
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, name_of
from tests.e2e.harness.specs import REPLICAS, RPU
from tests.e2e.harness.trials import (
    ENDLESS,
    deploy_progressive,
    fail_trial,
    report,
    set_image,
    states,
    wait_report,
    wait_trial,
)

ORDERS = {
    "rollouts first": (ISB_ROLLOUT, PIPELINE_ROLLOUT, PIPELINE, DISRUPTION_BUDGET, ISB),
    "rollouts last": (DISRUPTION_BUDGET, PIPELINE, ISB, PIPELINE_ROLLOUT, ISB_ROLLOUT),
    "stale owners": (ISB, ISB_ROLLOUT, PIPELINE_ROLLOUT, PIPELINE),
}


def as_in_a_backup(obj: Object, keeps_owners: bool) -> Object:
    kept = ["name", "labels", "annotations", "finalizers"] + ["ownerReferences"] * keeps_owners
    metadata = {key: value for key, value in obj["metadata"].items() if key in kept}
    return {"metadata": metadata, "spec": obj["spec"]}


@pytest.mark.usefixtures("simulator", "operator")
def test_a_restore_in_any_order_brings_the_same_roles_back(ns: Namespace) -> None:
    isb = IsbRollout.settled(ns)
    isb.update({REPLICAS: 5})
    isb.wait_settled("default-1")
    original = deploy_progressive(ns, PipelineRollout)
    fail_trial(original, "hello-1", "crash:v2")
    original.wait_event("ForceDrain")
    backup = {kind: ns.list(kind) for kind in ORDERS["rollouts first"]}

    def restore(target: Namespace, order: tuple[Kind, ...]) -> None:
        with Journal(target, PIPELINE, ISB) as journal:
            for kind in order:
                for obj in backup[kind]:
                    target.create(kind, as_in_a_backup(obj, DISRUPTION_BUDGET not in order))
                    if kind in (ISB_ROLLOUT, PIPELINE_ROLLOUT):
                        target.wait_for(kind, name_of(obj), lambda it: it["status"], "seen")
            pipeline = PipelineRollout(target)
            IsbRollout(target).wait_settled("default-1")
            pipeline.wait_message("had failed before the status was lost")
            roles = {"hello-0": "promoted", "hello-1": "trial"}
            wait_until(lambda: states(pipeline) == roles, "both children to be taken back")
            target.wait_for(
                DISRUPTION_BUDGET, "default-1", lambda it: it["metadata"]["ownerReferences"]
            )

        assert not journal.deletions(PIPELINE) + journal.deletions(ISB)
        assert [name_of(each) for each in target.list(ISB)] == ["default-1"]
        assert [name_of(each) for each in target.list(PIPELINE)] == ["hello-0", "hello-1"]

    in_namespaces(ns.plane, ORDERS, restore)


@pytest.mark.usefixtures("simulator")
def test_a_trial_s_window_starts_again_after_a_pause_of_the_process(
    ns: Namespace, operator: Operator
) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout, ENDLESS)
    set_image(pipeline, "cat:v2")
    wait_trial(pipeline, "hello-1")
    began = wait_report(pipeline, "trialWindowStartTime")["trialWindowStartTime"]

    with operator.frozen():
        # The length under test: a pause of up to 2.5 s is not noticed.
        time.sleep(3)

    operator.wait_for_log("the process stood still")
    wait_until(lambda: report(pipeline)["trialWindowStartTime"] > began, "a new window")


@pytest.mark.private_plane
def test_a_server_that_has_gone_back_in_time_is_listed_again(
    plane: ControlPlane, ns: Namespace, simulator: Simulator, operator: Operator
) -> None:
    IsbRollout.settled(ns)
    kept = PipelineRollout.settled(ns)
    plane.back_up_etcd()
    PipelineRollout.settled(ns, "undone")
    for rate in range(200):  # For the restored server to have far to count.
        ns.patch(kept.kind, kept.name, {"metadata": {"labels": {"count": str(rate)}}})

    simulator.stop()
    plane.restore_etcd()
    simulator.start()

    PipelineRollout.settled(ns, "new")
    kept.edit_child({RPU: 777})
    kept.wait_child_value(RPU, 5)
    assert operator.series("pipeline_rollouts_running") == [2]
