"""Objects as Numaplane leaves them, by its source at commit 75c9dd5. Numaplane itself does not run.

A child has none of Trimtab's annotations, and a status none of Trimtab's fields.
"""

from copy import deepcopy
from datetime import datetime, timezone

from tests.cluster.kinds import DISRUPTION_BUDGET
from tests.cluster.objects import Object, dig, has_phase
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PARENT, PREFIX, IsbRollout, PipelineRollout, Rollout, name_of
from tests.e2e.harness.specs import DESIRED_PHASE, ISB_NAME, Edits, edit

_MANAGER = "manager"  # The name of Numaplane's program.
_SUFFIX = 3
ISB_CHILD, PIPELINE_CHILD = f"default-{_SUFFIX}", f"hello-{_SUFFIX}"


def leave_settled(
    ns: Namespace, edits: Edits, metadata: Object
) -> tuple[IsbRollout, PipelineRollout]:
    """Both kinds, running in the simulator. `edits` and `metadata` are the pipeline's."""
    isb = IsbRollout.create(ns)
    child = _create_child(isb, {}, {})
    selector = {
        "app.kubernetes.io/component": "isbsvc",
        "numaflow.numaproj.io/isbsvc-name": ISB_CHILD,
    }
    budget = {
        "metadata": {"name": ISB_CHILD, "ownerReferences": [_controller(child)]},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": selector}},
    }
    ns.create(DISRUPTION_BUDGET, budget, manager=_MANAGER)
    isb.wait_child(lambda it: has_phase(it, "Running"), "running")

    pipeline = PipelineRollout.create(ns, edits=edits, metadata=metadata)
    labels = {f"{PREFIX}isbsvc-name": isb.name, f"{PREFIX}isbsvc-child-name": ISB_CHILD}
    _create_child(pipeline, labels, {f"{PREFIX}requires-drain": "true"})
    pipeline.wait_child_phase("Running")
    report(isb)
    report(pipeline)
    return isb, pipeline


def set_phase(pipeline: PipelineRollout, phase: str) -> None:
    """Ask the child to pause or to run."""
    patch = {"spec": edit({}, {DESIRED_PHASE: phase})}
    pipeline.ns.patch(pipeline.child_kind, PIPELINE_CHILD, patch, manager=_MANAGER)


def write_paused(rollout: Rollout) -> None:
    """Give the child its rollout's spec, as pause-and-drain does once the pipelines are Paused."""
    pause = {DESIRED_PHASE: "Paused"} if isinstance(rollout, PipelineRollout) else {}
    spec, name = edit(_child_spec(rollout), pause), name_of(rollout.child())
    rollout.ns.edit(rollout.child_kind, name, lambda it: it.update(spec=spec), manager=_MANAGER)


def report(rollout: Rollout, phase: str = "Deployed", *, upgrading: bool = False) -> None:
    """Write the rollout's status."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    generation = rollout.get()["metadata"]["generation"]
    child_phase = dig(rollout.child(), "status", "phase")
    conditions = {
        "ChildResourceDeployed": ("True", "Successful"),
        "ChildResourcesHealthy": ("True", "Successful"),
    }
    status: Object = {"phase": phase, "observedGeneration": generation, "nameCount": _SUFFIX + 1}
    if isinstance(rollout, IsbRollout):
        conditions["PausingPipelines"] = ("True", "Pause") if upgrading else ("False", "NoPause")
        status["pauseRequestStatus"] = {"lastPauseBeginTime": now} if upgrading else {}
    elif child_phase == "Running":
        conditions["PipelinePausingOrPaused"] = ("False", "Unpaused")
    else:
        conditions["PipelinePausingOrPaused"] = ("True", f"Pipeline{child_phase}")
        conditions["ChildResourcesHealthy"] = ("Unknown", "PipelineUnknown")
        status["pauseStatus"] = {"lastPauseBeginTime": now}
    status["upgradeInProgress"] = "PipelinePauseAndDrain" if upgrading else None
    status["progressiveStatus"] = {}
    status["conditions"] = [
        {"type": type_, "status": value, "reason": reason, "message": reason}
        | {"observedGeneration": generation, "lastTransitionTime": now}
        for type_, (value, reason) in conditions.items()
    ]
    rollout.ns.patch_status(rollout.kind, rollout.name, status)


def _child_spec(rollout: Rollout) -> Object:
    spec = deepcopy(rollout.get()["spec"][rollout.key]["spec"])
    return edit(spec, {ISB_NAME: ISB_CHILD} if isinstance(rollout, PipelineRollout) else {})


def _create_child(rollout: Rollout, labels: Object, annotations: Object) -> Object:
    finalizers = {"metadata": {"finalizers": [f"{PREFIX}numaplane-controller"]}}
    parent = rollout.ns.patch(rollout.kind, rollout.name, finalizers, manager=_MANAGER)
    declared = parent["spec"][rollout.key].get("metadata", {})
    family = {PARENT: rollout.name, f"{PREFIX}upgrade-state": "promoted"}
    metadata = {
        "name": f"{rollout.name}-{_SUFFIX}",
        "labels": declared.get("labels", {}) | family | labels,
        "annotations": declared.get("annotations", {}) | annotations,
        "ownerReferences": [_controller(parent)],
    }
    child = {"metadata": metadata, "spec": _child_spec(rollout)}
    return rollout.ns.create(rollout.child_kind, child, manager=_MANAGER)


def _controller(owner: Object) -> Object:
    return {
        **{key: owner[key] for key in ("apiVersion", "kind")},
        **{key: owner["metadata"][key] for key in ("name", "uid")},
        "controller": True,
        "blockOwnerDeletion": True,
    }
