"""What ArgoCD shows of trials, MonoVertices and controllers, and what its buttons do to them."""

from collections.abc import Callable

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import MONO_VERTEX, PIPELINE
from tests.cluster.objects import dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.argocd import (
    argocd_child_health,
    argocd_health,
    assert_shown,
    offers_deletion,
    offers_force_promote,
    since_the_edit,
)
from tests.e2e.harness.controllers import (
    NEW_VERSION,
    OLD_VERSION,
    ControllerRollout,
    controllers_enabled,
)
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    WorkloadRollout,
)
from tests.e2e.harness.specs import DESIRED_PHASE, GRACE, SINK_IMAGE, VERSION, edit
from tests.e2e.harness.trials import (
    ENDLESS,
    MARKED_FOR_DELETION,
    QUICK,
    STRICT,
    deploy_progressive,
    fail_trial,
    for_both_kinds,
    force_promote,
    image_of,
    report,
    set_image,
    set_schedule,
    wait_failure,
    wait_promotion,
    wait_report,
    wait_trial,
    wait_unready_promotion,
)

pytestmark = pytest.mark.usefixtures("simulator")


def wait_shown(rollout: Rollout, health: str) -> None:
    __tracebackhide__ = True
    rollout.ns.wait_for(rollout.kind, rollout.name, lambda it: argocd_health(it) == health, health)


def ever_shown(journal: Journal, rollout: Rollout) -> set[str]:
    return set(map(argocd_health, journal.states(rollout.kind)))


def passes(rollout: WorkloadRollout) -> None:
    with Journal(rollout.ns, rollout.kind) as journal:
        set_image(rollout, "good:v2")
        wait_trial(rollout, rollout.nth(1))
        rollout.pause()
        rollout.wait_message("no longer paused")
        rollout.resume()
        set_schedule(rollout, QUICK)
        wait_promotion(rollout, rollout.nth(1))
        wait_shown(rollout, "Healthy")

    assert ever_shown(journal, rollout) == {"Progressing", "Healthy"}
    states = (step.after for step in since_the_edit(journal, rollout))
    healthy = (it for it in states if argocd_health(it) == "Healthy")
    assert {it["status"]["child"]["name"] for it in healthy} == {rollout.nth(1)}


def fails_and_is_reverted(rollout: WorkloadRollout) -> None:
    original = image_of(rollout, rollout.child())
    with Journal(rollout.ns, rollout.kind) as journal:
        fail_trial(rollout, rollout.nth(1))
        wait_shown(rollout, "Degraded")
        rollout.ns.wait_for(
            rollout.child_kind, rollout.nth(1), lambda it: argocd_child_health(it) == "Degraded"
        )
        set_image(rollout, original)
        wait_shown(rollout, "Healthy")

    assert ever_shown(journal, rollout) == {"Progressing", "Degraded", "Healthy"}


def fails_and_is_forced(rollout: WorkloadRollout) -> None:
    """The trial's pods never start, but Numaflow calls it healthy."""
    with Journal(rollout.ns, rollout.kind) as journal:
        failed = fail_trial(rollout, rollout.nth(1), "pending:v2")
        wait_shown(rollout, "Degraded")
        assert offers_force_promote(failed)
        assert not offers_force_promote(rollout.ns.get(rollout.child_kind, rollout.nth(0)))

        force_promote(rollout, rollout.nth(1))

        assert not offers_force_promote(wait_unready_promotion(rollout, rollout.nth(1)))
        wait_shown(rollout, "Progressing")

    assert "Unknown" not in ever_shown(journal, rollout)


@pytest.mark.usefixtures("operator")
def test_no_state_of_a_trial_is_unknown(plane: ControlPlane) -> None:
    for_both_kinds(plane, passes, fails_and_is_reverted, fails_and_is_forced)


