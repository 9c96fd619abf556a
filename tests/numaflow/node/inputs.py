"""What a pod takes from the cluster: its containers' environment, and its volumes."""

import base64
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from tests.cluster.api import Api
from tests.cluster.control_plane import API_ADDRESS
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import CONFIG_MAP, SECRET, SERVICE_ACCOUNT, Kind
from tests.cluster.objects import Object, dig

# What the kubelet tells every container, also one with `enableServiceLinks: false`.
API_VARIABLES = {"KUBERNETES_SERVICE_HOST": API_ADDRESS, "KUBERNETES_SERVICE_PORT": "443"}

_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")

_UNITS = {"m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}

# A limit that is not set reads as all that the node has.
_CAPACITY = {
    "limits.cpu": os.cpu_count(),
    "limits.memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
}


def expand(text: str, env: Mapping[str, str]) -> str:
    """Replace each $(NAME) that `env` has."""
    return re.sub(r"\$\((\w+)\)", lambda found: env.get(found[1], found[0]), text)


def environment(api: Api, pod: Object, container: Object) -> dict[str, str]:
    env: dict[str, str] = {}
    for entry in container.get("env", []):
        source = entry.get("valueFrom")
        value = _value(api, pod, container, source) if source else entry.get("value", "")
        env[entry["name"]] = value if source else expand(value, env)
    return env


def prepare_volume(api: Api, volume: Object, own: Path, storage: Path) -> Path:
    """The volume's directory: under `own` if it ends with the pod, and else under `storage`."""
    if claim := dig(volume, "persistentVolumeClaim", "claimName"):
        # By its UID, so that a claim that is deleted and made again starts empty.
        directory: Path = storage / api.get(_CLAIM, claim)["metadata"]["uid"]
    elif path := dig(volume, "hostPath", "path"):
        directory = storage / path.lstrip("/")
    else:
        directory = own / volume["name"]
    directory.mkdir(parents=True, exist_ok=True)

    if not is_service_account(volume):
        for source in dig(volume, "projected", "sources") or [volume]:
            _project(api, source, directory)
    return directory


def is_service_account(volume: Object) -> bool:
    """Whether it is the one that the API server adds. `prepare_volume` leaves that empty."""
    return bool(volume["name"].startswith("kube-api-access-"))


def project_service_account(api: Api, pod: Object, volume: Object, directory: Path) -> None:
    """Write the cluster's certificate, the namespace, and a token that ends with the pod."""
    for source in volume["projected"]["sources"]:
        _project(api, source, directory)
        for item in dig(source, "downwardAPI", "items") or []:
            (directory / item["path"]).write_text(_value(api, pod, {}, item))
        if wanted := source.get("serviceAccountToken"):
            (directory / wanted["path"]).write_text(_token(api, pod, wanted["expirationSeconds"]))


def _token(api: Api, pod: Object, seconds: int) -> str:
    bearer = {"kind": "Pod"} | {key: pod["metadata"][key] for key in ("name", "uid")}
    request = {"spec": {"expirationSeconds": seconds, "boundObjectRef": bearer}}
    path = SERVICE_ACCOUNT.path(api.namespace, pod["spec"]["serviceAccountName"], "token")
    return str(api.transport.request("POST", path, request)["status"]["token"])


def _value(api: Api, pod: Object, container: Object, source: Object) -> str:
    match source:
        case {"fieldRef": {"fieldPath": path}}:
            steps = re.findall(r"\['(.+)'\]|(\w+)", path)
            return str(dig(pod, *(key or field for key, field in steps)) or "")
        case {"resourceFieldRef": {"resource": resource}}:
            amount = dig(container, "resources", *resource.split("."))
            return _whole(amount) if amount else str(_CAPACITY.get(resource, 0))
        case {"secretKeyRef": {"name": name, "key": key}}:
            return _data(api, SECRET, name)[key].decode()
        case {"configMapKeyRef": {"name": name, "key": key}}:
            return _data(api, CONFIG_MAP, name)[key].decode()
    raise ClusterError(f"the node takes no variable from {source}")


def _whole(quantity: str) -> str:
    unit = quantity.lstrip("0123456789.")
    return str(math.ceil(float(quantity.removesuffix(unit)) * _UNITS[unit]))


def _project(api: Api, source: Object, directory: Path) -> None:
    for field, kind in (("secret", SECRET), ("configMap", CONFIG_MAP)):
        if reference := source.get(field):
            data = _data(api, kind, reference.get("secretName") or reference["name"])
            paths = {item["key"]: item["path"] for item in reference.get("items", [])}
            for key in paths or data:
                (directory / paths.get(key, key)).write_bytes(data[key])


def _data(api: Api, kind: Kind, name: str) -> dict[str, bytes]:
    entries = api.get(kind, name).get("data", {}).items()
    return {key: base64.b64decode(it) if kind == SECRET else it.encode() for key, it in entries}
