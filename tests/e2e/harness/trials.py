"""Rollouts under the strategy `progressive`, and the trials of their changes.

In the simulator an image with "crash" in its name crash-loops, and one with "pending" looks healthy
but has no pod ready.
"""

from collections.abc import Callable
from typing import Any

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object, dig, has_condition
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    PREFIX,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    RolloutT,
    WorkloadRollout,
    name_of,
)
from tests.e2e.harness.specs import IMAGE, SINK_IMAGE, Edits, read

STATE = f"{PREFIX}upgrade-state"
STATE_REASON = f"{PREFIX}upgrade-state-reason"
RESULT = f"{PREFIX}progressive-result-state"
FORCE_PROMOTE = f"{PREFIX}force-promote"
TEMPORARY_SCALE = f"{PREFIX}temporary-scale"
MARKED_FOR_DELETION = f"{PREFIX}marked-for-deletion"
SUCCEEDED = "ProgressiveUpgradeSucceeded"

# Assessment schedules. A rollout may change from one to another in the midst of a trial.
QUICK = "0,600,1,1"  # Promotes what is healthy for a second, and fails nothing.
STRICT = "0,1,1,1"  # Fails what is unhealthy. On a busy machine it may fail anything.
ENDLESS = "0,3600,3000,1"  # Comes to no verdict.

# Enough for both children to have pods, and not the same number: the promoted one keeps one.
SCALE = {"min": 3, "max": 5}
SCALED: dict[type[Rollout], Edits] = {
    PipelineRollout: {f"vertices[{name}].scale": SCALE for name in ("in", "cat", "out")},
    MonoVertexRollout: {"scale": SCALE},
}
WORKLOADS: dict[str, type[WorkloadRollout]] = {
    "Pipeline": PipelineRollout,
    "MonoVertex": MonoVertexRollout,
}
_NOUNS = {PipelineRollout: "Pipeline", MonoVertexRollout: "MonoVertex", IsbRollout: "ISBService"}


def progressive(schedule: str = QUICK, **more: object) -> Object:
    """A rollout's `strategy`."""
    own = {"upgradeStrategy": "progressive", "progressive": {"assessmentSchedule": schedule}}
    return own | more


def deploy_progressive(
    ns: Namespace, rollout_type: type[RolloutT], schedule: str = QUICK, **how: Any
) -> RolloutT:
    """A settled rollout with `SCALE`, and an ISB if it lacks one. `how` is as in `create`."""
    __tracebackhide__ = True
    if rollout_type is PipelineRollout and not ns.find(IsbRollout.kind, IsbRollout.default_name):
        IsbRollout.settled(ns)
    how["edits"] = {**SCALED.get(rollout_type, {}), **how.get("edits", {})}
    how["strategy"] = progressive(schedule, **how.get("strategy", {}))
    return rollout_type.settled(ns, **how)


def image_path(rollout: Rollout) -> str:
    return SINK_IMAGE if isinstance(rollout, MonoVertexRollout) else IMAGE


def image_of(rollout: Rollout, child: Object) -> str:
    return str(read(child["spec"], image_path(rollout)))


def set_image(rollout: Rollout, image: str) -> None:
    """Make a change that calls for a trial."""
    rollout.update({image_path(rollout): image})


def set_schedule(rollout: Rollout, schedule: str) -> None:
    rollout.configure(strategy={"progressive": {"assessmentSchedule": schedule}})


def force_promote(rollout: Rollout, trial: str) -> None:
    """Label the trial, as ArgoCD's action does."""
    rollout.ns.patch(rollout.child_kind, trial, {"metadata": {"labels": {FORCE_PROMOTE: "true"}}})


def label(obj: Object, key: str) -> str | None:
    value: str | None = dig(obj, "metadata", "labels", key)
    return value


def states(rollout: Rollout) -> dict[str, str | None]:
    """The `upgrade-state` of each child."""
    return {name_of(child): label(child, STATE) for child in rollout.children()}


def report_key(rollout: Rollout, role: str = "upgrading") -> str:
    """Where `progressiveStatus` speaks of the "upgrading" child, or the "promoted" one."""
    return f"{role}{_NOUNS[type(rollout)]}Status"


def report(rollout: Rollout, role: str = "upgrading") -> Object:
    return dict(dig(rollout.status(), "progressiveStatus", report_key(rollout, role)) or {})


def wait_report(rollout: Rollout, field: str, value: object = None) -> Object:
    """The report on the trial, once it has this field, and with this value if one is given."""
    __tracebackhide__ = True
    key = report_key(rollout)

    def holds(status: Object) -> bool:
        return value in (status["progressiveStatus"][key][field], None)

    return dict(rollout.wait_status(holds, f"reporting {field}={value}")["progressiveStatus"][key])


