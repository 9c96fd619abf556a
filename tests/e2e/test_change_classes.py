"""Changes that replace a child."""

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import dig
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.rollouts import INSTANCE, IsbRollout, PipelineRollout
from tests.e2e.harness.specs import ISB_NAME

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def assert_replaced(journal: Journal) -> None:
    """The old Pipeline went drained and unchanged, and was gone before the new one came."""
    (deletion,) = journal.deletions()
    assert is_drained(deletion.before)
    assert not journal.updates()
    assert not journal.steps(name="hello-1")[0].existing(PIPELINE)


def test_a_move_to_another_isb_replaces_the_pipeline(pipeline: PipelineRollout) -> None:
    """numaplane#543: edited in place, it would have no buffers on the new ISB."""
    IsbRollout.settled(pipeline.ns, "other")
    with Journal(pipeline.ns) as journal:
        pipeline.update({ISB_NAME: "other"})
        child = pipeline.wait_settled("hello-1")

    assert child["spec"][ISB_NAME] == "other-0"
    assert_replaced(journal)
    assert "hello-1" in pipeline.wait_event("Replaced")


@pytest.mark.simulator_flags("--all-instances")
def test_a_new_instance_replaces_both_children(isb: IsbRollout, pipeline: PipelineRollout) -> None:
    with Journal(isb.ns, PIPELINE, isb.child_kind) as journal:
        for rollout in (pipeline, isb):
            rollout.configure(**{rollout.key: {"metadata": {"annotations": {INSTANCE: "blue"}}}})
        isb.wait_settled("default-1")
        pipeline.wait_settled()

    for state in journal.states() + journal.states(isb.child_kind):
        is_first = state["metadata"]["name"].endswith("-0")
        assert dig(state, "metadata", "annotations", INSTANCE) == (None if is_first else "blue")
    assert pipeline.child_value(ISB_NAME) == "default-1"
