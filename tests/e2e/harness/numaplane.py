"""Objects as Numaplane leaves them, by its source at commit 75c9dd5. Numaplane itself does not run.

A child has none of Trimtab's annotations, and a status none of Trimtab's fields.
"""

import json
from copy import deepcopy
from datetime import datetime, timezone

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import CONFIG_MAP, DISRUPTION_BUDGET
from tests.cluster.objects import Object, dig, has_phase, load_objects
from tests.cluster.paths import numaplane_file
from tests.e2e.harness.manifests import reference_to
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import (
    PARENT,
    PREFIX,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    name_of,
)
from tests.e2e.harness.specs import DESIRED_PHASE, ISB_NAME, Edits, edit
from tests.e2e.harness.trials import RESULT, SCALE, STATE, SUCCEEDED, report_key

_MANAGER = "manager"  # The name of Numaplane's program.
_SUFFIX = 3
ISB_CHILD, PIPELINE_CHILD = f"default-{_SUFFIX}", f"hello-{_SUFFIX}"
PROMOTED, TRIAL = _SUFFIX, _SUFFIX + 1  # For `Rollout.nth`.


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
        "metadata": {"name": ISB_CHILD, "ownerReferences": [reference_to(child, controls=True)]},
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


def leave_mono_vertex_settled(ns: Namespace, edits: Edits) -> MonoVertexRollout:
    rollout = MonoVertexRollout.create(ns, edits=edits)
    _create_child(rollout, {}, {})
    rollout.wait_child_phase("Running")
    report(rollout)
    return rollout


def leave_on_trial(rollout: Rollout, *, failed: bool = False, isb: str = ISB_CHILD) -> None:
    """Try the rollout's spec beside its child, which has `SCALE` throughout unless it is an ISB."""
    old, new = rollout.nth(PROMOTED), rollout.nth(TRIAL)
    state = "in-progress" if isinstance(rollout, MonoVertexRollout) else "trial"  # Older, newer.
    labels, annotations = {STATE: state} | ({RESULT: "failed"} if failed else {}), {}
    result = "Failure" if failed else "Unknown"
    trial: Object = {"name": new, "assessmentResult": result, "initializationComplete": True}
    trial |= {"basicAssessmentStartTime": _now(), "basicAssessmentResult": result}
    promoted: Object = {"name": old}
    progress = {report_key(rollout): trial, report_key(rollout, "promoted"): promoted}
    spec, workloads = _child_spec(rollout), [old]
    if isinstance(rollout, PipelineRollout):
        workloads = [each["name"] for each in spec["vertices"]]
        labels |= {f"{PREFIX}isbsvc-name": "default", f"{PREFIX}isbsvc-child-name": isb}
        annotations = {f"{PREFIX}requires-drain": "true"}
        spec[ISB_NAME] = trial[ISB_NAME] = isb
        trial["originalScaleMinMax"] = [
            {"vertexName": name, "scaleDefinition": SCALE} for name in workloads
        ]
        progress["historicalPodCount"] = dict.fromkeys(workloads, 3)
    elif isinstance(rollout, MonoVertexRollout):
        trial["originalScaleMinMax"] = json.dumps(SCALE)

    if not isinstance(rollout, IsbRollout):
        _pin(spec, 0 if failed else 2)
        if failed:
            promoted["scaleValuesRestoredToOriginal"] = True
        else:
            share = {"initial": 3, "scaleTo": 1, "originalScaleMinMax": json.dumps(SCALE)}
            promoted["scaleValues"] = dict.fromkeys(workloads, share)
            rollout.ns.edit(
                rollout.child_kind, old, lambda it: _pin(it["spec"], 1), manager=_MANAGER
            )
    _create_child(rollout, labels, annotations, new, spec)

    generation = rollout.get()["metadata"]["generation"]
    verdict = [_condition(SUCCEEDED, "False", "Failed", generation)] if failed else []
    status = {
        "phase": "Pending",
        "observedGeneration": generation,
        "upgradeInProgress": "Progressive",
        "nameCount": TRIAL + 1,
        "progressiveStatus": progress,
        "conditions": rollout.status()["conditions"] + verdict,
    }
    rollout.ns.patch_status(rollout.kind, rollout.name, status)


def install_config(plane: ControlPlane) -> list[Object]:
    """Create the two ConfigMaps that Numaplane's install comes with."""
    files = (numaplane_file("config", f"{it}-config.yaml") for it in ("controller", "usde"))
    system = plane.api.within(SYSTEM_NAMESPACE)
    return [system.create(CONFIG_MAP, load_objects(file)[0]) for file in files]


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
    now = _now()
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
        conditions[f"{rollout.child_kind.name}PausingOrPaused"] = ("False", "Unpaused")
    else:
        conditions["PipelinePausingOrPaused"] = ("True", f"Pipeline{child_phase}")
        conditions["ChildResourcesHealthy"] = ("Unknown", "PipelineUnknown")
        status["pauseStatus"] = {"lastPauseBeginTime": now}
    status["upgradeInProgress"] = "PipelinePauseAndDrain" if upgrading else None
    status["progressiveStatus"] = {}
    status["conditions"] = [
        _condition(type_, *state, generation) for type_, state in conditions.items()
    ]
    rollout.ns.patch_status(rollout.kind, rollout.name, status)


def _now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _condition(type_: str, status: str, reason: str, generation: int) -> Object:
    when = {"observedGeneration": generation, "lastTransitionTime": _now()}
    return {"type": type_, "status": status, "reason": reason, "message": reason, **when}


def _pin(spec: Object, pods: int) -> None:
    for workload in spec.get("vertices", [spec]):
        workload["scale"] = {"min": pods, "max": pods, "disabled": False}


def _child_spec(rollout: Rollout) -> Object:
    spec = deepcopy(rollout.get()["spec"][rollout.key]["spec"])
    return edit(spec, {ISB_NAME: ISB_CHILD} if isinstance(rollout, PipelineRollout) else {})


def _create_child(
    rollout: Rollout,
    labels: Object,
    annotations: Object,
    name: str | None = None,
    spec: Object | None = None,
) -> Object:
    finalizers = {"metadata": {"finalizers": [f"{PREFIX}numaplane-controller"]}}
    parent = rollout.ns.patch(rollout.kind, rollout.name, finalizers, manager=_MANAGER)
    declared = parent["spec"][rollout.key].get("metadata", {})
    family = {PARENT: rollout.name, STATE: "promoted"}
    metadata = {
        "name": name or rollout.nth(PROMOTED),
        "labels": declared.get("labels", {}) | family | labels,
        "annotations": declared.get("annotations", {}) | annotations,
        "ownerReferences": [reference_to(parent, controls=True)],
    }
    child = {"metadata": metadata, "spec": spec or _child_spec(rollout)}
    return rollout.ns.create(rollout.child_kind, child, manager=_MANAGER)
