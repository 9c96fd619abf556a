"""An Application and its Git repository, as their user handles them."""

import shutil
from collections.abc import Callable
from pathlib import Path

import yaml

from tests.argocd.installation import APPLICATION, ArgoCd
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, dig, load_objects
from tests.cluster.paths import MANIFESTS
from tests.cluster.wait import wait_until
from tests.e2e.harness.manifests import run
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.specs import Edits, edit

EXAMPLE = MANIFESTS / "examples" / "argocd" / "application.yaml"
SELF_HEAL = "syncPolicy.automated.selfHeal"
SYNC_OPTIONS = "syncPolicy.syncOptions"

_REFRESH = "argocd.argoproj.io/refresh"
_AUTHOR = ("-c", "user.name=tests", "-c", "user.email=tests@example.com")


class Application:
    """The example's Application, on a repository of its own. The first commit creates it.

    It deploys the top of that repository to `ns` and heals by itself, unless `edits` to its spec
    say otherwise.
    """

    def __init__(self, argocd: ArgoCd, ns: Namespace, edits: Edits | None = None) -> None:
        self.ns = ns
        self.name = ns.name
        self.revision = ""
        self._argocd = argocd
        self._path = f"/api/v1/applications/{self.name}"
        self._repository = argocd.directory / "git" / self.name
        self._repository.mkdir(parents=True)
        self._git("init", "--initial-branch=main")
        [self._manifest] = load_objects(EXAMPLE)
        self._manifest["metadata"] |= {"name": self.name, "namespace": argocd.ns.name}
        own = {
            "source.repoURL": self._repository.as_uri(),
            "source.path": ".",
            "destination.namespace": ns.name,
            SELF_HEAL: True,
        }
        edit(self._manifest["spec"], {**own, **(edits or {})})

    def commit(self, *objects: Object) -> None:
        """Have Git hold just these objects."""
        (self._repository / "objects.yaml").write_text(yaml.safe_dump_all(objects))
        self._publish()

    def commit_copy(self, directory: Path) -> None:
        shutil.copytree(directory, self._repository, dirs_exist_ok=True)
        self._publish()

    def get(self) -> Object:
        return self._argocd.ns.get(APPLICATION, self.name)

    def annotate(self, annotations: Object) -> None:
        self._argocd.ns.patch(APPLICATION, self.name, {"metadata": {"annotations": annotations}})

    def refresh(self) -> Object:
        """Have ArgoCD compare Git and the cluster now, as a webhook does. Return the status."""
        self.annotate({_REFRESH: "normal"})
        found = self._argocd.ns.wait_for(
            APPLICATION,
            self.name,
            lambda it: not dig(it, "metadata", "annotations", _REFRESH),
            "refreshed",
        )
        return dict(found["status"])

    def wait_status(self, holds: Callable[[Object], object], what: str) -> Object:
        """The status, once it speaks of the last commit and `holds` is true of it."""
        __tracebackhide__ = True
        found = self._argocd.ns.wait_for(
            APPLICATION,
            self.name,
            lambda it: it["status"]["sync"]["revision"] == self.revision and holds(it["status"]),
            what,
        )
        return dict(found["status"])

    def wait(self, health: str, sync: str = "Synced") -> Object:
        __tracebackhide__ = True
        return self.wait_status(
            lambda it: (it["sync"]["status"], it["health"]["status"]) == (sync, health),
            f"{sync} and {health}",
        )

    def wait_sync(self, phase: str, saying: str = "") -> Object:
        """The last commit's sync, once it is in this phase and its message has this text."""
        __tracebackhide__ = True

        def holds(status: Object) -> bool:
            sync = status["operationState"]
            found = sync["syncResult"]["revision"], sync["phase"]
            return found == (self.revision, phase) and saying in sync["message"]

        return dict(self.wait_status(holds, f"{phase}, saying {saying!r}")["operationState"])

    def wait_done(self) -> Object:
        """The status, once the last commit has been synced and all is healthy."""
        __tracebackhide__ = True
        self.wait_sync("Succeeded")
        return self.wait("Healthy")

    def wait_health(self, name: str, health: str, saying: str = "") -> None:
        """Wait until the resource of this name has this health, with this text in its message.

        ArgoCD takes minutes to notice a new message alone, so this refreshes.
        """
        __tracebackhide__ = True

        def holds() -> bool:
            found = self.healths().get(name, {})
            return found.get("status") == health and saying in found.get("message", "")

        what = f"{name} to be {health}, saying {saying!r}"
        wait_until(holds, what, explain=lambda: yaml.safe_dump(self.healths()))

    def healths(self) -> dict[str, Object]:
        """The health of each resource by its name, after a refresh."""
        return {it["name"]: it.get("health", {}) for it in self.refresh().get("resources", [])}

    def syncs(self) -> list[str]:
        """How each sync so far began, by ArgoCD's Events."""
        events = self._argocd.ns.events("OperationStarted", about=self.name)
        return [event["message"] for event in events]

    def terminate_sync(self) -> None:
        self._argocd.api.request("DELETE", f"{self._path}/operation")

    def delete(self, propagation: str) -> None:
        self._argocd.api.request("DELETE", self._path, query={"propagationPolicy": propagation})

    def wait_gone(self) -> None:
        __tracebackhide__ = True
        self._argocd.ns.wait_gone(APPLICATION, self.name)

    def tree(self) -> dict[tuple[str, str], Object]:
        """The objects that ArgoCD draws, by kind and name."""
        nodes = self._argocd.api.request("GET", f"{self._path}/resource-tree")["nodes"]
        return {(node["kind"], node["name"]): node for node in nodes}

    def offered(self, kind: Kind, name: str) -> set[str]:
        """The buttons that can be pressed on an object."""
        query = self._target(kind, name)
        reply = self._argocd.api.request("GET", f"{self._path}/resource/actions", query=query)
        return {it["name"] for it in reply.get("actions", []) if not it.get("disabled")}

    def press(self, kind: Kind, name: str, button: str) -> None:
        """Press a button once it is offered. The server would also run one that is not."""
        __tracebackhide__ = True
        wait_until(lambda: (kind.name, name) in self.tree(), f"ArgoCD to show {name}")
        wait_until(
            lambda: button in self.offered(kind, name),
            f"{kind.name} {name} to offer {button}",
            explain=lambda: str(self.offered(kind, name)),
        )
        request = self._target(kind, name) | {"name": self.name, "action": button}
        self._argocd.api.request("POST", f"{self._path}/resource/actions/v2", request)

    def _target(self, kind: Kind, name: str) -> dict[str, str]:
        types = {"group": kind.group, "version": kind.version, "kind": kind.name}
        return types | {"namespace": self.ns.name, "resourceName": name}

    def _publish(self) -> None:
        self._git("add", "--all")
        self._git(*_AUTHOR, "commit", "--message=change")
        is_first, self.revision = not self.revision, self._git("rev-parse", "HEAD").strip()
        if is_first:
            self._argocd.ns.create(APPLICATION, self._manifest)
        else:
            self.refresh()

    def _git(self, *arguments: str) -> str:
        return run("git", *arguments, cwd=self._repository, env=self._argocd.plane.environment)
