"""A fresh control plane with the Numaflow simulator, and the operators that compete on it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.bench import fleet, records
from tests.bench.fleet import Member, Request
from tests.bench.records import Journal
from tests.bench.tally import PATIENCE, Tally, is_deployed, is_running, is_settled
from tests.cluster import crds, kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object
from tests.cluster.paths import PROGRAMS
from tests.cluster.probe import answers_ok
from tests.cluster.process import Process
from tests.cluster.programs import Simulator
from tests.cluster.transport import Transport
from tests.cluster.wait import wait_until
from tests.numaflow.controller import require_isolation

SYSTEM = "numaplane-system"
OPERATOR, CLIENT, EDITOR = "operator", "client", "editor"

CONTROLLER_ROLLOUT = Kind(
    kinds.NUMAPLANE, "NumaflowControllerRollout", "numaflowcontrollerrollouts"
)
# Numaplane does not start without these.
_OTHER_KINDS = [
    Kind(kinds.NUMAPLANE, "MonoVertexRollout", "monovertexrollouts"),
    CONTROLLER_ROLLOUT,
    Kind(kinds.NUMAPLANE, "NumaflowController", "numaflowcontrollers"),
    Kind("argoproj.io/v1alpha1", "AnalysisRun", "analysisruns"),
]
# Under pause-and-drain, Numaplane heals nothing in a namespace without one. With no definition of
# its version, it installs nothing, and so spends nothing on a job that is not being compared.
UNDEFINED_CONTROLLER = {
    "metadata": {"name": "numaflow-controller"},
    "spec": {"controller": {"version": "0"}},
}
_SETTINGS = {"logLevel": "INFO", "defaultUpgradeStrategy": "pause-and-drain"}
_IDLE_CPU_SECONDS = 0.002
_SIMULATOR_FLAGS = ("--no-vertices", "--daemon-delay=0s", "--pod-delay=0s")

# It reads its settings and its namespace from fixed paths.
_NUMAPLANE_MOUNTS = (
    'mount --bind "$0" /etc && mount -t tmpfs none /run && account=/run/secrets/kubernetes.io/'
    f'serviceaccount && mkdir -p $account && printf {SYSTEM} > $account/namespace && exec "$@"'
)


class Site:
    """Every client is a service account with all rights, so each meets the same flow control."""

    def __init__(self, plane: ControlPlane, simulator: Simulator) -> None:
        self.plane = plane
        self.api = plane.api
        self.simulator = simulator
        self.operator: Process | None = None
        self.serves_numaplane = False
        self.api.create(kinds.NAMESPACE, {"metadata": {"name": SYSTEM}})
        config = {"config.yaml": yaml.safe_dump(_SETTINGS)}
        self.api.within(SYSTEM).create(
            kinds.CONFIG_MAP, {"metadata": {"name": "numaplane-controller-config"}, "data": config}
        )
        self.tokens = {user: self._enrol(user) for user in (OPERATOR, CLIENT, EDITOR)}
        self.kubeconfigs = {
            user: plane.credentials.kubeconfig(user, {"token": token})
            for user, token in self.tokens.items()
        }
        authority = plane.credentials.authority.certificate
        self.editor = Api(Transport(plane.port, authority, self.tokens[EDITOR]))

    def _enrol(self, user: str) -> str:
        self.api.within(SYSTEM).create(kinds.SERVICE_ACCOUNT, {"metadata": {"name": user}})
        binding = {
            "metadata": {"name": f"bench-{user}"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": SYSTEM, "name": user}],
        }
        self.api.create(kinds.CLUSTER_ROLE_BINDING, binding)
        path = kinds.SERVICE_ACCOUNT.path(SYSTEM, user, "token")
        reply = self.api.transport.request("POST", path, {"spec": {"expirationSeconds": 86400}})
        return str(reply["status"]["token"])

    def journal(self) -> Journal:
        return Journal(self.plane.audit.path)

    def _is_done(self, rollout: Object) -> bool:
        # Numaplane misses a child's health if that comes within its first pass, as it does here.
        return is_deployed(rollout) if self.serves_numaplane else is_settled(rollout)

    def tally(self, kind: Kind, holds: Callable[[Object], bool]) -> Tally:
        return Tally(self.api.transport, kind, holds, self.operator)

    def prepare(self, members: list[Member], *, plain_isbs: bool = False) -> None:
        """Make the members' namespaces, each with a healthy ISB."""
        names = list(fleet.namespaces_of(members))
        rollout = fleet.isb_rollout()
        plain = {"metadata": rollout["metadata"]} | rollout["spec"]["interStepBufferService"]
        kind, isb = (kinds.ISB, plain) if plain_isbs else (kinds.ISB_ROLLOUT, rollout)
        with self.tally(kind, is_running if plain_isbs else self._is_done) as tally:
            for name in names:
                self.api.create(kinds.NAMESPACE, {"metadata": {"name": name}})
                self.api.within(name).create(kind, isb)
                if self.serves_numaplane:
                    self.api.within(name).create(CONTROLLER_ROLLOUT, UNDEFINED_CONTROLLER)
            tally.wait(len(names))

    def version(self) -> str:
        listing = self.api.transport.request("GET", kinds.NAMESPACE.path(), query={"limit": "1"})
        return str(listing["metadata"]["resourceVersion"])

    def send(
        self, scripts: Iterable[list[Request]], watches: Sequence[str] = (), version: str = ""
    ) -> float:
        """Run the bare client, with these watches from that version on. Return its CPU time."""
        flags = [self.kubeconfigs[CLIENT], version, *watches]
        with tempfile.TemporaryFile("w+") as lines:  # a pipe could keep its loop waiting
            lines.writelines(json.dumps(script) + "\n" for script in scripts)
            lines.seek(0)
            command = [str(each) for each in (PROGRAMS / "bare-client", *flags)]
            return float(subprocess.check_output(command, stdin=lines, env=self.plane.environment))

    def converge(self, scripts: list[list[Request]]) -> float:
        """Seconds from the first write until each script's rollout and Pipeline are healthy."""
        with (
            self.tally(kinds.PIPELINE_ROLLOUT, self._is_done) as rollouts,
            self.tally(kinds.PIPELINE, is_running) as pipelines,
        ):
            began = time.time()
            self.send(scripts)
            return max(rollouts.wait(len(scripts)), pipelines.wait(len(scripts))) - began

    def populate(self, members: list[Member]) -> None:
        self.prepare(members)
        self.converge([member.creation() for member in members])

    def wait_quiet(self, seconds: float = 2) -> None:
        """Until the operator has left pipelines and their rollouts alone for this long."""

        def probe() -> bool:
            journal = self.journal()
            time.sleep(seconds)
            return not any(each.resource.startswith("pipeline") for each in journal.of(OPERATOR))

        wait_until(probe, "the operator to come to rest", timeout=PATIENCE)


