"""NumaflowControllerRollouts: their definitions, the rights they take, and their Deployments.

No Deployment controller runs here, so the tests write a Deployment's status themselves. The
simulator serves Numaflow's objects whether or not a controller is installed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, ClassVar

import yaml

from tests.cluster import kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import OPERATOR
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, dig, is_observed, is_settled, load_objects
from tests.cluster.paths import MANIFESTS
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.manifests import manifest, may
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.riders import TRACKING
from tests.e2e.harness.rollouts import PREFIX, Rollout
from tests.e2e.harness.specs import Edits, edit

COMPONENT = MANIFESTS / "components" / "controller-rollouts"
DEFINITIONS = "controller-definitions"
OLD_VERSION, NEW_VERSION = "1.0.0", "1.1.0"

SUFFIX = "{{ .InstanceSuffix }}"
CONTROLLER_IMAGE = "spec.template.spec.containers[main].image"

# The kinds that the component is for.
INSTALLED_KINDS = (
    kinds.SERVICE_ACCOUNT,
    kinds.ROLE,
    kinds.ROLE_BINDING,
    kinds.CONFIG_MAP,
    kinds.SECRET,
    kinds.SERVICE,
    kinds.DEPLOYMENT,
)


@contextmanager
def controller_rights(plane: ControlPlane) -> Iterator[None]:
    """Install the component for the length of a `with` block, which must outlast the operator."""
    by_name = {kind.name: kind for kind in (kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING)}
    objects = load_objects(COMPONENT / "rbac.yaml")

    def wait_allowed(allowed: bool) -> None:
        wait_until(
            lambda: may(plane.api, OPERATOR, "list", kinds.SECRET) == allowed,
            "the operator's rights to change",
        )

    for obj in objects:
        plane.api.create(by_name[obj["kind"]], obj)
    try:
        wait_allowed(True)
        yield
    finally:
        for obj in objects:
            plane.api.delete(by_name[obj["kind"]], obj["metadata"]["name"])
        wait_allowed(False)


def tiny_definition(version: str) -> dict[Kind, Object]:
    """An account with a Role, a ConfigMap, and the Deployment, whose image has the version."""
    name = f"numaflow-controller{SUFFIX}"
    labels = {"app": "controller", "instance": "{{ .InstanceID }}"}
    container = {"name": "main", "image": f"controller:{version}"}
    pod = {"serviceAccountName": name, "containers": [container]}
    bodies: dict[Kind, Object] = {
        kinds.SERVICE_ACCOUNT: {},
        kinds.ROLE: {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]},
        kinds.ROLE_BINDING: {
            "roleRef": {"apiGroup": kinds.ROLE.group, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name}],
        },
        kinds.CONFIG_MAP: {"data": {"instance": "{{ .InstanceID }}", "mode": "calm"}},
        kinds.DEPLOYMENT: {
            "spec": {
                "selector": {"matchLabels": dict(labels)},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            }
        },
    }
    return {kind: manifest(kind, name, **body) for kind, body in bodies.items()}


def define(
    api: Api, versions: Mapping[str, Mapping[Kind, Object] | str], name: str = DEFINITIONS
) -> None:
    """Create or replace a definitions ConfigMap. A version is its objects, or their text."""
    entries = [{"version": key, "fullSpec": _text(value)} for key, value in versions.items()]
    data = {"definitions.yaml": yaml.safe_dump({"controllerDefinitions": entries})}
    if api.find(kinds.CONFIG_MAP, name):
        api.patch(kinds.CONFIG_MAP, name, {"data": data})
    else:
        labels = {f"{PREFIX}config": "numaflow-controller-definitions"}
        api.create(kinds.CONFIG_MAP, {"metadata": {"name": name, "labels": labels}, "data": data})


def _text(objects: Mapping[Kind, Object] | str) -> str:
    # A folded line would split a template.
    return objects if isinstance(objects, str) else yaml.safe_dump_all(objects.values(), width=999)


@contextmanager
def controllers_enabled(plane: ControlPlane) -> Iterator[None]:
    """Like `controller_rights`, with tiny definitions of OLD_VERSION and NEW_VERSION."""
    versions = {version: tiny_definition(version) for version in (OLD_VERSION, NEW_VERSION)}
    define(plane.api.within(SYSTEM_NAMESPACE), versions)
    with controller_rights(plane):
        yield


class ControllerRollout(Rollout):
    """Its child is the NumaflowController, whose spec is `spec.controller` itself."""

    kind = kinds.CONTROLLER_ROLLOUT
    child_kind = kinds.CONTROLLER
    key = "controller"
    default_name = "numaflow-controller"
    default_spec: ClassVar[Object] = {"version": OLD_VERSION}

    @classmethod
    def create(cls, ns: Namespace, name: str | None = None, **how: Any) -> ControllerRollout:
        """`edits` are to `spec.controller`; the rest are the rollout's own fields."""
        own = {cls.key: edit(dict(cls.default_spec), how.pop("edits", {}))}
        return super().create(ns, name, **own, **how)

    def update(self, edits: Edits) -> None:
        self.configure(controller=dict(edits))

    @property
    def deployment_name(self) -> str:
        instance = self.get()["spec"]["controller"].get("instanceID")
        return "numaflow-controller" + (f"-{instance}" if instance else "")

    def installed(self) -> dict[tuple[Kind, str], Object]:
        """The objects that carry its label, by kind and name."""
        return {
            (kind, obj["metadata"]["name"]): obj
            for kind in INSTALLED_KINDS
            for obj in self.ns.list(kind, labels=f"{TRACKING}={self.name}")
        }

    def roll_deployment(self, *, stuck: bool = False) -> None:
        """Report the Deployment's pod as new and available, or as past its deadline."""
        deployment = self.ns.wait_for(kinds.DEPLOYMENT, self.deployment_name)
        self._report(deployment, stuck=stuck)

    def wait_settled(self, child_name: str | None = None) -> Object:
        """Roll each new generation of the Deployment, until the rollout has settled."""
        __tracebackhide__ = True
        name = self.deployment_name

        def probe() -> Object | None:
            deployment = self.ns.find(kinds.DEPLOYMENT, name)
            if deployment and not _is_available(deployment):
                self._report(deployment)
                return None
            return self._settled_child(child_name) if deployment else None

        return wait_until(probe, f"{self.kind.name} {self.name} to settle", explain=self._describe)

    def _settled_child(self, child_name: str | None) -> Object | None:
        rollout, children = self.get(), self.children()
        if not is_settled(rollout) or len(children) != 1:
            return None
        [child] = children
        agrees = child["spec"] == rollout["spec"]["controller"] and is_settled(child)
        return child if agrees and child_name in (None, child["metadata"]["name"]) else None

    def _report(self, deployment: Object, *, stuck: bool = False) -> None:
        progress = {
            "type": "Progressing",
            "status": str(not stuck),
            "reason": "ProgressDeadlineExceeded" if stuck else "NewReplicaSetAvailable",
            "message": "its pod has not started" if stuck else "",
        }
        status = {
            "observedGeneration": deployment["metadata"]["generation"],
            **dict.fromkeys(("replicas", "updatedReplicas"), 1),
            **dict.fromkeys(("readyReplicas", "availableReplicas"), int(not stuck)),
            "conditions": [progress],
        }
        try:
            self.ns.patch_status(kinds.DEPLOYMENT, deployment["metadata"]["name"], status)
        except ApiError as error:
            if error.code != HTTPStatus.NOT_FOUND:  # It may be in the middle of being recreated.
                raise


def _is_available(deployment: Object) -> bool:
    return is_observed(deployment) and bool(dig(deployment, "status", "availableReplicas"))
