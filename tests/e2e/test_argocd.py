"""What ArgoCD makes of a rollout, in every state that it passes through. ArgoCD does not run."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, ISB_ROLLOUT, PIPELINE, PIPELINE_ROLLOUT, STATEFUL_SET, VERTEX
from tests.cluster.objects import Object, condition, describe, dig, has_phase
from tests.cluster.programs import Simulator
from tests.e2e.harness import specs
from tests.e2e.harness.argocd import argocd_health, assert_shown, offers_data_loss, since_the_edit
from tests.e2e.harness.journal import Journal, Step, has_rolled_out
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    IsbRollout,
    PipelineRollout,
    Rollout,
    deploy,
    desired_phase,
    name_of,
)
from tests.e2e.harness.specs import DESIRED_PHASE, IMAGE, ISB_NAME, RPU, VERSION, Edits, edit, read

RECORDED = (PIPELINE_ROLLOUT, ISB_ROLLOUT, PIPELINE, ISB, STATEFUL_SET)

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def pipeline_is_done(step: Step) -> bool:
    """Whether the one Pipeline has the rollout's spec, and is running or pausing as that says."""
    declared, children = step.after["spec"]["pipeline"], step.existing(PIPELINE)
    phases = ("Pausing", "Paused") if desired_phase(declared) == "Paused" else ("Running",)
    return len(children) == 1 and all(
        edit(specs.without_lifecycle(child["spec"]), {ISB_NAME: None})
        == specs.without_lifecycle(declared["spec"])
        and any(has_phase(child, phase) for phase in phases)
        for child in children
    )


def isb_is_done(step: Step) -> bool:
    """Whether an ISB with the rollout's spec has rolled out, and no Pipeline is on another."""
    declared = step.after["spec"]["interStepBufferService"]["spec"]
    homes = {child["spec"][ISB_NAME] for child in step.existing(PIPELINE)}
    return any(
        isb["spec"] == declared
        and has_phase(isb, "Running")
        and has_rolled_out(
            step.world[STATEFUL_SET, f"isbsvc-{name_of(isb)}-js"], read(declared, VERSION)
        )
        and homes <= {name_of(isb)}
        for isb in step.existing(ISB)
    )


def assert_first_healthy_is_true(journal: Journal, rollout: Rollout) -> None:
    is_done = isb_is_done if isinstance(rollout, IsbRollout) else pipeline_is_done
    step = next(
        it for it in since_the_edit(journal, rollout) if argocd_health(it.after) == "Healthy"
    )
    world = "---\n".join(map(describe, [step.after, *step.existing(rollout.child_kind)]))
    assert is_done(step), f"Healthy too early:\n{world}"


def assert_specs_are_the_users(journal: Journal, edits: int) -> None:
    steps = [*journal.steps(PIPELINE_ROLLOUT), *journal.steps(ISB_ROLLOUT)]
    assert sum(it.is_edit and it.before["spec"] != it.after["spec"] for it in steps) == edits


def test_a_new_rollout_is_progressing_until_its_child_runs(ns: Namespace) -> None:
    with Journal(ns, *RECORDED) as journal:
        # Without sync waves, the pipeline may come first.
        pipeline = PipelineRollout.create(ns)
        pipeline.wait_message("default")
        isb = IsbRollout.create(ns)
        for rollout in (isb, pipeline):
            target = f"{rollout.kind.plural}/{rollout.name}"
            ns.kubectl("wait", "--for=condition=ChildResourcesHealthy", "--timeout=60s", target)
            assert argocd_health(rollout.get()) == "Healthy"

    for rollout in (isb, pipeline):
        assert_shown(journal, rollout, "Progressing", "Healthy")
        assert_first_healthy_is_true(journal, rollout)
    assert_specs_are_the_users(journal, edits=0)


def test_kubectl_waits_for_the_change_and_not_for_the_health_before_it(
    pipeline: PipelineRollout,
) -> None:
    pipeline.update({IMAGE: "cat:v2"})

    pipeline.ns.kubectl(
        "wait", "--for=condition=ChildResourcesHealthy", "--timeout=60s", "pipelinerollout/hello"
    )

    assert pipeline.child_value(IMAGE) == "cat:v2"
    assert has_phase(pipeline.child(), "Running")


@dataclass(frozen=True)
class Story:
    changed: type[Rollout]
    commits: tuple[Edits, ...]


STORIES = {
    "a direct change": Story(PipelineRollout, ({RPU: 10},)),
    "an upgrade": Story(PipelineRollout, ({IMAGE: "cat:v2"}, specs.pipeline_spec("dog"))),
    "a replacement": Story(PipelineRollout, (specs.TO_REDUCE,)),
    "a pause": Story(PipelineRollout, ({DESIRED_PHASE: "Paused"}, {DESIRED_PHASE: "Running"})),
    "an ISB's direct change": Story(IsbRollout, ({"jetstream.priority": 1},)),
    "an ISB's upgrade": Story(IsbRollout, ({VERSION: "2.10.11"},)),
    "an ISB's replacement": Story(IsbRollout, ({specs.REPLICAS: 5},)),
}


