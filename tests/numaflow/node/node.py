"""The node: it follows the cluster's Pods and Services, and makes them real."""

from __future__ import annotations

import json
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import SERVICE, Kind
from tests.cluster.objects import Object
from tests.numaflow.node.dns import name_server
from tests.numaflow.node.images import Images
from tests.numaflow.node.network import bridge
from tests.numaflow.node.pod import NODE_NAME, Life, Machine, Pod
from tests.numaflow.node.services import Services
from tests.numaflow.workloads import POD, workload_controllers

_NODE = Kind("v1", "Node", "nodes")

# The API server finds a Service's pods, for its proxy, in what the first two write. The last gives
# each namespace the certificate by which its pods know that server.
_CONTROLLERS = "endpoint", "endpointslice", "root-ca-cert-publisher"

# Longer than any run, so that a watch never has to be resumed.
_WATCH_SECONDS = 24 * 3600


class Node:
    """Runs every pod of a control plane during a `with` block.

    A pod's hostPath lies under `storage`. Its containers log to `logs`, in a directory for each
    namespace.
    """

    def __init__(self, plane: ControlPlane, images: Images, logs: Path) -> None:
        self.storage = plane.directory / "node"
        self._plane = plane
        self._machine = Machine(plane.api, images, self.storage, logs)
        self._pods: dict[str, Pod] = {}
        self._lives: dict[str, Life] = {}
        self._closed: set[str] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Node:
        self.storage.mkdir()
        services = Services(self.pods)
        with ExitStack() as resources:
            resources.enter_context(bridge(self.storage))
            resources.enter_context(name_server(services.lookup))
            resources.callback(services.close)
            resources.callback(self._abandon_all)
            self._plane.api.create(_NODE, {"metadata": {"name": NODE_NAME}})
            resources.enter_context(self._following(SERVICE, services.update))
            resources.enter_context(self._following(POD, self._update))
            resources.enter_context(workload_controllers(self._plane, *_CONTROLLERS))
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def pods(self) -> list[Pod]:
        with self._lock:
            return list(self._pods.values())

    def lives(self, namespace: str) -> list[Life]:
        """Of all pods that it has ever had, the oldest first."""
        with self._lock:
            return [life for life in self._lives.values() if life.namespace == namespace]

    def check(self, namespace: str) -> None:
        """Fail if the node itself has failed, so that nobody waits for a pod that cannot come."""
        faults = self._machine.faults
        if fault := faults.get(namespace) or faults.get(""):
            raise ClusterError(f"the node failed:\n{fault}")

    def close_namespace(self, namespace: str) -> None:
        """Kill its pods, and start no more there."""
        with self._lock:
            self._closed.add(namespace)
        for pod in self.pods():
            if pod.namespace == namespace:
                pod.abandon()

    def _abandon_all(self) -> None:
        self._machine.faults.setdefault("", "it has been stopped")
        for pod in self.pods():
            pod.abandon()

    def _update(self, obj: Object, is_gone: bool) -> None:
        metadata = obj["metadata"]
        with self._lock:
            if metadata["namespace"] in self._closed:
                return
            pod = self._pods.get(metadata["uid"]) or Pod(self._machine, obj)
            self._pods[metadata["uid"]] = pod
            self._lives[metadata["uid"]] = pod.times
            if is_gone:
                del self._pods[metadata["uid"]]
        pod.metadata = metadata
        if is_gone or "deletionTimestamp" in metadata:
            pod.terminate(metadata.get("deletionGracePeriodSeconds", 0))

    @contextmanager
    def _following(self, kind: Kind, update: Callable[[Object, bool], None]) -> Iterator[None]:
        transport = self._plane.api.transport
        with closing(transport.connection(timeout=None)) as connection:
            path = f"{kind.path()}?watch=true&timeoutSeconds={_WATCH_SECONDS}"
            connection.request("GET", path, headers=transport.headers)
            channel, stream = connection.sock, connection.getresponse()

            def read() -> None:
                try:
                    for event in map(json.loads, stream):
                        update(event["object"], event["type"] == "DELETED")
                    raise ClusterError(f"the watch of {kind.plural} ended")
                except Exception:
                    self._machine.faults.setdefault("", traceback.format_exc())

            reader = threading.Thread(target=read, name=kind.plural, daemon=True)
            reader.start()
            try:
                yield
            finally:
                with suppress(OSError):
                    channel.shutdown(socket.SHUT_RDWR)
                reader.join()
