"""Statuses and children that a test writes itself, so that no operator moves them."""

import re
from datetime import datetime, timedelta, timezone

from tests.cluster.objects import Object
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PARENT, Rollout
from tests.e2e.harness.trials import STATE

# Both are shown with the same number of characters for twenty minutes.
SINCE = timedelta(hours=-2, minutes=-30)
DEADLINE = timedelta(hours=1, minutes=50)


def timestamp(offset: timedelta) -> str:
    return (datetime.now(timezone.utc) + offset).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(type_: str, reason: str, message: str = "") -> Object:
    fields = {"type": type_, "status": "True", "reason": reason, "message": message}
    return fields | {"lastTransitionTime": timestamp(SINCE)}


def report(rollout: Rollout, /, *conditions: Object, **status: object) -> None:
    """Write the status of a healthy rollout, but for these conditions and fields."""
    healthy = {
        "observedGeneration": 1,
        "phase": "Deployed",
        "conditions": [condition("ChildResourcesHealthy", "Successful"), *conditions],
    }
    rollout.ns.patch_status(rollout.kind, rollout.name, healthy | status)


def stage_child(rollout: Rollout, number: int, phase: str, role: str) -> None:
    stored, name = rollout.get(), rollout.nth(number)
    owner = {key: stored[key] for key in ("apiVersion", "kind")}
    owner |= {key: stored["metadata"][key] for key in ("name", "uid")}
    labels = {PARENT: rollout.name, STATE: role}
    metadata = {"name": name, "labels": labels, "ownerReferences": [owner]}
    spec = stored["spec"][rollout.key]["spec"]
    rollout.ns.create(rollout.child_kind, {"metadata": metadata, "spec": spec})
    rollout.ns.patch_status(rollout.child_kind, name, {"phase": phase})


def stage(rollout: Rollout, child_phase: str, *conditions: Object, **status: object) -> None:
    """Like `report`, with a promoted child."""
    stage_child(rollout, 0, child_phase, "promoted")
    report(rollout, *conditions, child={"name": rollout.nth(0)}, **status)


def normalised(text: str, ns: Namespace) -> str:
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME", text.replace(ns.name, "shop"))
    return re.sub(r"[0-9a-f-]{36}", "UID", re.sub(r"(\dh)\d\dm", r"\1__m", text))
