"""Judging a trial by an AnalysisRun."""

from functools import partial

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object
from tests.e2e.harness.analysis import ANALYSIS_RUN, analysis_crds, create_template, end_run, metric
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import MonoVertexRollout, PipelineRollout, WorkloadRollout
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    QUICK,
    SUCCEEDED,
    deploy_progressive,
    for_both_kinds,
    label,
    report,
    set_image,
    set_schedule,
    states,
    wait_failure,
    wait_promotion,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def try_with(rollout: WorkloadRollout, *templates: Object, **more: object) -> str:
    """Make a change that these templates are to judge. Return the name that the run will have."""
    rollout.configure(strategy={"analysis": {"templates": templates, **more}})
    set_schedule(rollout, QUICK)
    set_image(rollout, "good:v2")
    return f"{rollout.child_kind.name.lower()}-{rollout.nth(1)}"


def test_the_run_decides(plane: ControlPlane, traffic: Traffic) -> None:
    def check(rollout: WorkloadRollout, phase: str) -> None:
        ns, new = rollout.ns, rollout.nth(1)
        name = try_with(rollout, create_template(ns))
        end_run(ns, name, "Running")
        rollout.wait_message(f"Waiting for AnalysisRun {name}")
        run = ns.get(ANALYSIS_RUN, name)
        (owner,) = run["metadata"]["ownerReferences"]
        assert (owner["name"], owner["controller"]) == (new, True)
        assert label(run, "app.kubernetes.io/part-of") == "numaplane"
        assert report(rollout)["basicAssessmentResult"] == "Success"
        assert states(rollout)[new] == "trial"

        end_run(ns, name, phase)
        if phase == "Successful":
            wait_promotion(rollout, new)
        else:
            wait_failure(rollout, new)
            assert f"{name} ended as Failed" in rollout.wait_condition(SUCCEEDED, "False")
        analysis = report(rollout)["analysis"]
        assert (analysis["analysisRunName"], analysis["phase"]) == (name, phase)
        assert analysis["startTime"] <= analysis["endTime"]

    for_both_kinds(plane, *(partial(check, phase=each) for each in ("Successful", "Failed")))
    traffic.settle()
    traffic.assert_silent()


def test_templates_are_merged_and_their_arguments_filled(ns: Namespace) -> None:
    def arguments(*names: str, **values: str) -> list[Object]:
        given = [{"name": name, "value": value} for name, value in values.items()]
        return [{"name": name} for name in names] + given

    built_in = ("upgrading-pipeline-name", "promoted-pipeline-name", "pipeline-namespace")
    shared = create_template(
        ns.plane.api, "shared", args=arguments(*built_in), dryRun=[{"metricName": "shared"}]
    )
    inner = create_template(ns, "inner", args=arguments("limit", interval="5s"))
    outer = create_template(
        ns,
        "outer",
        metrics=[metric("outer", "first"), metric("outer", "second")],
        args=arguments("interval", limit="1"),
        measurementRetention=[{"metricName": "outer", "limit": 3}],
        templates=[inner],
    )
    pipeline = deploy_progressive(ns, PipelineRollout)
    name = try_with(pipeline, outer, shared, args=arguments(limit="9", undeclared="x"))

    spec = ns.wait_for(ANALYSIS_RUN, name, what="created")["spec"]
    assert spec["metrics"] == [metric("outer", "first"), metric("inner"), metric("shared")]
    assert {each["name"]: each["value"] for each in spec["args"]} == {
        "interval": "5s",
        "limit": "9",
        **dict(zip(built_in, ("hello-1", "hello-0", ns.name), strict=True)),
    }
    assert spec["dryRun"] == [{"metricName": "shared"}]
    assert spec["measurementRetention"] == [{"metricName": "outer", "limit": 3}]


def test_templates_that_cannot_be_merged_start_no_trial(plane: ControlPlane) -> None:
    def argument(value: str | None) -> Object:
        return {"args": [{"name": "limit", "value": value}]}

    mistakes: dict[str, tuple[str, dict[str, Object]]] = {
        "missing": ("no AnalysisTemplate gone", {"one": {"templates": [{"templateName": "gone"}]}}),
        "metric twice": ("metrics one", {"one": {}, "two": {"metrics": [metric("one")]}}),
        "two values": ("argument limit", {"one": argument("1"), "two": argument("2")}),
        "no value": ("argument limit has no value", {"one": argument(None)}),
    }

    def check(ns: Namespace, mistake: tuple[str, dict[str, Object]]) -> None:
        cause, specs = mistake
        rollout = deploy_progressive(ns, MonoVertexRollout)
        before = rollout.child()
        try_with(rollout, *(create_template(ns, name, **spec) for name, spec in specs.items()))
        assert cause in rollout.wait_phase("Failed")["message"]
        assert rollout.child()["spec"] == before["spec"]

        end_run(ns, try_with(rollout, create_template(ns)), "Successful")
        wait_promotion(rollout, "mono-1")

    in_namespaces(plane, mistakes, check)


def test_a_run_that_measured_a_pause_does_not_count(ns: Namespace) -> None:
    rollout = deploy_progressive(ns, MonoVertexRollout)
    name = try_with(rollout, create_template(ns))
    first = ns.wait_for(ANALYSIS_RUN, name, what="created")["metadata"]["uid"]
    rollout.pause()
    rollout.wait_message("no longer paused or stopped")
    end_run(ns, name, "Failed")

    rollout.resume()
    ns.wait_for(ANALYSIS_RUN, name, lambda it: it["metadata"]["uid"] != first, "made anew")
    end_run(ns, name, "Successful")
    wait_promotion(rollout, "mono-1")


@pytest.mark.settings(featureFlagDisableAnalysisRunsForPipeline=True)
def test_it_can_be_switched_off_for_pipelines(ns: Namespace, traffic: Traffic) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout)
    try_with(pipeline, create_template(ns))
    wait_promotion(pipeline, "hello-1")
    assert not [each for each in traffic.requests() if "argoproj.io" in each.uri]


@pytest.mark.private_plane
def test_without_argo_only_a_rollout_that_asks_for_it_fails(ns: Namespace) -> None:
    asking, other = (deploy_progressive(ns, MonoVertexRollout, name=it) for it in ("mono", "other"))
    name = try_with(asking, {"templateName": "checks"})
    set_image(other, "good:v2")
    assert "needs Argo Rollouts" in asking.wait_phase("Failed")["message"]
    assert states(asking) == {"mono-0": "promoted"}
    wait_promotion(other, "other-1")

    ns.plane.install_crds(analysis_crds())
    create_template(ns)
    asking.annotate("example.test/poke")  # Spares the test the wait for the next try.
    end_run(ns, name, "Successful")
    wait_promotion(asking, "mono-1")
