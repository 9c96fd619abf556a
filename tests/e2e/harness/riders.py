"""Riders: some to start from, and what a rollout has made of them."""

from tests.cluster import kinds
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, dig
from tests.e2e.harness.manifests import manifest
from tests.e2e.harness.rollouts import PREFIX, Rollout
from tests.e2e.harness.specs import read

TRACKING = f"{PREFIX}tracking-id"


def permit(*permitted: Kind) -> str:
    """A value for `permittedRiders`."""
    return ";".join(f"group={kind.group},kind={kind.name}" for kind in permitted)


# What the install has the rights for, and the API server serves without a CRD.
PERMITTED = permit(kinds.DISRUPTION_BUDGET, kinds.AUTOSCALER)


def rider(kind: Kind, name: str, **body: object) -> Object:
    """An entry of `spec.riders`."""
    return {"definition": manifest(kind, name, **body)}


def budget(name: str = "budget", unavailable: int = 1, **spec: object) -> Object:
    return rider(kinds.DISRUPTION_BUDGET, name, spec={"maxUnavailable": unavailable} | spec)


def autoscaler(rollout_type: type[Rollout], **spec: object) -> Object:
    """One named "scaler", for the child itself."""
    child = rollout_type.child_kind
    name = "{{." + child.name.lower() + "-name}}"
    target = {"apiVersion": child.api_version, "kind": child.name, "name": name}
    return rider(
        kinds.AUTOSCALER, "scaler", spec={"scaleTargetRef": target, "maxReplicas": 9} | spec
    )


def listed(rollout: Rollout) -> list[tuple[str, str]]:
    """The kind and the name of each entry in `status.riders`, sorted."""
    entries = dig(rollout.get(), "status", "riders") or []
    return sorted((each["groupVersionKind"]["kind"], each["name"]) for each in entries)


def wait_value(rollout: Rollout, kind: Kind, name: str, path: str, value: object) -> Object:
    """An object in the rollout's namespace, once it has this value at this path."""
    __tracebackhide__ = True
    return rollout.ns.wait_for(kind, name, lambda it: read(it, path) == value, f"at {path}={value}")


def owner_of(obj: Object) -> Object:
    """Its only owner reference."""
    [reference] = obj["metadata"]["ownerReferences"]
    return dict(reference)
