"""Taking over from Numaplane, wherever it has stopped."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, PIPELINE, STATEFUL_SET
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness import numaplane
from tests.e2e.harness.journal import Journal, has_rolled_out, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.numaplane import ISB_CHILD, PIPELINE_CHILD
from tests.e2e.harness.parallel import in_namespaces, side_by_side
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import GRACE, RPU, VERSION, pipeline_spec, read
from tests.e2e.harness.traffic import Traffic

NEW_VERSION = "2.10.11"
METADATA = {"labels": {"team": "a"}, "annotations": {"example.test/owner": "kim"}}

pytestmark = pytest.mark.parametrize("crds", ["minimal", "full"])


def leave_settled(ns: Namespace) -> tuple[IsbRollout, PipelineRollout]:
    return numaplane.leave_settled(ns, {GRACE: 600}, METADATA)


def pause(pipeline: PipelineRollout, until: str = "Paused") -> None:
    numaplane.set_phase(pipeline, "Paused")
    pipeline.wait_child_phase(until)


def test_what_is_settled_is_adopted_as_it_is(
    plane: ControlPlane, simulator: Simulator, idle_operator: Operator, traffic: Traffic
) -> None:
    def resumed_before(pipeline: PipelineRollout) -> None:
        """That leaves a desiredPhase in the child which the rollout does not have."""
        pause(pipeline)
        numaplane.set_phase(pipeline, "Running")
        pipeline.wait_child_phase("Running")

    def paused_by_its_user(pipeline: PipelineRollout) -> None:
        pipeline.pause()
        pause(pipeline)

    def prepare(ns: Namespace, past: Callable[[PipelineRollout], object]) -> PipelineRollout:
        _, pipeline = leave_settled(ns)
        past(pipeline)
        numaplane.report(pipeline)
        return pipeline

    pasts = {"new": id, "resumed": resumed_before, "paused": paused_by_its_user}
    pipelines = in_namespaces(plane, pasts, prepare)

    with Journal(plane.api, PIPELINE, ISB) as journal:
        idle_operator.start()
        for pipeline in pipelines.values():
            IsbRollout(pipeline.ns).wait_settled(ISB_CHILD)
            pipeline.wait_settled(PIPELINE_CHILD)
        traffic.settle()

    steps = [*journal.steps(PIPELINE), *journal.steps(ISB)]
    assert steps, "the children get Trimtab's annotations"
    assert all(step.is_edit for step in steps)
    assert {it.after["metadata"]["generation"] for it in journal.steps(ISB)} == {1}
    assert not traffic.writes("vertices", "poddisruptionbudgets", "events")
    for name, generation in {"new": 1, "resumed": 3, "paused": 2}.items():
        assert pipelines[name].child()["metadata"]["generation"] == generation

    # They are now Trimtab's to heal and to resume.
    pipelines["new"].edit_child({RPU: 777})
    pipelines["new"].wait_child_value(RPU, 5)
    pipelines["paused"].resume()
    assert_nothing_lost(simulator, pipelines["paused"].ns)


@dataclass(frozen=True)
class Moment:
    """How far the pause-and-drain for a rollout of this kind has come."""

    upgraded: type[Rollout]
    is_drained: bool = True
    is_written: bool = False


MOMENTS = {
    f"{upgraded.child_kind.name}, {title}": Moment(upgraded, **progress)
    for upgraded in (PipelineRollout, IsbRollout)
    for title, progress in {
        "draining": {"is_drained": False},
        "drained": {},
        "written": {"is_written": True},
    }.items()
}


@pytest.mark.parametrize("is_written", [False, True])
def test_a_pause_and_drain_is_carried_on(
    plane: ControlPlane,
    simulator: Simulator,
    idle_operator: Operator,
    traffic: Traffic,
    is_written: bool,
) -> None:
    def begin(ns: Namespace, moment: Moment) -> Namespace:
        isb, pipeline = leave_settled(ns)
        if not moment.is_drained:
            stall(simulator, pipeline)
        if moment.upgraded is IsbRollout:
            isb.update({VERSION: NEW_VERSION})
        else:
            pipeline.update(pipeline_spec("dog"))
        pause(pipeline, "Paused" if moment.is_drained else "Pausing")
        numaplane.report(pipeline, upgrading=True)
        numaplane.report(moment.upgraded(ns), "Pending", upgrading=True)
        return ns

    def finish(title: str) -> None:
        ns = namespaces[title]
        if not MOMENTS[title].is_drained:
            unstall(PipelineRollout(ns))
        IsbRollout(ns).wait_settled(ISB_CHILD)
        PipelineRollout(ns).wait_settled(PIPELINE_CHILD)
        assert_nothing_lost(simulator, ns)

    moments = {title: it for title, it in MOMENTS.items() if it.is_written == is_written}
    namespaces = in_namespaces(plane, moments, begin)
    titles, journals = {title: title for title in moments}, {}
    with ExitStack() as recording:
        # Held still, the simulator has yet to deploy what was written when Trimtab first sees it.
        # Its daemons would be too, and only their counts prove a drain that Trimtab has not seen.
        with simulator.frozen() if is_written else nullcontext():
            for title, ns in namespaces.items():
                if is_written:
                    numaplane.write_paused(MOMENTS[title].upgraded(ns))
                    numaplane.report(MOMENTS[title].upgraded(ns), upgrading=True)
                journals[title] = recording.enter_context(Journal(ns, PIPELINE, ISB, STATEFUL_SET))
            idle_operator.start()
            for ns in namespaces.values():
                PipelineRollout(ns).wait_status(lambda it: it["specHash"], "taken over")
            traffic.settle()
        side_by_side(titles, finish)

    side_by_side(titles, lambda title: assert_carried_on(journals[title], MOMENTS[title]))


def assert_carried_on(journal: Journal, moment: Moment) -> None:
    """The one change was written once and drained, and nothing ran until it was deployed."""
    updates = [(kind, update) for kind in (PIPELINE, ISB) for update in journal.updates(kind)]
    unwritten = [] if moment.is_written else [moment.upgraded.child_kind]
    assert [kind for kind, _ in updates] == unwritten
    assert all(is_drained(update.world[PIPELINE, PIPELINE_CHILD]) for _, update in updates)
    assert not journal.pauses()

    [resume] = journal.resumes()
    # A drain that the count has proved can be over before Numaflow says Paused.
    status = resume.before["status"]
    assert status["phase"] in (("Paused",) if moment.is_drained else ("Pausing", "Paused"))
    assert status["observedGeneration"] == resume.before["metadata"]["generation"]
    if moment.upgraded is IsbRollout:
        assert has_rolled_out(resume.world[STATEFUL_SET, f"isbsvc-{ISB_CHILD}-js"], NEW_VERSION)
    else:
        assert read(resume.before["spec"], "vertices[dog]")
