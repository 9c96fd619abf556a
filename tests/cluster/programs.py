"""The operator and the Numaflow simulator, as processes on a control plane."""

import json
import re
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TypeVar

from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import OPERATOR, SIMULATOR
from tests.cluster.errors import ClusterError
from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.objects import Object
from tests.cluster.paths import PROGRAMS
from tests.cluster.probe import answers_ok, http_get
from tests.cluster.process import Log, Process
from tests.cluster.wait import TIMEOUT, wait_until

_SANITIZER_REPORT = re.compile(r"^(==\d+==.*Sanitizer|\S+:\d+:\d+: runtime error: )", re.MULTILINE)
_SANITIZER_OPTIONS = {"ASAN_OPTIONS": "detect_leaks=1", "UBSAN_OPTIONS": "print_stacktrace=1"}

# On a Pipeline: how many messages a second each of its simulated vertices moves.
RATE_ANNOTATION = "sim.trimtab.test/rate"

ProgramT = TypeVar("ProgramT", bound="Program")


def _daemon_address(plane: ControlPlane) -> str:
    """Where the simulator answers for the daemons. The port is the plane's, so no other has it."""
    return f"127.0.0.2:{plane.port}"


class Program(ABC):
    """A program of ours that can be run again and again. Every run's end is checked.

    `kubeconfig` and `environment` may be changed between runs. `log` spans them all. Leaving a
    `with` block stops the program.
    """

    def __init__(self, plane: ControlPlane, user: str, name: str) -> None:
        self.plane = plane
        self.user = user
        self.kubeconfig: Path | None = plane.credentials.token_kubeconfig(user)
        self.environment = _SANITIZER_OPTIONS | plane.environment
        self.log = Log(plane.logs / f"{name}.log")
        self._process: Process | None = None
        self._resources = ExitStack()

    def __enter__(self: ProgramT) -> ProgramT:
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            self.stop()

    @abstractmethod
    def _command(self) -> list[str | Path]: ...

    @abstractmethod
    def is_ready(self) -> bool: ...

    @property
    def process(self) -> Process:
        """The current run."""
        if self._process is None:
            raise ClusterError(f"{self.log.path.stem} has not been started")
        return self._process

    def start(self, *flags: str, wait: bool = True) -> None:
        if self._process:
            raise ClusterError(f"{self._process.name} has been started already")
        credentials = ["--kubeconfig", str(self.kubeconfig)] if self.kubeconfig else []
        command = [*self._command(), *credentials, *flags]
        self._process = Process(command, self.log.path, self.environment)
        if wait:
            self.wait_ready()

    def wait_ready(self) -> None:
        try:
            self.process.wait_ready(self.is_ready)
        except ClusterError:
            self.kill()  # Or `stop` would report the same failure again.
            raise

    def stop(self) -> None:
        """End the run, if there is one, with SIGTERM. It must exit 0, as a leak would prevent."""
        if process := self._process:
            process.send(signal.SIGTERM)
            if status := self.wait_exit():
                raise ClusterError(f"{process.name} exited with {status}\n{process.log.tail()}")

    def kill(self) -> None:
        """End the run with SIGKILL."""
        self.process.kill()
        self.wait_exit()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Hold the run with SIGSTOP for the length of a `with` block."""
        self.process.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send(signal.SIGCONT)

    def restart(self, *flags: str) -> None:
        """Stop, then start with these flags only."""
        self.stop()
        self.start(*flags)

    def wait_exit(self, timeout: float = TIMEOUT) -> int:
        """Wait for the run to end by itself and return its status. A sanitizer's report fails."""
        process, self._process = self.process, None
        status = process.wait(timeout)
        output = process.log.text()
        if report := _SANITIZER_REPORT.search(output):
            raise ClusterError(f"a sanitizer caught {process.name}:\n{output[report.start() :]}")
        return status

    def records(self) -> list[Object]:
        """The JSON lines that have been logged."""
        lines = self.log.text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def wait_for_log(self, text: str, *, timeout: float = TIMEOUT) -> str:
        """The first line, of any run, that contains `text`."""
        __tracebackhide__ = True
        return wait_until(
            lambda: next((line for line in self.log.text().splitlines() if text in line), None),
            f"{self.log.path.stem} to log {text!r}",
            timeout=timeout,
            explain=self.log.tail,
        )


class Operator(Program):
    """`trimtab run`. A second one on the same control plane needs a `name` for its log."""

    def __init__(self, plane: ControlPlane, name: str = "trimtab") -> None:
        super().__init__(plane, OPERATOR, name)
        self.probe_port = self._resources.enter_context(reserved_port())
        self.metrics_port = self._resources.enter_context(reserved_port())

    def _command(self) -> list[str | Path]:
        return [
            *(PROGRAMS / "trimtab", "run"),
            *("--metrics-bind-address", f"{LOOPBACK}:{self.metrics_port}"),
            *("--health-probe-bind-address", f"{LOOPBACK}:{self.probe_port}"),
            *("--daemon-access", f"http://{_daemon_address(self.plane)}"),
        ]

    def is_ready(self) -> bool:
        return answers_ok(self.probe_port, "/readyz")

    def probe(self, path: str) -> tuple[int, str]:
        """The status and body of a GET on the probe listener."""
        return http_get(self.probe_port, path)

    def metrics(self) -> str:
        return http_get(self.metrics_port, "/metrics")[1]

    def series(self, metric: str, /, **labels: str) -> list[float]:
        """The present values of the metric's series that have these labels."""
        wanted = {f'{label}="{value}"' for label, value in labels.items()}
        samples = re.findall(rf"^{metric}(?:{{(.*)}})? (\S+)$", self.metrics(), re.MULTILINE)
        return [float(value) for its_labels, value in samples if wanted <= {*its_labels.split(",")}]


@dataclass(frozen=True)
class Ledger:
    """The simulator's count of messages. Each one produced is in one of the other three."""

    produced: int
    delivered: int
    lost: int
    buffered: int


class Simulator(Program):
    """`numaflow-sim`, which stands in for Numaflow's controller."""

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane, SIMULATOR, "numaflow-sim")
        self._ledger_file = plane.directory / "ledger.json"
        self._ledger_lock = threading.Lock()

    def ledger(self, namespace: str) -> Ledger:
        """The present sum over every Pipeline that the namespace has had during this run."""
        with self._ledger_lock:
            self._ledger_file.unlink(missing_ok=True)
            self.process.send(signal.SIGUSR1)
            wait_until(self._ledger_file.exists, "the simulator's ledger", explain=self.log.tail)
            pipelines = json.loads(self._ledger_file.read_text())["pipelines"]
        accounts = [each for key, each in pipelines.items() if key.startswith(f"{namespace}/")]
        return Ledger(*(sum(each[column.name] for each in accounts) for column in fields(Ledger)))

    def wait_ledger(self, namespace: str, holds: Callable[[Ledger], object], what: str) -> Ledger:
        __tracebackhide__ = True

        def probe() -> Ledger | None:
            ledger = self.ledger(namespace)
            return ledger if holds(ledger) else None

        return wait_until(probe, what, explain=lambda: str(self.ledger(namespace)))

    def _command(self) -> list[str | Path]:
        return [
            *(PROGRAMS / "numaflow-sim", "--ledger-file", self._ledger_file),
            *("--daemon-address", _daemon_address(self.plane)),
        ]

    def is_ready(self) -> bool:
        return re.search(r"\bready\b", self.process.log.text()) is not None
