"""ArgoCD's real servers, as processes on a control plane."""

from __future__ import annotations

import os
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import schemaless_crd
from tests.cluster.credentials import IMPERSONATOR
from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object
from tests.cluster.paths import MANIFESTS
from tests.cluster.probe import answers_ok
from tests.cluster.process import Process
from tests.cluster.transport import Transport
from tests.e2e.harness.namespace import Namespace
from tests.numaflow.controller import require_isolation
from tests.numaflow.node.images import program

APPLICATION = Kind("argoproj.io/v1alpha1", "Application", "applications")
APPLICATION_SET = Kind(APPLICATION.api_version, "ApplicationSet", "applicationsets")
PROJECT = Kind(APPLICATION.api_version, "AppProject", "appprojects")

# Whom ArgoCD acts as: an administrator whose requests are audited.
USER = IMPERSONATOR

BINARIES = ("ARGOCD_BIN", "REDIS_BIN", "KUSTOMIZE_BIN")

# As in ArgoCD's own install, a change of status alone is no reason to look at an Application.
_SETTINGS = {"resource.customizations.ignoreResourceUpdates.all": "jsonPointers: [/status]"}

# Just after a sync ArgoCD may not have seen its own write, and by default would heal that at once.
_SELF_HEAL_DELAY = ("--self-heal-backoff-timeout-seconds=0", "--self-heal-timeout-seconds=3")


class ArgoCd:
    """An installation in a namespace of its own, for the length of a `with` block.

    It sees only the Applications in `ns`, so those of earlier tests stay idle. `api` reaches the
    server that ArgoCD's web page and command line talk to.
    """

    def __init__(self, plane: ControlPlane) -> None:
        require_isolation()
        self.plane = plane
        self.ns = Namespace(plane)
        self.directory = plane.directory / self.ns.name
        self._resources = ExitStack()

    def __enter__(self) -> ArgoCd:
        self._prepare_directory()
        self._configure()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def apply_patch(self, name: str) -> None:
        """Patch a ConfigMap with its namesake in manifests/argocd, as docs/argocd.md says."""
        patch = MANIFESTS / "argocd" / f"{name}.yaml"
        self.ns.kubectl("patch", "configmap", name, "--type", "merge", "--patch-file", patch)

    def start(self) -> None:
        """Start Redis, the repo server, the application controller and the API server."""
        redis, self._repo_port, api = self._port(), self._port(), self._port()
        repo_metrics, controller_metrics = self._port(), self._port()
        cache = f"--redis={LOOPBACK}:{redis}"
        client = (cache, f"--repo-server={LOOPBACK}:{self._repo_port}", "--repo-server-plaintext")

        storage = ("--bind", LOOPBACK, "--port", str(redis), "--save", "", "--dir", self.directory)
        self._spawn("redis", program("REDIS_BIN"), *storage).wait_ready(_listens(redis))
        repo_server = self._component(
            "repo-server",
            *(cache, "--disable-tls", f"--port={self._repo_port}"),
            f"--metrics-port={repo_metrics}",
        )
        server = self._component(
            "server",
            *(*client, f"--namespace={self.ns.name}", "--disable-auth", f"--port={api}"),
            f"--metrics-port={self._port()}",
        )
        repo_server.wait_ready(lambda: answers_ok(repo_metrics, "/healthz"))
        controller = self._component(
            "application-controller",
            *(*client, f"--namespace={self.ns.name}", "--persist-resource-health"),
            *(*_SELF_HEAL_DELAY, f"--metrics-port={controller_metrics}"),
        )
        controller.wait_ready(lambda: answers_ok(controller_metrics, "/healthz"))
        server.wait_ready(_listens(api))
        self.api = Transport(api, self.plane.credentials.authority.certificate, token="")
        self._resources.callback(self.api.close)

    def start_notifications(self) -> None:
        metrics = self._port()
        self._component(
            "notifications",
            *(f"--namespace={self.ns.name}", f"--metrics-port={metrics}"),
            *(
                f"--argocd-repo-server={LOOPBACK}:{self._repo_port}",
                "--argocd-repo-server-plaintext",
            ),
        ).wait_ready(_listens(metrics))

    def _prepare_directory(self) -> None:
        """Give it, in one place, what its image has at fixed paths."""
        tools = self.directory / "bin"
        tools.mkdir(parents=True)
        (tools / "kustomize").symlink_to(program("KUSTOMIZE_BIN"))
        self._environment = self.plane.environment | {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": str(self.directory),
            "ARGOCD_ASK_PASS_SOCK": str(self.directory / "ask-pass"),
            "ARGOCD_PLUGINSOCKFILEPATH": str(tools),
            "ARGOCD_GPG_ENABLED": "false",
            # With this, the destination https://kubernetes.default.svc is the kubeconfig's cluster.
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "KUBECONFIG": str(self.plane.credentials.token_kubeconfig(USER)),
            "SSL_CERT_FILE": str(self.plane.credentials.authority.certificate),
            # The C library's resolver could reach the machine's name service through a socket file.
            "GODEBUG": "netdns=go",
        }

    def _configure(self) -> None:
        if not self.plane.api.find(kinds.CRD, f"{PROJECT.plural}.{PROJECT.group}"):
            self.plane.install_crds([*map(_crd, (APPLICATION, APPLICATION_SET, PROJECT))])
        identity = self.plane.credentials.authority.server(self.ns.name)
        tls = {"tls.crt": _encoded(identity.certificate), "tls.key": _encoded(identity.key)}
        for kind, name, data in (
            (kinds.CONFIG_MAP, "argocd-cm", _SETTINGS),
            (kinds.CONFIG_MAP, "argocd-notifications-cm", {}),
            (kinds.SECRET, "argocd-secret", tls),
            (kinds.SECRET, "argocd-notifications-secret", {}),
        ):
            metadata = {"name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}}
            self.ns.create(kind, {"metadata": metadata, "data": data})
        anything = {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        }
        self.ns.create(PROJECT, {"metadata": {"name": "default"}, "spec": anything})

    def _port(self) -> int:
        return self._resources.enter_context(reserved_port())

    def _component(self, name: str, *flags: str) -> Process:
        """One binary is all of them, and goes by this variable."""
        role = f"ARGOCD_BINARY_NAME=argocd-{name}"
        logging = ("--logformat=text", "--loglevel=warn")
        binary = program("ARGOCD_BIN")
        return self._spawn(f"argocd-{name}", "/usr/bin/env", role, binary, *logging, *flags)

    def _spawn(self, name: str, *command: str | Path) -> Process:
        process = Process(command, self.plane.logs / f"{name}.log", self._environment)
        self._resources.callback(process.kill)
        return process


def _crd(kind: Kind) -> Object:
    """ArgoCD writes status with the rest of an object, and keeps `operation` beside the spec."""
    crd = schemaless_crd(kind)
    [version] = crd["spec"]["versions"]
    del version["subresources"]
    version["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = True
    return crd


def _encoded(path: Path) -> str:
    return b64encode(path.read_bytes()).decode()


def _listens(port: int) -> Callable[[], bool]:
    def probe() -> bool:
        with socket.socket() as client:
            return client.connect_ex((LOOPBACK, port)) == 0

    return probe