def test_a_good_change_is_progressing_and_then_healthy(plane: ControlPlane) -> None:
    def check(ns: Namespace, story: Story) -> None:
        pipeline, isb, changed = deploy(ns), IsbRollout(ns), story.changed(ns)
        for commit in story.commits:
            with Journal(ns, *RECORDED) as journal:
                changed.update(commit)
                for rollout in (isb, pipeline):
                    rollout.wait_settled()

            # Once Paused, Numaflow reports its vertices as progressing while they scale down.
            if commit.get(DESIRED_PHASE) != "Paused":
                assert_shown(journal, changed, "Progressing", "Healthy")
            assert_first_healthy_is_true(journal, changed)
            both = [*journal.states(ISB_ROLLOUT), *journal.states(PIPELINE_ROLLOUT)]
            assert set(map(argocd_health, both)) == {"Progressing", "Healthy"}
            assert_specs_are_the_users(journal, edits=1)

    in_namespaces(plane, STORIES, check)


@dataclass(frozen=True)
class Mistake:
    changed: type[Rollout]
    edits: Edits
    hint: str


MISTAKES = {
    "an edge to nowhere": Mistake(PipelineRollout, {"edges": [{"from": "in", "to": "x1"}]}, "x1"),
    "a wrong type": Mistake(PipelineRollout, {RPU: "many"}, "generator.rpu"),
    "an ISB's wrong type": Mistake(IsbRollout, {specs.REPLICAS: "three"}, "jetstream.replicas"),
}


def test_a_bad_spec_is_degraded_until_it_is_reverted(plane: ControlPlane) -> None:
    def check(ns: Namespace, mistake: Mistake) -> None:
        deploy(ns)
        rollout = mistake.changed(ns)
        with Journal(ns, *RECORDED) as journal:
            rollout.update(mistake.edits)
            assert mistake.hint in rollout.wait_phase("Failed")["message"]
            rollout.update(rollout.default_spec)
            rollout.wait_settled()

        assert_shown(journal, rollout, "Progressing", "Degraded", "Progressing", "Healthy")
        assert not journal.pauses()
        assert_specs_are_the_users(journal, edits=2)

    in_namespaces(plane, MISTAKES, check)


def test_a_pipeline_that_crashes_is_degraded_in_its_own_words(isb: IsbRollout) -> None:
    with Journal(isb.ns, PIPELINE_ROLLOUT) as journal:
        pipeline = PipelineRollout.create(isb.ns, edits={IMAGE: "cat:crash"})
        pipeline.wait_condition("ChildResourcesHealthy", "False", "PipelineFailed")

    assert_shown(journal, pipeline, "Progressing", "Degraded")
    assert "Crash" in condition(pipeline.get(), "ChildResourcesHealthy")["message"]


def press_pause(pipeline: PipelineRollout, phase: str = "Paused", **fields: object) -> Object:
    pipeline.configure(pipeline={"spec": edit({}, {DESIRED_PHASE: phase})}, **fields)
    child = pipeline.wait_settled()
    pipeline.ns.wait_for(pipeline.kind, pipeline.name, lambda it: argocd_health(it) == "Healthy")
    return child


def test_each_button_has_its_effect(plane: ControlPlane, simulator: Simulator) -> None:
    def replicas_after_unpause(ns: Namespace, *, fast: bool) -> object:
        pipeline = deploy(ns)
        ns.patch(VERTEX, "hello-0-cat", {"spec": {"replicas": 4}})  # As the autoscaler would.
        assert has_phase(press_pause(pipeline), "Paused")
        strategy = {"pauseResume": {"fastResume": fast}}
        assert has_phase(press_pause(pipeline, "Running", strategy=strategy), "Running")
        return dig(ns.get(VERTEX, "hello-0-cat"), "spec", "replicas")

    def unpause_gradually(ns: Namespace) -> None:
        assert replicas_after_unpause(ns, fast=False) == 1

    def unpause_fast(ns: Namespace) -> None:
        assert replicas_after_unpause(ns, fast=True) == 4

    def allow_and_disallow_data_loss(ns: Namespace) -> None:
        pipeline = deploy(ns, edits={specs.GRACE: 600})
        assert not offers_data_loss(pipeline.get())
        for consent, middle in ((None, "dog"), ("false", "fox")):
            pipeline.annotate(ALLOW_DATA_LOSS, consent)
            stall(simulator, pipeline)
            pipeline.update(specs.pipeline_spec(middle))
            pipeline.wait_child_phase("Pausing")
            assert offers_data_loss(pipeline.get())
            assert not pipeline.child_value(f"vertices[{middle}]")

            pipeline.annotate(ALLOW_DATA_LOSS)

            assert read(pipeline.wait_settled()["spec"], f"vertices[{middle}]")
            assert not offers_data_loss(pipeline.get())

    buttons: dict[str, Callable[[Namespace], None]] = {
        press.__name__: press
        for press in (unpause_gradually, unpause_fast, allow_and_disallow_data_loss)
    }
    in_namespaces(plane, buttons, lambda ns, press: press(ns))
