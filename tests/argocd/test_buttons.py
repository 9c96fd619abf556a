"""The buttons, pressed through ArgoCD's server as its web page does. Self-heal is on."""

import pytest

from tests.argocd.application import Application
from tests.argocd.installation import ArgoCd
from tests.argocd.objects import isb
from tests.cluster.objects import dig, has_phase
from tests.cluster.programs import Simulator
from tests.e2e.harness.cli import manifest
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    PREFIX,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    WorkloadRollout,
    desired_phase,
)
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    GRACE,
    IMAGE,
    SINK_IMAGE,
    VERSION,
    Edits,
    pipeline_spec,
    read,
)
from tests.e2e.harness.trials import (
    ENDLESS,
    WORKLOADS,
    progressive,
    wait_promotion,
    wait_trial,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")

RESUME_STRATEGIES = "numaflow.numaproj.io/allowed-resume-strategies"

# A risky change for each kind: where it is, and the new value.
CHANGES: dict[type[Rollout], tuple[str, str]] = {
    PipelineRollout: (IMAGE, "cat:v2"),
    MonoVertexRollout: (SINK_IMAGE, "sink:v2"),
    IsbRollout: (VERSION, "2.10.11"),
}
KINDS = {it.kind.name: it for it in CHANGES}


def commit(
    app: Application, kind: type[Rollout], edits: Edits | None = None, **fields: object
) -> None:
    """Commit a rollout of this kind, and an ISB if it needs one."""
    app.commit(manifest(kind, None, edits, **fields), *([isb()] if kind is PipelineRollout else []))


def assert_no_self_heal(app: Application, commits: int) -> None:
    assert app.refresh()["sync"]["status"] == "Synced"
    assert len(app.syncs()) == commits


@pytest.mark.parametrize("scripts", ["shipped", "ours"])
def test_pause_and_unpause(argocd: ArgoCd) -> None:
    def check(ns: Namespace, kind: type[WorkloadRollout]) -> None:
        app, rollout, declared = Application(argocd, ns), kind(ns), manifest(kind)
        declared["spec"][kind.key]["metadata"] = {"annotations": {RESUME_STRATEGIES: "slow, fast"}}
        app.commit(isb(), declared)
        app.wait_done()
        for button, is_fast in (("unpause-gradual", False), ("unpause-fast", True)):
            app.press(kind.kind, rollout.name, "pause")
            assert has_phase(rollout.wait_settled(), "Paused")
            app.wait_health(rollout.name, "Healthy")
            app.press(kind.kind, rollout.name, button)
            assert has_phase(rollout.wait_settled(), "Running")
            assert dig(rollout.get(), "spec", "strategy", "pauseResume", "fastResume") is is_fast
        assert_no_self_heal(app, commits=1)

    in_namespaces(argocd.plane, WORKLOADS, check)


def test_a_pause_outlasts_a_commit_unless_git_sets_the_phase(app: Application) -> None:
    hello = PipelineRollout(app.ns)
    commit(app, PipelineRollout)
    app.wait_done()
    app.press(hello.kind, hello.name, "pause")
    commit(app, PipelineRollout, {IMAGE: "cat:v2"})
    app.wait_done()
    assert has_phase(hello.wait_settled(), "Paused")

    commit(app, PipelineRollout, {DESIRED_PHASE: "Running"})
    app.wait_done()
    app.press(hello.kind, hello.name, "pause")
    app.ns.wait_for(
        hello.kind, hello.name, lambda it: desired_phase(it["spec"]["pipeline"]) == "Running"
    )
    assert has_phase(hello.wait_settled(), "Running")


def test_data_loss_is_allowed_for_one_change(app: Application, simulator: Simulator) -> None:
    hello = PipelineRollout(app.ns)
    commit(app, PipelineRollout, {GRACE: 1})
    app.wait_done()
    assert app.offered(hello.kind, hello.name) == {"pause"}

    for middle, needs_disallowing in (("dog", False), ("fox", True)):
        stall(simulator, hello)
        commit(app, PipelineRollout, pipeline_spec(middle) | {GRACE: 1})
        app.wait_sync("Succeeded")
        hello.wait_condition("UpgradeBlocked")
        app.wait("Progressing")
        if needs_disallowing:
            app.press(hello.kind, hello.name, "disallow-data-loss")
            hello.wait_status(lambda it: not it.get("consent"), "aware")
        app.press(hello.kind, hello.name, "allow-data-loss")
        app.wait_done()
        assert hello.child_value(f"vertices[{middle}]")
    assert_no_self_heal(app, commits=3)


@pytest.mark.parametrize("scripts", ["ours"])
def test_approve_abort_retry_and_restart(argocd: ArgoCd) -> None:
    def check(ns: Namespace, kind: type[Rollout]) -> None:
        app, rollout, (path, new) = Application(argocd, ns), kind(ns), CHANGES[kind]
        strategy = {"approveFrom": "direct"}

        def press(button: str, health: str, saying: str = "") -> None:
            app.press(kind.kind, rollout.name, button)
            app.wait_health(rollout.name, health, saying)

        commit(app, kind, strategy=strategy)
        app.wait_done()
        assert app.offered(kind.kind, rollout.name) - {"pause"} == {"restart"}
        commit(app, kind, {path: new}, strategy=strategy)
        app.wait("Suspended")

        press("approve", "Healthy")
        assert rollout.child_value(path) == new
        press("abort", "Degraded", "RolledBack: ")
        rollout.wait_child_value(path, read(kind.default_spec, path))
        rollout.wait_phase("Failed")
        press("retry", "Suspended", "AwaitingApproval: ")
        press("approve", "Healthy")
        assert rollout.child_value(path) == new

        app.press(kind.kind, rollout.name, "restart")
        when = rollout.get()["metadata"]["annotations"][f"{PREFIX}restart"]
        rollout.wait_child(lambda it: when in str(it["spec"]), f"restarted at {when}")
        rollout.wait_settled()
        assert_no_self_heal(app, commits=2)

    in_namespaces(argocd.plane, KINDS, check)


@pytest.mark.parametrize("scripts", ["ours"])
def test_force_promote(argocd: ArgoCd) -> None:
    def check(ns: Namespace, kind: type[Rollout]) -> None:
        app, rollout, (path, new) = Application(argocd, ns), kind(ns), CHANGES[kind]
        commit(app, kind, strategy=progressive(ENDLESS))
        app.wait_done()
        commit(app, kind, {path: new}, strategy=progressive(ENDLESS))
        wait_trial(rollout, rollout.nth(1))
        app.wait("Progressing")
        assert "force-promote" not in app.offered(kind.child_kind, rollout.nth(0))

        app.press(kind.child_kind, rollout.nth(1), "force-promote")

        wait_promotion(rollout, rollout.nth(1))
        app.wait_done()
        assert_no_self_heal(app, commits=2)

    in_namespaces(argocd.plane, KINDS, check)
