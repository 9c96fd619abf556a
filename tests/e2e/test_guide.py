"""The pages of docs/guide/, with every command run and its output compared."""

import socket
from pathlib import Path

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import DEPLOYMENT, LEASE
from tests.cluster.objects import dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness import numaplane
from tests.e2e.harness.guide import GUIDE, Reader
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.planes import SYSTEM_NAMESPACE

SWITCH = GUIDE / "from-numaplane.md"
PAGES = {page.stem: page for page in {*GUIDE.glob("*.md")} - {SWITCH, GUIDE / "glossary.md"}}

LOCK = "numaplane-controller-lock"
NUMAPLANE = "numaplane-controller-manager"
POD_SUFFIX = "7d9c6b5f48-x2k4q"


@pytest.mark.settings(deadlines={"failure": "5s"})  # A reader waits 30 s for a crash to count.
@pytest.mark.usefixtures("operator")
def test_the_pages_for_the_practice_cluster(
    plane: ControlPlane, simulator: Simulator, tmp_path: Path
) -> None:
    side_by_side(PAGES, lambda page: Reader(plane, tmp_path / page.stem).follow(page))

    for namespace in ("tutorial", "moving-in", "shipping", "fleet"):
        ledger = simulator.ledger(namespace)
        assert ledger.delivered > ledger.lost == 0, namespace


class Switcher(Reader):
    """A reader on Numaplane's cluster. No pods run there, so this acts for the two Deployments."""

    def __init__(self, plane: ControlPlane, home: Path, operator: Operator) -> None:
        super().__init__(plane, home)
        self._system = plane.api.within(SYSTEM_NAMESPACE)
        self._operator = operator
        plane.kubectl("-n", SYSTEM_NAMESPACE, "create", "deployment", NUMAPLANE, "--image=none")
        held = {
            "holderIdentity": f"{NUMAPLANE}-{POD_SUFFIX}_0b6f1c52",
            "leaseDurationSeconds": 3600,
        }
        self._system.create(LEASE, {"metadata": {"name": LOCK}, "spec": held})

    def run(self, script: str) -> str:
        output = ""
        for command in script.replace("\\\n", "").splitlines():
            output += super().run(command)
            self._start_trimtab_once_installed()
            self._expire_lease_once_stopped()
        # In a pod, the host has the pod's name.
        return output.replace(f"{socket.gethostname()}_", f"trimtab-{POD_SUFFIX}_")

    def _start_trimtab_once_installed(self) -> None:
        deployment = self._system.find(DEPLOYMENT, "trimtab")
        if deployment and not deployment["status"]:
            self._operator.start("--leader-elect")
            self._operator.wait_for_log("is held by")
            counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
            status = dict.fromkeys(counts, deployment["spec"]["replicas"])
            self._system.patch_status(DEPLOYMENT, "trimtab", status | {"observedGeneration": 1})

    def _expire_lease_once_stopped(self) -> None:
        is_stopped = dig(self._system.get(DEPLOYMENT, NUMAPLANE), "spec", "replicas") == 0
        if is_stopped and NUMAPLANE in self._system.get(LEASE, LOCK)["spec"]["holderIdentity"]:
            self._system.patch(LEASE, LOCK, {"spec": {"leaseDurationSeconds": 1}})


@pytest.mark.private_plane
def test_the_switch_from_numaplane(
    plane: ControlPlane, simulator: Simulator, idle_operator: Operator, tmp_path: Path
) -> None:
    isb, pipeline = numaplane.leave_settled(Namespace(plane, "shop"), {}, {})

    Switcher(plane, tmp_path / "home", idle_operator).follow(SWITCH)

    assert [it.child()["metadata"]["generation"] for it in (isb, pipeline)] == [1, 1]
    assert_nothing_lost(simulator, pipeline.ns)
