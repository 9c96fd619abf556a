"""A container's life as the kubelet leads it: starts, probes, restarts, and the orderly end."""

import http.client
import signal
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timezone
from http import HTTPStatus
from typing import Protocol

from tests.cluster.objects import Object, dig
from tests.cluster.transport import UNREACHABLE
from tests.numaflow.node.images import Images
from tests.numaflow.node.inputs import expand
from tests.numaflow.node.sandbox import ImageRoot, Run, Sandbox

# The kubelet's own figures, in seconds.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 10, 300
_LEAST_GRACE = 2

# Numaflow's servers sign their own certificates at each start.
UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
UNVERIFIED.check_hostname = False
UNVERIFIED.verify_mode = ssl.CERT_NONE


def timestamp() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


class Owner(Protocol):
    """What a container needs of its pod."""

    spec: Object

    def note(self, news: str) -> None: ...
    def report(self) -> None: ...
    def spawn(self, work: Callable[[], object]) -> threading.Thread: ...


class Container:
    """One that `completes` is not started again once it has succeeded."""

    def __init__(
        self, pod: Owner, spec: Object, images: Images, sandbox: Sandbox, *, completes: bool
    ) -> None:
        self.name: str = spec["name"]
        self.completes = completes
        self.is_started = self.is_ready = False
        self._pod, self._spec, self._images, self._sandbox = pod, spec, images, sandbox
        self._state: Object = {"waiting": {"reason": "PodInitializing"}}
        self._last_state: Object = {}
        self._restarts = 0
        self._run: Run | None = None
        self._lock = threading.Lock()  # No run begins once `_stopping` is set.
        self._stopping, self._idle = threading.Event(), threading.Event()
        self._idle.set()

    @property
    def has_succeeded(self) -> bool:
        return bool(dig(self._state, "terminated", "exitCode") == 0)

    @property
    def pid(self) -> int:
        """Of its latest run."""
        assert self._run
        return self._run.pid

    def status(self) -> Object:
        return {
            "name": self.name,
            "image": self._spec["image"],
            "imageID": "",
            "started": self.is_started,
            "ready": self.is_ready,
            "restartCount": self._restarts,
            "state": self._state,
            "lastState": self._last_state,
        }

    def keep_running(self) -> None:
        back_off = 0
        while self._run_once() and not (self.completes and self.has_succeeded):
            if back_off and not self._stopping.is_set():
                self._last_state = self._state
                self._state = {"waiting": {"reason": "CrashLoopBackOff"}}
            self._pod.report()
            # The kubelet learns of an exit at its next look, a second later.
            self._stopping.wait(back_off or 1)
            back_off = min(2 * back_off or _FIRST_BACK_OFF, _LONGEST_BACK_OFF)
        self._pod.report()

    def stop(self, deadline: float) -> None:
        if run := self._end_restarts():
            self._end(run, deadline)

    def kill(self) -> None:
        if run := self._end_restarts():
            run.send(signal.SIGKILL)
            self._idle.wait()

    def _end(self, run: Run, deadline: float) -> None:
        """Run its hook, send SIGTERM, and at the deadline SIGKILL."""
        if hook := dig(self._spec, "lifecycle", "preStop", "exec", "command"):
            self._start(hook, []).wait()
        run.send(signal.SIGTERM)
        if not self._idle.wait(max(deadline - time.monotonic(), _LEAST_GRACE)):
            self._pod.note(f"{self.name} is killed")
            run.send(signal.SIGKILL)
            self._idle.wait()

    def _end_restarts(self) -> Run | None:
        with self._lock:
            self._stopping.set()
            return None if self._idle.is_set() else self._run

    def _start(self, command: list[str], arguments: list[str]) -> Run:
        env = self._sandbox.env
        line = [*self._images.command(self._spec["image"], command, env), *arguments]
        return Run(self._sandbox, [expand(word, env) for word in line])

    def _run_once(self) -> bool:
        """Return False if it was not to run any more."""
        with self._lock:
            if self._stopping.is_set():
                return False
            is_restart = self._run is not None
            self._run = run = self._start(self._spec.get("command", []), self._spec.get("args", []))
            self._idle.clear()
        self._pod.note(f"{self.name} started")
        started_at, ended = timestamp(), threading.Event()
        if "terminated" in self._state:
            self._last_state = self._state
        self._restarts += is_restart
        self._state = {"running": {"startedAt": started_at}}
        self._pod.spawn(lambda: self._probe(run, ended))

        code = run.wait()
        with self._lock:
            ended.set()
            self.is_started = self.is_ready = False
        outcome = {"exitCode": code, "reason": "Error" if code else "Completed"}
        self._state = {"terminated": outcome | {"startedAt": started_at, "finishedAt": timestamp()}}
        self._pod.note(f"{self.name} exited with {code}")
        self._idle.set()
        return True

    def _probe(self, run: Run, ended: threading.Event) -> None:
        def mark(*, ready: bool) -> None:
            with self._lock:
                if not ended.is_set():
                    self.is_started, self.is_ready = True, ready
            self._pod.report()

        if probe := self._spec.get("startupProbe"):
            self._pod.report()
            delay = probe.get("initialDelaySeconds", 0)
            while not ended.wait(delay) and not self._passes(probe):
                delay = probe["periodSeconds"]

        # Not for Numaflow's containers, which dozens of pods on a few cores could make miss theirs.
        if "livenessProbe" in self._spec and isinstance(self._sandbox.root, ImageRoot):
            self._pod.spawn(lambda: self._end_if_dead(run, ended))

        probe = self._spec.get("readinessProbe")
        mark(ready=not probe and not self.completes)
        if probe:
            delay, failures = probe.get("initialDelaySeconds", 0), 0
            while not ended.wait(delay):
                delay = probe["periodSeconds"]
                failures = 0 if self._passes(probe) else failures + 1
                mark(ready=not failures or (self.is_ready and failures < probe["failureThreshold"]))

    def _end_if_dead(self, run: Run, ended: threading.Event) -> None:
        probe = self._spec["livenessProbe"]
        delay, failures = probe.get("initialDelaySeconds", 0), 0
        while not ended.wait(delay) and not self._stopping.is_set():
            delay = probe["periodSeconds"]
            failures = 0 if self._passes(probe) else failures + 1
            if failures == probe["failureThreshold"]:
                self._pod.note(f"{self.name} failed its liveness probe")
                self._end(run, time.monotonic() + self._pod.spec["terminationGracePeriodSeconds"])

    def _passes(self, probe: Object) -> bool:
        target, timeout = probe["httpGet"], probe["timeoutSeconds"]
        named = {it.get("name"): it["containerPort"] for it in self._spec.get("ports", [])}
        peer = self._sandbox.host.address, named.get(target["port"], target["port"])
        connection = (
            http.client.HTTPSConnection(*peer, timeout=timeout, context=UNVERIFIED)
            if target["scheme"] == "HTTPS"
            else http.client.HTTPConnection(*peer, timeout=timeout)
        )
        try:
            with closing(connection):
                connection.request("GET", target["path"])
                status = connection.getresponse().status
        except UNREACHABLE:
            return False
        if status >= HTTPStatus.BAD_REQUEST:
            self._pod.note(f"{self.name} answered a probe with {status}")
        return status < HTTPStatus.BAD_REQUEST
