"""How ArgoCD's built-in health check reads a rollout that is in no progressive upgrade."""

from tests.cluster.kinds import ISB_ROLLOUT, PIPELINE_ROLLOUT
from tests.cluster.objects import Object, condition, dig, has_condition, is_healthy, is_observed

_FAILURE = {PIPELINE_ROLLOUT.name: "PipelineFailed", ISB_ROLLOUT.name: "ISBSvcFailed"}


def argocd_health(rollout: Object) -> str:
    phase = dig(rollout, "status", "phase")
    health = condition(rollout, "ChildResourcesHealthy")
    trouble = health["reason"] if health.get("status") == "False" else None
    upgrading = dig(rollout, "status", "upgradeInProgress") or phase == "Pending"
    if not is_observed(rollout) or upgrading or trouble == "Progressing":
        return "Progressing"
    if phase == "Failed" or trouble == _FAILURE[rollout["kind"]]:
        return "Degraded"
    if has_condition(rollout, "PipelinePausingOrPaused") or is_healthy(rollout):
        return "Healthy"
    return "Unknown"


def offers_data_loss(rollout: Object) -> bool:
    """Whether the button "allow data loss" is shown."""
    return bool(dig(rollout, "status", "upgradeInProgress") == "PipelinePauseAndDrain")