def other_crds() -> list[Object]:
    served = {crds.kind_of(crd) for crd in crds.rollout_crds()}
    return [crds.schemaless_crd(kind) for kind in _OTHER_KINDS if kind not in served]


@contextmanager
def fresh_site() -> Iterator[Site]:
    definitions = [*crds.rollout_crds(), *other_crds(), *crds.numaflow_crds()]
    with (
        # With the tests' limit, an API server that holds 5,000 rollouts mostly collects garbage.
        ControlPlane(definitions, memory_limit="6GiB") as plane,
        Simulator(plane) as simulator,
    ):
        simulator.start(*_SIMULATOR_FLAGS)
        yield Site(plane, simulator)


class Contender:
    """One run of an operator."""

    def __init__(self, site: Site, name: str, port: int, kubeconfig: Path) -> None:
        flags = [
            f"--kubeconfig={kubeconfig}",
            "--metrics-bind-address=0",
            f"--health-probe-bind-address={LOOPBACK}:{port}",
        ]
        command = (
            numaplane_command(site.plane)
            if name == "numaplane"
            else [str(PROGRAMS / "trimtab"), "run"]
        )
        self.port = port
        began = time.monotonic()
        log = site.plane.logs / f"{name}.log"
        self.process = Process([*command, *flags], log, site.plane.environment)
        wait_until(
            lambda: not self.process.running or answers_ok(port, "/readyz"),
            f"{name} to be ready",
            timeout=PATIENCE,
            longest_interval=0.02,
        )
        self.seconds_to_ready = time.monotonic() - began
        self.process.wait_ready(lambda: True)

    def cpu(self) -> float:
        return records.cpu_seconds(self.process.pid)

    def wait_idle(self) -> None:
        """Until it has used no CPU time to speak of for a second."""

        def probe() -> bool:
            before = self.cpu()
            time.sleep(1)
            return self.cpu() - before < _IDLE_CPU_SECONDS

        wait_until(probe, "the operator to be idle", timeout=PATIENCE)

    def resident(self) -> float:
        return records.memory_mib(self.process.pid, "VmRSS")

    def peak(self) -> float:
        return records.memory_mib(self.process.pid, "VmHWM")


@contextmanager
def running(site: Site, name: str, kubeconfig: Path | None = None) -> Iterator[Contender]:
    with reserved_port() as port:
        contender = Contender(site, name, port, kubeconfig or site.kubeconfigs[OPERATOR])
        site.operator = contender.process
        site.serves_numaplane = name == "numaplane"
        try:
            yield contender
        finally:
            site.operator = None
            contender.process.kill()


def numaplane_binary() -> Path | None:
    path = os.environ.get("NUMAPLANE_BIN")
    return Path(path).resolve() if path else None


def numaplane_command(plane: ControlPlane) -> list[str]:
    require_isolation()
    etc = Path(tempfile.mkdtemp(prefix="etc-", dir=plane.directory))
    (etc / "numaplane").mkdir()
    (etc / "numaplane" / "config.yaml").write_text(yaml.safe_dump(_SETTINGS))
    unshare = ["/usr/bin/env", "unshare", "--mount", "sh", "-c", _NUMAPLANE_MOUNTS]
    return [*unshare, str(etc), str(numaplane_binary())]
