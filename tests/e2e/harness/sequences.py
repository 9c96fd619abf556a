"""Sequences of steps that have failed for users of Numaflow.

They need nothing of the simulator, so they can be run against Numaflow's real controller too.
Where there is no daemon a pause ends only by its `grace` period, in seconds, and never drained.
Each starts in an empty namespace and returns the PipelineRollout that it made.
"""

from tests.cluster.objects import dig
from tests.e2e.harness.journal import Journal, assert_one_safe_upgrade, is_paused
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, deploy
from tests.e2e.harness.specs import DESIRED_PHASE, GRACE, RPU, pipeline_spec, read


def update_trivially(ns: Namespace, *, grace: int | None = None) -> PipelineRollout:
    """Deploy `in -> out` and change its rate, which takes no pause."""
    pipeline = deploy(ns, spec=pipeline_spec(), edits={GRACE: grace})
    with Journal(ns) as journal:
        pipeline.update({RPU: 10})
        child = pipeline.wait_settled("hello-0")
    assert read(child["spec"], RPU) == 10
    assert not journal.pauses()
    return pipeline


def change_topology(
    ns: Namespace, *, grace: int | None = None, drained: bool = True
) -> PipelineRollout:
    """After a trivial update, `in -> out` becomes `in -> cat -> out`, while paused."""
    pipeline = update_trivially(ns, grace=grace)
    with Journal(ns) as journal:
        pipeline.update(pipeline_spec("cat"))
        child = pipeline.wait_settled("hello-0")
    assert child["spec"]["edges"] == pipeline_spec("cat")["edges"]
    assert_one_safe_upgrade(journal, drained=drained)
    return pipeline


def start_paused(
    ns: Namespace, *, grace: int | None = None, reaches: str = "Paused"
) -> PipelineRollout:
    """A rollout is born paused, `reaches` a phase, takes updates of each class and resumes."""
    IsbRollout.settled(ns)
    with Journal(ns) as journal:
        pipeline = PipelineRollout.create(
            ns, spec=pipeline_spec(), edits={DESIRED_PHASE: "Paused", GRACE: grace}
        )
        pipeline.wait_child_phase(reaches)
        pipeline.wait_condition("PipelinePausingOrPaused", reason=f"Pipeline{reaches}")
        pipeline.update({RPU: 10})
        pipeline.wait_child_value(RPU, 10)
        for middle in ("cat", "dog"):  # The second removes a vertex.
            pipeline.update(pipeline_spec(middle))
            pipeline.wait_child_value(f"vertices[{middle}].name", middle)
        pipeline.wait_child_phase(reaches)
    assert {read(each["spec"], DESIRED_PHASE) for each in journal.states()} == {"Paused"}
    pipeline.resume()
    pipeline.wait_settled("hello-0")
    return pipeline


def start_before_isb(ns: Namespace) -> PipelineRollout:
    """A rollout that comes before its ISB waits, says so, and goes on when the ISB is there."""
    pipeline = PipelineRollout.create(ns)
    status = pipeline.wait_message("default")
    assert status["phase"] == "Pending"
    assert dig(status, "waiting", "since")
    assert not pipeline.children()
    IsbRollout.create(ns)
    pipeline.wait_settled("hello-0")
    assert "waiting" not in pipeline.status()
    return pipeline


def edit_between_pauses(ns: Namespace, rounds: int, *, grace: int | None = None) -> PipelineRollout:
    """Pause, change the generator's rate and resume, round after round."""
    pipeline = deploy(ns, spec=pipeline_spec(), edits={GRACE: grace})
    for rate in range(10, 10 + rounds):
        pipeline.pause()
        pipeline.wait_settled()
        pipeline.update({RPU: rate})
        child = pipeline.wait_settled()
        assert is_paused(child)
        assert read(child["spec"], RPU) == rate
        pipeline.resume()
        pipeline.wait_settled("hello-0")
    return pipeline