@pytest.mark.settings(pipeline={"maxRecyclableDurationMinutes": 0})
@pytest.mark.usefixtures("operator")
def test_the_other_buttons_and_an_isbs_trial(plane: ControlPlane, simulator: Simulator) -> None:
    def replicas_after_unpause(ns: Namespace, *, fast: bool) -> object:
        mono = MonoVertexRollout.settled(ns)
        ns.patch(MONO_VERTEX, "mono-0", {"spec": {"replicas": 4}})  # As the autoscaler would.
        with Journal(ns, mono.kind) as journal:
            for phase in ("Paused", "Running"):
                mono.configure(
                    monoVertex={"spec": edit({}, {DESIRED_PHASE: phase})},
                    strategy={"pauseResume": {"fastResume": fast}},
                )
                mono.wait_settled()
                wait_shown(mono, "Healthy")
        assert ever_shown(journal, mono) == {"Progressing", "Healthy"}
        return dig(mono.child(), "spec", "replicas")

    def unpause_gradually(ns: Namespace) -> None:
        assert replicas_after_unpause(ns, fast=False) in (None, 1)

    def unpause_fast(ns: Namespace) -> None:
        assert replicas_after_unpause(ns, fast=True) == 4

    def a_mono_vertex_crashes(ns: Namespace) -> None:
        with Journal(ns, MonoVertexRollout.kind) as journal:
            mono = MonoVertexRollout.create(ns, edits={SINK_IMAGE: "sink:crash"})
            wait_shown(mono, "Degraded")
        assert_shown(journal, mono, "Progressing", "Degraded")

    def delete_a_kept_pipeline(ns: Namespace) -> None:
        pipeline = deploy_progressive(ns, PipelineRollout, edits={GRACE: 1})
        stall(simulator, pipeline)
        set_image(pipeline, "good:v2")
        pipeline.wait_condition("UndrainedPipelines")
        wait_shown(pipeline, "Healthy")
        assert [offers_deletion(it) for it in pipeline.children()] == [True, False]
        ns.patch(PIPELINE, "hello-0", {"metadata": {"annotations": {MARKED_FOR_DELETION: "true"}}})
        wait_promotion(pipeline, "hello-1")

    def force_an_isb_that_has_failed(ns: Namespace) -> None:
        isb = deploy_progressive(ns, IsbRollout)
        pipeline = deploy_progressive(ns, PipelineRollout, ENDLESS)
        with Journal(ns, isb.kind, pipeline.kind) as journal:
            set_image(pipeline, "pending:v2")
            isb.update({VERSION: "2.10.11"})
            pipeline.wait_status(lambda it: it["trial"]["child"]["isb"] == "default-1", "moving")
            set_schedule(pipeline, STRICT)
            assert offers_force_promote(wait_failure(isb, "default-1"))
            wait_shown(isb, "Degraded")
            force_promote(isb, "default-1")
            wait_report(isb, "forcedSuccess", True)
            name = report(pipeline)["name"]
            failed = wait_failure(pipeline, name)
            assert offers_force_promote(failed), "its own new image takes a button of its own"
            force_promote(pipeline, name)
            pipeline.wait_status(lambda it: it["child"]["isb"] == "default-1", "moved")
            wait_shown(isb, "Healthy")
        assert "Unknown" not in ever_shown(journal, isb) | ever_shown(journal, pipeline)

    stories: tuple[Callable[[Namespace], None], ...] = (
        unpause_gradually,
        unpause_fast,
        a_mono_vertex_crashes,
        delete_a_kept_pipeline,
        force_an_isb_that_has_failed,
    )
    in_namespaces(plane, {it.__name__: it for it in stories}, lambda ns, story: story(ns))


def test_a_controller_is_degraded_by_a_bad_version_until_it_is_reverted(
    ns: Namespace, idle_operator: Operator
) -> None:
    with controllers_enabled(ns.plane):
        idle_operator.start()
        with Journal(ns, ControllerRollout.kind) as creation:
            controller = ControllerRollout.settled(ns)
        assert_shown(creation, controller, "Progressing", "Healthy")

        with Journal(ns, controller.kind) as journal:
            controller.update({"version": "9"})
            wait_shown(controller, "Degraded")
            controller.update({"version": NEW_VERSION})
            controller.wait_settled()
            controller.roll_deployment(stuck=True)
            wait_shown(controller, "Degraded")
            controller.update({"version": OLD_VERSION})
            controller.wait_settled()
            wait_shown(controller, "Healthy")
        assert ever_shown(journal, controller) == {"Progressing", "Degraded", "Healthy"}
        idle_operator.stop()
