"""The CRDs that a control plane can be given, and their installation."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from tests.cluster import kinds
from tests.cluster.api import Api
from tests.cluster.errors import ClusterError, MissingDataError
from tests.cluster.kinds import CRD, Kind
from tests.cluster.objects import Object, condition, load_objects
from tests.cluster.paths import MANIFESTS, NUMAFLOW_DATA
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until

# Ours, which are made below; Numaflow's own two kinds; or none at all.
Flavour = Literal["builtin", "minimal", "full", "none"]

_SHORT_NAMES = {
    kinds.PIPELINE: "pl",
    kinds.VERTEX: "vtx",
    kinds.ISB: "isbsvc",
    kinds.MONO_VERTEX: "mvtx",
    kinds.SERVING_PIPELINE: "spl",
}
_REPLICATED = (kinds.VERTEX, kinds.MONO_VERTEX)
_ANY_OBJECT: Object = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_REPLICAS: Object = {"type": "integer", "format": "int32", "default": 1}
_COLUMNS = [
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
]


def rollout_crds() -> list[Object]:
    if crds := _load_directory(MANIFESTS / "crds"):
        return crds
    raise ClusterError(f"there are no CRDs in {MANIFESTS / 'crds'}")


def numaflow_crds(flavour: Flavour = "builtin") -> list[Object]:
    if flavour == "none":
        return []
    if flavour == "builtin":
        return [schemaless_crd(kind) for kind in _SHORT_NAMES]
    directory = NUMAFLOW_DATA / f"crds-{flavour}"
    if crds := _load_directory(directory):
        return crds
    raise MissingDataError(f"Numaflow's {flavour} CRDs are not in {directory}")


def kind_of(crd: Object) -> Kind:
    spec = crd["spec"]
    version = next(each["name"] for each in spec["versions"] if each["storage"])
    return Kind(f"{spec['group']}/{version}", spec["names"]["kind"], spec["names"]["plural"])


def install(api: Api, crds: Sequence[Object]) -> None:
    """Create or replace the CRDs, and wait until their kinds are served."""
    for crd in crds:
        _create_or_replace(api, crd)
    for crd in crds:
        name = crd["metadata"]["name"]
        api.wait_for(CRD, name, _is_established, "established")
        _backdate(api, name)
        wait_until(partial(_is_served, api, kind_of(crd)), f"{name} to be served")


def _load_directory(directory: Path) -> list[Object]:
    objects = (obj for path in sorted(directory.glob("*.yaml")) for obj in load_objects(path))
    return [obj for obj in objects if obj.get("kind") == CRD.name]


def schemaless_crd(kind: Kind, scope: str = "Namespaced") -> Object:
    spec = _ANY_OBJECT | ({"properties": {"replicas": _REPLICAS}} if kind in _REPLICATED else {})
    schema = {
        "type": "object",
        "required": ["spec"],
        "properties": {"spec": spec, "status": _ANY_OBJECT},
    }
    version = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": _COLUMNS,
    }
    short_names = [_SHORT_NAMES[kind]] if kind in _SHORT_NAMES else []
    return {
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": scope,
            "names": {"kind": kind.name, "plural": kind.plural, "shortNames": short_names},
            "versions": [version],
        },
    }


def _create_or_replace(api: Api, crd: Object) -> None:
    name = crd["metadata"]["name"]
    if api.find(CRD, name):
        api.edit(CRD, name, lambda live: live.update(spec=crd["spec"]))
    else:
        api.create(CRD, crd)


def _is_established(crd: Object) -> bool:
    return condition(crd, "Established").get("status") == "True"


def _backdate(api: Api, name: str) -> None:
    """Spare the first test a stall.

    For five seconds after a CRD is established, the server holds each create for two, so that its
    peers can catch up. Ours has no peers.
    """
    crd = api.get(CRD, name)
    condition(crd, "Established")["lastTransitionTime"] = "2000-01-01T00:00:00Z"
    api.patch_status(CRD, name, {"conditions": crd["status"]["conditions"]})


def _is_served(api: Api, kind: Kind) -> bool:
    try:
        api.list(kind)
        resources = api.transport.request("GET", kind.root)["resources"]
    except ApiError:
        return False
    return any(resource["name"] == kind.plural for resource in resources)
