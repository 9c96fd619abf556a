"""A pod's life: its containers in their order, its status, and its graceful deletion."""

import shutil
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path

from tests.cluster.api import Api
from tests.cluster.objects import Object
from tests.cluster.transport import ApiError
from tests.numaflow.node import inputs
from tests.numaflow.node.container import Container, timestamp
from tests.numaflow.node.images import Images
from tests.numaflow.node.network import GATEWAY, Host, new_host, resolver_config
from tests.numaflow.node.sandbox import ImageRoot, MachineRoot, Sandbox
from tests.numaflow.workloads import POD

NODE_NAME = "node"

# How the server says that the pod has gone, or that another has taken its name.
_OUTDATED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


@dataclass(frozen=True)
class Machine:
    """What all pods share. `faults` has the node's own failures, by the namespace that they hit."""

    api: Api
    images: Images
    storage: Path
    logs: Path
    faults: dict[str, str] = field(default_factory=dict)


@dataclass
class Life:
    """When a pod came to each stage, by the monotonic clock. It outlasts the pod."""

    namespace: str
    labels: dict[str, str]
    created: float = field(default_factory=time.monotonic)
    ready: float | None = None
    terminating: float | None = None
    gone: float | None = None


class Pod:
    def __init__(self, machine: Machine, obj: Object) -> None:
        self.metadata: Object = obj["metadata"]
        self.spec: Object = obj["spec"]
        self.namespace: str = self.metadata["namespace"]
        self.name: str = self.metadata["name"]
        self.hostname: str = self.spec.get("hostname", self.name)[:63]
        self.times = Life(self.namespace, self.metadata.get("labels", {}))
        self.address = ""  # While it has none, it is behind no Service and reports nothing.
        self._machine = machine
        self._api = machine.api.within(self.namespace)
        self._directory: Path = machine.storage / self.metadata["uid"]
        self._logs = machine.logs / self.namespace
        self._inits: list[Container] = []
        self._mains: list[Container] = []
        self._phase, self._start_time = "Pending", timestamp()
        self._reported: Object = {}
        self._reporting = threading.Lock()
        self._deadline: float | None = None
        self._ending = threading.Event()
        self._life = self.spawn(self._live)

    @property
    def is_terminating(self) -> bool:
        return self._ending.is_set()

    @property
    def is_ready(self) -> bool:
        lasting = [each for each in self._inits if not each.completes] + self._mains
        return self._phase == "Running" and all(each.is_ready for each in lasting)

    @property
    def pid(self) -> int:
        """Of the program in its only container, as this process sees it."""
        [container] = self._mains
        return container.pid

    def terminate(self, grace: float) -> None:
        if not self.is_terminating:
            self.times.terminating = time.monotonic()
            self._deadline = self.times.terminating + grace
            self._ending.set()

    def abandon(self) -> None:
        """Kill its processes and tell nobody, so that no controller replaces it."""
        self._deadline = None
        self._ending.set()
        self._kill()  # It may be waiting out a grace period already.
        self._life.join()

    def note(self, news: str) -> None:
        with (self._logs / "node.log").open("a") as log:
            print(f"{datetime.now():%H:%M:%S.%f}"[:-3], f"{self.name}: {news}", file=log)

    def spawn(self, work: Callable[[], object]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception:
                self._machine.faults.setdefault(self.namespace, traceback.format_exc())

        thread = threading.Thread(target=guarded, name=self.name, daemon=True)
        thread.start()
        return thread

    def report(self) -> None:
        with self._reporting:
            status = self._status()
            if self.is_ready and not self.times.ready:
                self.times.ready = time.monotonic()
            if self.address and status != self._reported and not self._is_abandoned:
                self._reported = status
                # With the UID, the server refuses it for a later pod of the same name.
                patch = {"metadata": {"uid": self.metadata["uid"]}, "status": status}
                self._request("PATCH", patch, "status")

    @property
    def _is_abandoned(self) -> bool:
        return self.is_terminating and self._deadline is None

    def _live(self) -> None:
        self._logs.mkdir(exist_ok=True)
        # The server deletes a pod that is bound to no node at once, with no grace period.
        binding = {"metadata": {"name": self.name}, "target": {"kind": "Node", "name": NODE_NAME}}
        self._request("POST", binding, "binding")
        with new_host() as host:
            self._prepare(host)
            starter = self.spawn(self._start)
            self._ending.wait()
            self._stop()
            starter.join()
            self._conclude()
            with self._reporting:
                self.address = ""
        shutil.rmtree(self._directory, ignore_errors=True)
        if not self._is_abandoned:
            # Only now, since Numaflow asks about a drain as soon as no source has a Pod.
            uid = self.metadata["uid"]
            self.times.gone = time.monotonic()
            self._request("DELETE", {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
            self.note("gone")

    def _prepare(self, host: Host) -> None:
        """Make its containers, once every Secret, ConfigMap and claim that they need exists."""
        self.address = host.address
        while not self.is_terminating:
            try:
                self._make_containers(host)
                return
            except ApiError as error:
                if error.code != HTTPStatus.NOT_FOUND:
                    raise
                self.note(error.message)
                self._ending.wait(1)

    def _make_containers(self, host: Host) -> None:
        images, storage = self._machine.images, self._machine.storage
        volumes = {
            each["name"]: inputs.prepare_volume(self._api, each, self._directory, storage)
            for each in self.spec.get("volumes", [])
        }
        etc = {f"/etc/{name}": self._directory / f"etc.{name}" for name in ("hosts", "resolv.conf")}
        etc["/etc/hosts"].write_text(f"127.0.0.1 localhost\n{host.address} {self.hostname}\n")
        etc["/etc/resolv.conf"].write_text(resolver_config(self.namespace))
        pod = {"metadata": self.metadata, "spec": self.spec, "status": {"podIP": host.address}}
        # The others are Numaflow's, of which none calls the API server.
        logs_in = any(each["image"] in images.loaded for each in self.spec["containers"])
        if logs_in:
            for volume in filter(inputs.is_service_account, self.spec.get("volumes", [])):
                inputs.project_service_account(self._api, pod, volume, volumes[volume["name"]])

        def container(spec: Object, completes: bool) -> Container:
            mounts = {it["mountPath"]: volumes[it["name"]] for it in spec.get("volumeMounts", [])}
            env = (inputs.API_VARIABLES if logs_in else {}) | inputs.environment(
                self._api, pod, spec
            )
            log = self._logs / f"{self.name}.{spec['name']}.log"
            sandbox = Sandbox(host, self.hostname, self._root_of(spec), etc | mounts, env, log)
            return Container(self, spec, images, sandbox, completes=completes)

        # A sidecar is an init container that has a restart policy of its own.
        inits = self.spec.get("initContainers", [])
        self._inits = [container(each, "restartPolicy" not in each) for each in inits]
        is_job = self.spec["restartPolicy"] != "Always"
        self._mains = [container(each, is_job) for each in self.spec["containers"]]

    def _root_of(self, container: Object) -> MachineRoot | ImageRoot:
        images = self._machine.images
        if image := images.loaded.get(container["image"]):
            security = self.spec["securityContext"] | container.get("securityContext", {})
            return ImageRoot(image, security)
        return MachineRoot(images.files())

    def _start(self) -> None:
        for container in self._inits:
            runner = self.spawn(container.keep_running)
            if container.completes:
                runner.join()
            while runner.is_alive() and not container.is_started:
                runner.join(0.05)
        if not self.is_terminating:
            self._phase = "Running"
            for runner in [self.spawn(each.keep_running) for each in self._mains]:
                runner.join()
        if not self.is_terminating:  # A Job's pod has done its work.
            self._conclude()

    def _stop(self) -> None:
        """Sidecars go last, and in reverse: `numa` needs its function while it finishes a batch."""
        if (deadline := self._deadline) is None:
            self._kill()
            return
        self.note("terminating")
        first = self._mains + [each for each in self._inits if each.completes]
        for stopper in [self.spawn(partial(each.stop, deadline)) for each in first]:
            stopper.join()
        for container in reversed(self._inits):
            container.stop(deadline)

    def _kill(self) -> None:
        for container in self._inits + self._mains:
            container.kill()

    def _conclude(self) -> None:
        succeeded = self._mains and all(each.has_succeeded for each in self._mains)
        self._phase = "Succeeded" if succeeded else "Failed"
        self.report()

    def _status(self) -> Object:
        facts = {
            "PodScheduled": True,
            "Initialized": self._phase != "Pending",
            "ContainersReady": self.is_ready,
            "Ready": self.is_ready,
        }
        earlier = {(it["type"], it["status"]): it for it in self._reported.get("conditions", [])}
        conditions = [
            earlier.get((type_, str(holds)))
            or {"type": type_, "status": str(holds), "lastTransitionTime": timestamp()}
            for type_, holds in facts.items()
        ]
        return {
            "phase": self._phase,
            "conditions": conditions,
            "startTime": self._start_time,
            "hostIP": GATEWAY,
            "podIP": self.address,
            "podIPs": [{"ip": self.address}],
            # One that has done its work reads as ready, and Numaflow counts no pod until it does.
            "initContainerStatuses": [
                each.status() | {"ready": each.has_succeeded if each.completes else each.is_ready}
                for each in self._inits
            ],
            "containerStatuses": [each.status() for each in self._mains],
        }

    def _request(self, method: str, body: Object, *subresource: str) -> None:
        path = POD.path(self.namespace, self.name, *subresource)
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            self._api.transport.request(method, path, body, content_type=form)
        except ApiError as error:
            if error.code not in _OUTDATED and "metadata.uid" not in error.message:
                raise
