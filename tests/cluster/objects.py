"""Reading API objects, which are plain JSON."""

from pathlib import Path
from typing import Any

import yaml

Object = dict[str, Any]

# Numaflow's full CRDs are 2 MB of YAML: seconds of work for the loader written in Python.
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


def parse_objects(text: str | bytes) -> list[Object]:
    """The documents of a YAML stream."""
    return [document for document in yaml.load_all(text, _LOADER) if document]


def load_objects(path: Path) -> list[Object]:
    """The documents of a YAML file."""
    return parse_objects(path.read_bytes())


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None if any step is absent."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def condition(obj: Object, type_: str) -> Object:
    """The status condition of that type, or an empty object."""
    conditions = dig(obj, "status", "conditions") or []
    return next((each for each in conditions if each["type"] == type_), {})


def is_observed(obj: Object) -> bool:
    """Whether the status speaks of the current spec."""
    return bool(dig(obj, "status", "observedGeneration") == obj["metadata"]["generation"])


def has_phase(obj: Object, phase: str) -> bool:
    """Whether the object is in `phase` at its current generation."""
    return is_observed(obj) and dig(obj, "status", "phase") == phase


def has_condition(obj: Object, type_: str, status: str = "True", reason: str | None = None) -> bool:
    """Whether the condition is so at the object's current generation."""
    found = condition(obj, type_)
    return is_observed(obj) and found.get("status") == status and reason in (None, found["reason"])


def is_healthy(rollout: Object) -> bool:
    return has_condition(rollout, "ChildResourcesHealthy")


def is_settled(rollout: Object) -> bool:
    """Whether the rollout has nothing left to do, and its child is healthy, or paused as declared.

    A rollout that has just been resumed is Deployed while its child still shows as paused.
    """
    has_arrived = is_healthy(rollout)
    for key, kind in (("pipeline", "Pipeline"), ("monoVertex", "MonoVertex")):
        if dig(rollout, "spec", key, "spec", "lifecycle", "desiredPhase") == "Paused":
            has_arrived = has_condition(rollout, f"{kind}PausingOrPaused", reason=f"{kind}Paused")
    upgrading = dig(rollout, "status", "upgradeInProgress")
    return has_phase(rollout, "Deployed") and not upgrading and has_arrived


def describe(obj: Object | None) -> str:
    """The object as a failure message shows it."""
    if obj is None:
        return "It does not exist."
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return yaml.safe_dump(obj | {"metadata": metadata}, sort_keys=False, width=100)
