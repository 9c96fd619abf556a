"""Child processes that log to a file and never outlive us."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.errors import ClusterError
from tests.cluster.wait import TIMEOUT, wait_until

# The parent-death signal comes when the *thread* that forked ends, so a lasting one forks them all.
_SPAWNER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="spawner")

_START_TIMEOUT = 90.0


class Log:
    """What is appended to a file from now on, or from the offset `start`."""

    def __init__(self, path: Path, start: int | None = None) -> None:
        path.touch()
        self.path = path
        self._start = path.stat().st_size if start is None else start

    def text(self) -> str:
        with self.path.open("rb") as file:
            file.seek(self._start)
            return file.read().decode(errors="replace")

    def tail(self, lines: int = 40) -> str:
        return "\n".join(self.text().splitlines()[-lines:])


class Process:
    """One run of a program."""

    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str]) -> None:
        if not os.access(command[0], os.X_OK):
            raise ClusterError(f"{command[0]} is missing; the Makefile's targets provide it")
        self.name = Path(command[0]).name
        self.log = Log(log)
        with log.open("ab") as output:
            self._child = _SPAWNER.submit(
                lambda: subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *command],
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    # Ctrl-C must reach only us, so that things stop in order.
                    start_new_session=True,
                )
            ).result()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def wait_ready(self, is_ready: Callable[[], object]) -> None:
        """Wait for `is_ready`, but no longer than the process lives."""

        def probe() -> object:
            if not self.running:
                status = self._child.returncode
                raise ClusterError(f"{self.name} exited with status {status}\n{self.log.tail()}")
            return is_ready()

        wait_until(probe, f"{self.name} to be ready", timeout=_START_TIMEOUT, explain=self.log.tail)

    def wait(self, timeout: float = TIMEOUT) -> int:
        """Return the exit status, which is minus the signal if one ended the process."""
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise ClusterError(
                f"{self.name} did not exit within {timeout:g} s\n{self.log.tail()}"
            ) from None

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
