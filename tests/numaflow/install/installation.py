"""A cluster that starts with nothing of Trimtab's, and what its administrator does and sees."""

import json
import os
import re
from pathlib import Path

import yaml

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import OPERATOR, SYSTEM_NAMESPACE
from tests.cluster.objects import Object, dig
from tests.cluster.wait import TIMEOUT, wait_until
from tests.e2e.harness.rollouts import name_of
from tests.numaflow.install.releases import Release
from tests.numaflow.node.node import Node
from tests.numaflow.workloads import POD

NAME = "trimtab"  # Of the Deployment, and of its container.
LEASE = "numaplane-controller-lock"


def container_status(pod: Object) -> Object:
    return dict(dig(pod, "status", "containerStatuses", 0) or {})


def holder(lease: Object) -> str:
    """The pod that holds it, if any does."""
    return str(lease["spec"].get("holderIdentity", "")).partition("_")[0]


class Installation:
    def __init__(self, plane: ControlPlane, node: Node) -> None:
        self.plane, self.node = plane, node
        self.api = plane.api.within(SYSTEM_NAMESPACE)

    def apply(self, release: Release) -> None:
        """Through an overlay that names the image, as docs/install.md has it."""
        overlay = self.plane.directory / f"overlay-{release.tag}"
        overlay.mkdir(exist_ok=True)
        kustomization = {
            "resources": [os.path.relpath(release.manifests, overlay)],
            "images": [{"name": "localhost/trimtab", "newTag": release.tag}],
        }
        (overlay / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
        self.plane.kubectl("apply", "--warnings-as-errors", "-k", overlay)

    def wait_rolled_out(self) -> None:
        try:
            flags = f"--namespace={SYSTEM_NAMESPACE}", f"--timeout={TIMEOUT}s"
            self.plane.kubectl("rollout", "status", f"deployment/{NAME}", *flags)
        finally:
            self.node.check(SYSTEM_NAMESPACE)

    def pods(self) -> list[str]:
        return self.api.names(POD, labels=f"app.kubernetes.io/name={NAME}")

    def wait_leader(self, *, other_than: str = "") -> str:
        """The pod that holds the Lease, and is not on its way out."""
        __tracebackhide__ = True

        def probe() -> str | None:
            lease = self.api.find(kinds.LEASE, LEASE)
            pods = self.api.list(POD)
            staying = {name_of(it) for it in pods if "deletionTimestamp" not in it["metadata"]}
            return holder(lease) if lease and holder(lease) in staying - {other_than} else None

        return wait_until(probe, "a pod to take the Lease")

    def process(self, pod: str) -> Path:
        """The directory of its program under /proc."""
        uid = self.api.get(POD, pod)["metadata"]["uid"]
        [pid] = (each.pid for each in self.node.pods() if each.metadata["uid"] == uid)
        return Path("/proc", str(pid))

    def log(self, pod: str) -> str:
        return self._read_log(f"{pod}.{NAME}")

    def node_log(self) -> str:
        return self._read_log("node")

    def assert_no_trouble(self, *pods: Object) -> None:
        """No request has been refused, and these pods have neither restarted nor complained."""
        __tracebackhide__ = True
        assert not self.plane.unauthorized(0, OPERATOR)
        for pod in pods:
            log = self.log(name_of(pod))
            assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}, log
            assert not re.search("forbidden", log, re.IGNORECASE), log
            assert container_status(pod)["restartCount"] == 0

    def _read_log(self, name: str) -> str:
        path = self.plane.logs / SYSTEM_NAMESPACE / f"{name}.log"
        return path.read_text() if path.exists() else ""
