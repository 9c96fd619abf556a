"""Trimtab over the real controller, and over the simulator for comparison.

There is no daemon, so every pause ends by its grace period, undrained.
"""

import pytest

from tests.cluster.kinds import ISB, NAMESPACE, PIPELINE, STATEFUL_SET
from tests.cluster.programs import Operator
from tests.e2e.harness import sequences
from tests.e2e.harness.journal import (
    Journal,
    assert_updated_while_paused,
    has_rolled_out,
    is_paused,
)
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import is_settled, pause_stamp
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    IsbRollout,
    PipelineRollout,
    Rollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    GRACE,
    IMAGE,
    ISB_NAME,
    REPLICAS,
    RPU,
    VERSION,
    pipeline_spec,
    read,
)
from tests.e2e.harness.traffic import Traffic
from tests.e2e.test_deletion import wait_empty

pytestmark = pytest.mark.usefixtures("numaflow", "operator")

# The real controller looks at a drain every ten seconds, so any longer grace costs that much.
NO_GRACE = {GRACE: 0, "lifecycle.deletionGracePeriodSeconds": 0}


@pytest.fixture
def rollout(ns: Namespace) -> PipelineRollout:
    return deploy(ns, edits=NO_GRACE)


@pytest.mark.parametrize("crds", ["minimal", "full"])
def test_new_rollouts_settle_and_then_cost_nothing(
    ns: Namespace, operator: Operator, traffic: Traffic
) -> None:
    pipeline = deploy(ns)
    assert read(pipeline.wait_child(is_settled, "healthy")["spec"], ISB_NAME) == "default-0"
    traffic.settle()
    traffic.assert_silent()

    traffic.mark()
    operator.restart()
    traffic.settle()
    assert not traffic.writes(PIPELINE.plural, ISB.plural)


def test_direct_drift_is_healed_with_no_pause(rollout: PipelineRollout) -> None:
    with Journal(rollout.ns) as journal:
        rollout.edit_child({RPU: 99})
        rollout.wait_event("DriftHealed")
        child = rollout.wait_settled("hello-0")

    assert read(child["spec"], RPU) == 5
    assert not journal.pauses()


def test_risky_drift_is_healed_under_a_pause(rollout: PipelineRollout) -> None:
    with Journal(rollout.ns) as journal:
        rollout.edit_child({IMAGE: "cat:meddled"})
        rollout.wait_child_value(IMAGE, "cat:v1")
        rollout.wait_settled("hello-0")

    _, heal = journal.updates()
    assert_updated_while_paused(heal, drained=False)


def test_a_pause_by_hand_is_undone_without_stranding_the_sources(rollout: PipelineRollout) -> None:
    rollout.edit_child({DESIRED_PHASE: "Paused"})

    rollout.wait_child_value(DESIRED_PHASE, "Running")
    rollout.wait_settled("hello-0")

    rollout.wait_child(lambda it: is_settled(it) and not pause_stamp(it), "rid of its stamp")


def test_a_deleted_child_is_restored(rollout: PipelineRollout) -> None:
    old = rollout.child()

    rollout.ns.delete(PIPELINE, name_of(old))

    rollout.wait_child(lambda it: it["metadata"]["uid"] != old["metadata"]["uid"], "made anew")
    assert rollout.wait_settled()["spec"] == old["spec"]


def test_the_user_pauses_and_resumes(ns: Namespace) -> None:
    pipeline = deploy(ns, edits={GRACE: 2})

    pipeline.pause()
    assert "drainedOnPause" not in pipeline.wait_settled()["status"]
    pipeline.wait_condition("PipelinePausingOrPaused", reason="PipelinePaused")

    pipeline.resume()
    assert not pause_stamp(pipeline.wait_settled("hello-0"))


def test_a_topology_change_after_a_trivial_one(ns: Namespace) -> None:
    pipeline = sequences.change_topology(ns, grace=1, drained=False)
    assert "hello-0" in pipeline.wait_event("Undrained", "Warning")


def test_a_rollout_born_paused(ns: Namespace) -> None:
    assert not sequences.start_paused(ns, grace=1).events("Undrained")


def test_a_rollout_that_comes_before_its_isb(ns: Namespace) -> None:
    assert read(sequences.start_before_isb(ns).child()["spec"], ISB_NAME) == "default-0"


def test_rounds_of_pause_edit_and_resume(ns: Namespace) -> None:
    assert not pause_stamp(sequences.edit_between_pauses(ns, rounds=5, grace=0).child())


def test_an_undrained_vertex_is_removed_only_with_consent(rollout: PipelineRollout) -> None:
    rollout.update(pipeline_spec())

    # In two waits, since a try can take the real controller ten seconds.
    rollout.wait_status(lambda it: it["upgrade"]["attempt"] >= 3, "at its last try")
    rollout.wait_condition("UpgradeBlocked")
    assert read(rollout.wait_child_phase("Running")["spec"], "vertices[cat]")

    rollout.annotate(ALLOW_DATA_LOSS)
    assert not read(rollout.wait_settled("hello-0")["spec"], "vertices[cat]")


def test_an_isb_rolls_while_its_pipeline_is_paused(rollout: PipelineRollout) -> None:
    isb, version = IsbRollout(rollout.ns), "2.10.11"

    with Journal(rollout.ns, PIPELINE, ISB, STATEFUL_SET) as journal:
        isb.update({VERSION: version})
        isb.wait_settled("default-0")
        rollout.wait_settled("hello-0")

    (update,), (resume,) = journal.updates(ISB), journal.resumes()
    assert is_paused(update.world[PIPELINE, "hello-0"])
    assert has_rolled_out(resume.world[STATEFUL_SET, "isbsvc-default-0-js"], version)


def test_an_isb_is_replaced_and_goes_after_its_pipeline(rollout: PipelineRollout) -> None:
    isb = IsbRollout(rollout.ns)
    for each in (isb, rollout):
        each.annotate(ALLOW_DATA_LOSS)

    with Journal(rollout.ns, PIPELINE, ISB) as journal:
        isb.update({REPLICAS: 5})
        isb.wait_settled("default-1")
        assert read(rollout.wait_settled("hello-1")["spec"], ISB_NAME) == "default-1"

    (deletion,) = journal.deletions(ISB)
    assert "hello-0" not in map(name_of, deletion.existing(PIPELINE))


@pytest.mark.parametrize(
    "order",
    [(PipelineRollout, IsbRollout), (IsbRollout, PipelineRollout)],
    ids=["pipeline-first", "isb-first"],
)
def test_deletion_takes_the_pipeline_before_the_isb(
    rollout: PipelineRollout, order: tuple[type[Rollout], ...]
) -> None:
    with Journal(rollout.ns, PIPELINE, ISB) as journal:
        for rollout_type in order:
            rollout_type(rollout.ns).delete()
        rollout.wait_condition("UpgradeBlocked")
        rollout.annotate(ALLOW_DATA_LOSS)
        wait_empty(rollout.ns)

    (deletion,) = journal.deletions(ISB)
    assert not deletion.existing(PIPELINE)


def test_a_whole_namespace_can_be_deleted(ns: Namespace, rollout: PipelineRollout) -> None:
    """Numaflow alone never lets go here, since the namespace refuses its clean-up Job."""
    ns.plane.api.delete(NAMESPACE, ns.name)

    wait_empty(ns)
    assert not rollout.children()
