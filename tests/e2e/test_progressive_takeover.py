"""Taking over Numaplane's trials, and running its samples."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import load_objects
from tests.cluster.paths import numaplane_file
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness import numaplane
from tests.e2e.harness.analysis import ANALYSIS_RUN, end_run
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.numaplane import PROMOTED, TRIAL
from tests.e2e.harness.parallel import in_namespaces, side_by_side
from tests.e2e.harness.rollouts import (
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    WorkloadRollout,
)
from tests.e2e.harness.specs import ISB_NAME, VERSION
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    SCALED,
    WORKLOADS,
    assert_as_declared,
    bounds,
    image_of,
    progressive,
    set_image,
    set_schedule,
    states,
    wait_failure,
    wait_promotion,
    wait_report,
)


def leave_settled(ns: Namespace, rollout_type: type[WorkloadRollout]) -> WorkloadRollout:
    edits = SCALED[rollout_type]
    rollout: WorkloadRollout = (
        numaplane.leave_settled(ns, edits, {})[1]
        if rollout_type is PipelineRollout
        else numaplane.leave_mono_vertex_settled(ns, edits)
    )
    rollout.configure(strategy=progressive(ENDLESS))
    return rollout


@pytest.mark.parametrize("crds", ["full"])
def test_a_trial_goes_on_where_numaplane_left_it(
    plane: ControlPlane, simulator: Simulator, idle_operator: Operator, traffic: Traffic
) -> None:
    def prepare(
        ns: Namespace, case: tuple[type[WorkloadRollout], str]
    ) -> tuple[WorkloadRollout, str]:
        rollout_type, fate = case
        rollout = leave_settled(ns, rollout_type)
        set_image(rollout, "crash:v2" if fate == "failed" else "good:v2")
        numaplane.leave_on_trial(rollout, failed=fate == "failed")
        return rollout, fate

    def finish(case: tuple[WorkloadRollout, str]) -> None:
        rollout, fate = case
        old, new = rollout.nth(PROMOTED), rollout.nth(TRIAL)
        rollout.wait_status(lambda it: it["specHash"], "taken over")
        if fate == "failed":
            wait_failure(rollout, new)
        else:
            wait_report(rollout, "trialWindowStartTime")
        wait_until(lambda: states(rollout) == {old: "promoted", new: "trial"}, "today's labels")
        pods = [{(3, 5)}, {(0, 0)}] if fate == "failed" else [{(1, 1)}, {(2, 2)}]
        assert list(map(bounds, rollout.children())) == pods
        assert not rollout.events("DriftHealed")

        if fate == "passes":
            set_schedule(rollout, QUICK)
        else:
            set_image(rollout, image_of(rollout, rollout.ns.get(rollout.child_kind, old)))
        assert_as_declared(rollout, rollout.wait_settled(new if fate == "passes" else old))
        assert_nothing_lost(simulator, rollout.ns)

    fates = ("passes", "is reverted", "failed")
    cases = {f"{noun} {it}": (kind, it) for noun, kind in WORKLOADS.items() for it in fates}
    rollouts = in_namespaces(plane, cases, prepare)
    idle_operator.start()
    traffic.settle()
    side_by_side(rollouts, finish)


def test_the_trial_of_an_isb_goes_on_too(
    ns: Namespace, simulator: Simulator, idle_operator: Operator
) -> None:
    pipeline, isb = leave_settled(ns, PipelineRollout), IsbRollout(ns)
    isb.configure(strategy=progressive())
    isb.update({VERSION: "2.10.11"})
    numaplane.leave_on_trial(isb)
    ns.wait_phase(isb.child_kind, isb.nth(TRIAL), "Running")
    numaplane.leave_on_trial(pipeline, isb=isb.nth(TRIAL))

    idle_operator.start()
    wait_report(pipeline, "trialWindowStartTime")
    isb.wait_message("PipelineRollout hello to move")
    set_schedule(pipeline, QUICK)

    assert wait_promotion(pipeline, pipeline.nth(TRIAL))["spec"][ISB_NAME] == isb.nth(TRIAL)
    wait_promotion(isb, isb.nth(TRIAL))
    assert_nothing_lost(simulator, ns)


@pytest.mark.parametrize("crds", ["full"])
def test_numaplanes_samples_apply_unchanged(
    plane: ControlPlane, simulator: Simulator, idle_operator: Operator
) -> None:
    files = [
        numaplane_file("samples", f"{it}rollout.yaml")
        for it in ("isbservice", "pipeline", "monovertex")
    ]
    ns = Namespace(plane, load_objects(files[0])[0]["metadata"]["namespace"])
    numaplane.install_config(plane)
    idle_operator.start()
    for file in files:
        ns.kubectl("apply", "--filename", file)
    IsbRollout(ns, "my-isbsvc").wait_settled()

    def upgrade(rollout: WorkloadRollout) -> None:
        rollout.wait_settled(rollout.nth(0))
        set_schedule(rollout, QUICK)  # Theirs takes over a minute.
        set_image(rollout, "good:v2")
        new = rollout.nth(1)
        run = f"{rollout.child_kind.name.lower()}-{new}"
        arguments = ns.wait_for(ANALYSIS_RUN, run, what="created")["spec"]["args"]
        assert {new, ns.name} <= {each["value"] for each in arguments}
        end_run(ns, run, "Successful")

        child = wait_promotion(rollout, new)
        assert child["metadata"]["annotations"]["my-templated-annotation"] == f"{ns.name}-{new}"
        warnings = [each["message"] for each in rollout.events() if each["type"] == "Warning"]
        assert not [each for each in warnings if "loopbackSeconds" not in each], "but for its typo"

    rollouts = PipelineRollout(ns, "my-pipeline"), MonoVertexRollout(ns, "my-monovertex")
    side_by_side({each.name: each for each in rollouts}, upgrade)
    assert_nothing_lost(simulator, ns)
