"""How ArgoCD's built-in health checks and buttons read rollouts and their children."""

from itertools import dropwhile, groupby

from tests.cluster import kinds
from tests.cluster.objects import Object, condition, dig, has_condition, is_healthy, is_observed
from tests.e2e.harness.journal import Journal, Step
from tests.e2e.harness.rollouts import Rollout
from tests.e2e.harness.trials import RESULT, STATE, SUCCEEDED, label

_FAILURE = {
    kinds.PIPELINE_ROLLOUT.name: "PipelineFailed",
    kinds.ISB_ROLLOUT.name: "ISBSvcFailed",
    kinds.MONO_VERTEX_ROLLOUT.name: "MonoVertexFailed",
}


def argocd_health(rollout: Object) -> str:
    phase = dig(rollout, "status", "phase")
    health = condition(rollout, "ChildResourcesHealthy")
    trouble = health["reason"] if health.get("status") == "False" else None
    trial_failed = condition(rollout, SUCCEEDED).get("status") == "False"
    upgrading = dig(rollout, "status", "upgradeInProgress") or phase == "Pending"
    if not is_observed(rollout) or (upgrading and not trial_failed) or trouble == "Progressing":
        return "Progressing"
    # For a controller, any trouble is a failure.
    child_failed = trouble and trouble == _FAILURE.get(rollout["kind"], trouble)
    if phase == "Failed" or child_failed or trial_failed:
        return "Degraded"
    paused = (f"{noun}PausingOrPaused" for noun in ("Pipeline", "MonoVertex"))
    if any(has_condition(rollout, each) for each in paused) or is_healthy(rollout):
        return "Healthy"
    return "Unknown"


def argocd_child_health(child: Object) -> str:
    if not is_observed(child):
        return "Progressing"
    phase = dig(child, "status", "phase")
    statuses = {each["status"] for each in dig(child, "status", "conditions") or []}
    if "False" in statuses or phase == "Failed" or label(child, RESULT) == "failed":
        return "Degraded"
    return "Healthy" if phase in ("Running", "Pausing", "Paused") else "Progressing"


def offers_data_loss(rollout: Object) -> bool:
    """Whether the button "allow data loss" is shown."""
    return bool(dig(rollout, "status", "upgradeInProgress") == "PipelinePauseAndDrain")


def offers_force_promote(child: Object) -> bool:
    return label(child, STATE) in ("trial", "in-progress")


def offers_deletion(pipeline: Object) -> bool:
    return label(pipeline, STATE) in ("recyclable", "recyclable-expired")


def since_the_edit(journal: Journal, rollout: Rollout) -> list[Step]:
    """The rollout's steps, from its creation or the first change of its spec."""
    return [
        *dropwhile(
            lambda it: it.before.get("spec") == it.after["spec"], journal.steps(rollout.kind)
        )
    ]


def assert_shown(journal: Journal, rollout: Rollout, *expected: str) -> None:
    """ArgoCD showed just these, in this order."""
    __tracebackhide__ = True
    states = [step.after for step in since_the_edit(journal, rollout)]
    shown = tuple(health for health, _ in groupby(map(argocd_health, states)))
    assert shown == expected, "\n".join(
        f"{argocd_health(state)}: {dig(state, 'status', 'message')}" for state in states
    )