def wait_trial(rollout: Rollout, name: str) -> Object:
    """The trial child, once it is set up. For a trial that lasts, as under `ENDLESS`."""
    __tracebackhide__ = True
    wait_report(rollout, "name", name)
    wait_report(rollout, "initializationComplete", True)
    return rollout.ns.get(rollout.child_kind, name)


def wait_promotion(rollout: Rollout, name: str) -> Object:
    """The child of this name, once it has been promoted and the others are gone."""
    __tracebackhide__ = True
    child = rollout.wait_settled(name)
    assert label(child, STATE) == "promoted"
    assert has_condition(rollout.get(), SUCCEEDED)
    return child


def wait_unready_promotion(rollout: Rollout, name: str) -> Object:
    """Likewise for a child whose pods never start, which is deployed and not healthy."""
    __tracebackhide__ = True
    # An old Pipeline runs on beside such a one.
    others = ["recyclable"] if isinstance(rollout, PipelineRollout) else []
    wait_until(
        lambda: (now := states(rollout)).pop(name) == "promoted" and [*now.values()] == others,
        f"{name} to be promoted",
    )
    rollout.wait_phase("Deployed")
    rollout.wait_message("pods ready")
    assert "pods ready" in rollout.wait_condition("ChildResourcesHealthy", "False")
    assert has_condition(rollout.get(), SUCCEEDED)
    return rollout.ns.get(rollout.child_kind, name)


def wait_failure(rollout: Rollout, name: str) -> Object:
    """The trial child, once it has failed and the promoted one has its scale back."""
    __tracebackhide__ = True
    rollout.ns.wait_for(
        rollout.child_kind, name, lambda it: label(it, RESULT) == "failed", "failed"
    )
    rollout.wait_condition(SUCCEEDED, "False", "Failed")
    if not isinstance(rollout, IsbRollout):
        key = report_key(rollout, "promoted")
        rollout.wait_status(
            lambda it: it["progressiveStatus"][key]["scaleValuesRestoredToOriginal"], "scaled back"
        )
    return rollout.ns.get(rollout.child_kind, name)


def fail_trial(rollout: Rollout, name: str, image: str = "crash:v2") -> Object:
    """Try a bad image and return the failed child. The schedule is left `ENDLESS`."""
    __tracebackhide__ = True
    set_schedule(rollout, STRICT)
    set_image(rollout, image)
    child = wait_failure(rollout, name)
    set_schedule(rollout, ENDLESS)
    return child


def scales(child: Object) -> list[Object | None]:
    """The `scale` of a MonoVertex, or of each vertex of a Pipeline."""
    return [each.get("scale") for each in child["spec"].get("vertices", [child["spec"]])]


def bounds(child: Object) -> set[tuple[int | None, int | None]]:
    """The different pairs of least and most pods among `scales`."""
    return {(dig(each, "min"), dig(each, "max")) for each in scales(child)}


def wait_pinned(rollout: Rollout, name: str, pods: int) -> Object:
    """The child of this name, once it is held at so many pods throughout."""
    __tracebackhide__ = True
    return rollout.ns.wait_for(
        rollout.child_kind, name, lambda it: bounds(it) == {(pods, pods)}, f"at {pods} pods"
    )


def assert_as_declared(rollout: Rollout, child: Object) -> None:
    """The child has the rollout's image, and its scale to the letter."""
    declared = rollout.get()["spec"][rollout.key]
    assert scales(child) == scales(declared)
    assert image_of(rollout, child) == image_of(rollout, declared)
    assert TEMPORARY_SCALE not in child["metadata"]["annotations"]


def promoted_during(journal: Journal, rollout: Rollout) -> set[str]:
    """The children that were labelled as promoted at any time."""
    steps = journal.steps(rollout.child_kind)
    seen = (each for step in steps for each in (step.before, step.after))
    return {name_of(each) for each in seen if label(each, STATE) == "promoted"}


def for_both_kinds(
    plane: ControlPlane, *checks: Callable[[WorkloadRollout], object], **how: Any
) -> list[WorkloadRollout]:
    """Give each check a PipelineRollout and a MonoVertexRollout, under `ENDLESS`, side by side."""
    __tracebackhide__ = True
    cases = {
        f"{noun}, check {number}": (rollout_type, check)
        for noun, rollout_type in WORKLOADS.items()
        for number, check in enumerate(checks, start=1)
    }

    def run(
        ns: Namespace, case: tuple[type[WorkloadRollout], Callable[[WorkloadRollout], object]]
    ) -> WorkloadRollout:
        rollout = deploy_progressive(ns, case[0], ENDLESS, **how)
        case[1](rollout)
        return rollout

    return list(in_namespaces(plane, cases, run).values())
