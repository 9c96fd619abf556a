"""What a pod of the Deployment is, and what the kubelet's probes and signals do to it."""

import os
import re
import signal
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.crds import numaflow_crds
from tests.cluster.objects import Object, dig
from tests.cluster.wait import wait_until
from tests.numaflow.install.installation import LEASE, NAME, Installation, container_status, holder
from tests.numaflow.install.releases import Release
from tests.numaflow.workloads import POD

USER = "65532"
GRACE_SECONDS = 15
# What a container runtime adds to an image.
MOUNTS = {"/etc/hosts", "/etc/resolv.conf", "/var/run/secrets/kubernetes.io/serviceaccount"}


def fields(process: Path) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):\s*(.*)", (process / "status").read_text(), re.MULTILINE))


def mounts(process: Path) -> dict[str, list[str]]:
    """The options of each, but for the kernel's own file systems."""
    rows = (line.split() for line in (process / "mountinfo").read_text().splitlines())
    return {it[4]: it[5].split(",") for it in rows if not it[4].startswith(("/dev", "/proc"))}


def test_each_pod_has_only_the_image_and_no_privilege(running: Installation, new: Release) -> None:
    pods = running.pods()
    assert len(pods) == 2
    assert running.wait_leader() in pods

    for process in map(running.process, pods):
        assert (process / "root").samefile(new.image.root)
        assert (process / "exe").samefile(new.image.root / "usr/bin/trimtab")
        assert mounts(process).keys() == {"/", *MOUNTS}
        assert "ro" in mounts(process)["/"]

        status = fields(process)
        assert status["NSpid"].split()[-1] == "1"
        assert status["NoNewPrivs"] == "1"
        assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0}
        for kind in ("Uid", "Gid"):
            inside, outside, count = (process / f"{kind.lower()}_map").read_text().split()
            assert (inside, count, {*status[kind].split()}) == (USER, "1", {outside})
        assert int(status["VmHWM"].removesuffix(" kB")) < 64 << 10, "more than it requests"

    running.assert_no_trouble(*running.api.list(POD))


def test_pods_are_ready_only_once_numaflow_is_installed(
    cluster: Installation, new: Release
) -> None:
    cluster.apply(new)

    def unready() -> set[str]:
        return {*re.findall(r"(\S+): trimtab answered a probe with 503", cluster.node_log())}

    wait_until(lambda: len(unready()) == 2, "both pods to fail a probe", explain=cluster.node_log)
    assert not dig(cluster.api.get(kinds.DEPLOYMENT, NAME), "status", "readyReplicas")

    cluster.plane.install_crds(numaflow_crds())
    cluster.wait_rolled_out()
    assert cluster.pods() == sorted(unready())
    assert [container_status(it)["restartCount"] for it in cluster.api.list(POD)] == [0, 0]


def test_a_deleted_leader_gives_up_the_lease_and_exits_in_time(running: Installation) -> None:
    leader = running.wait_leader()

    with running.api.record(POD) as pods, running.api.record(kinds.LEASE) as leases:
        running.api.delete(POD, leader)
        running.api.wait_gone(POD, leader, timeout=GRACE_SECONDS)
        successor = running.wait_leader(other_than=leader)

    last = pods.history(leader)[-1]
    assert dig(container_status(last), "state", "terminated", "exitCode") == 0
    holders = dict.fromkeys([leader, *map(holder, leases.history(LEASE))])
    assert [*holders] == [leader, "", successor]
    running.wait_rolled_out()
    running.assert_no_trouble(last, *running.api.list(POD))


def test_a_leader_that_hangs_is_replaced_and_restarted(running: Installation) -> None:
    leader = running.wait_leader()

    def wait_container(what: str, **expected: object) -> Object:
        def holds(pod: Object) -> bool:
            return expected.items() <= container_status(pod).items()

        return container_status(running.api.wait_for(POD, leader, holds, what, timeout=90))

    os.kill(int(running.process(leader).name), signal.SIGSTOP)

    successor = running.wait_leader(other_than=leader)
    wait_container("unready", ready=False, restartCount=0)
    restarted = wait_container("restarted", ready=True, restartCount=1)
    assert restarted["lastState"]["terminated"]["exitCode"] == 128 + signal.SIGKILL
    assert running.wait_leader() == successor
    assert f"{leader}: trimtab failed its liveness probe" in running.node_log()
    running.assert_no_trouble(running.api.get(POD, successor))
