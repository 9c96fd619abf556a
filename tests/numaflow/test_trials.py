"""Trials over the real controller, and over the simulator for comparison.

There is no daemon, so no retired Pipeline is ever seen to drain.
"""

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import dig
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, MonoVertexRollout, PipelineRollout, WorkloadRollout
from tests.e2e.harness.specs import GRACE
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    MARKED_FOR_DELETION,
    QUICK,
    STRICT,
    assert_as_declared,
    bounds,
    deploy_progressive,
    report,
    set_image,
    set_schedule,
    wait_failure,
    wait_pinned,
    wait_promotion,
    wait_report,
)

pytestmark = pytest.mark.usefixtures("numaflow", "operator")


def deployed(ns: Namespace, rollout_type: type[WorkloadRollout]) -> WorkloadRollout:
    edits = {GRACE: 0, "lifecycle.deletionGracePeriodSeconds": 0}
    return deploy_progressive(
        ns, rollout_type, ENDLESS, edits=edits if rollout_type is PipelineRollout else {}
    )


@pytest.mark.parametrize("rollout_type", [PipelineRollout, MonoVertexRollout])
def test_pods_that_never_start_fail_a_trial(
    ns: Namespace, rollout_type: type[WorkloadRollout]
) -> None:
    rollout = deployed(ns, rollout_type)
    set_image(rollout, "pending:v2")
    wait_pinned(rollout, rollout.nth(0), 1)
    wait_pinned(rollout, rollout.nth(1), 2)
    rollout.wait_message("has 0 of 2 pods ready")

    set_schedule(rollout, STRICT)
    wait_failure(rollout, rollout.nth(1))
    wait_pinned(rollout, rollout.nth(1), 0)
    assert bounds(ns.get(rollout.child_kind, rollout.nth(0))) == {(3, 5)}


def test_a_mono_vertex_is_promoted_paused_and_resumed(ns: Namespace, traffic: Traffic) -> None:
    rollout = deployed(ns, MonoVertexRollout)
    set_schedule(rollout, QUICK)
    set_image(rollout, "sink:v2")
    assert_as_declared(rollout, wait_promotion(rollout, rollout.nth(1)))
    rollout.pause()
    rollout.wait_condition("MonoVertexPausingOrPaused")
    rollout.resume()
    rollout.wait_settled()
    traffic.settle()
    traffic.assert_silent()


def test_a_pipeline_is_promoted_and_the_old_one_tries_both_specs(ns: Namespace) -> None:
    rollout = deployed(ns, PipelineRollout)
    old = rollout.nth(0)
    set_schedule(rollout, QUICK)
    set_image(rollout, "cat:v2")
    wait_report(rollout, "assessmentResult", "Success")
    assert "forcedSuccess" not in report(rollout)

    tried = f"{PREFIX}force-drain-specs-completed"
    ns.wait_for(PIPELINE, old, lambda it: dig(it, "metadata", "annotations", tried), "tried")
    wait_pinned(rollout, old, 0)
    ns.patch(PIPELINE, old, {"metadata": {"annotations": {MARKED_FOR_DELETION: "true"}}})
    assert_as_declared(rollout, wait_promotion(rollout, rollout.nth(1)))
