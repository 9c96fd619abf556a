"""Running a program with a pod's network and a container's files, through bubblewrap."""

import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.errors import ClusterError
from tests.numaflow.node.network import Host

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ssl/certs")


@dataclass(frozen=True)
class Sandbox:
    """Numaflow's paths are fixed, so every container gets a root of its own.

    Process ids are shared, since the hook that stops a nats-server signals it by its id.
    """

    host: Host
    hostname: str
    programs: Sequence[Path]
    mounts: Mapping[str, Path]
    env: Mapping[str, str]
    log: Path

    def arguments(self) -> list[str | Path]:
        line: list[str | Path] = [*self.host.enter, "bwrap", "--die-with-parent", "--chdir", "/"]
        line += ["--unshare-uts", "--hostname", self.hostname]
        line += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
        for path in map(str, (*_SYSTEM, *self.programs)):
            line += ["--ro-bind-try", path, path]
        for target, source in sorted(self.mounts.items()):
            line += ["--bind", source, target]
        return line


class Run:
    """One run of a program in a sandbox. It is killed if the thread that started it ends."""

    def __init__(self, sandbox: Sandbox, command: Sequence[str]) -> None:
        env = {"PATH": os.environ["PATH"], "HOSTNAME": sandbox.hostname, **sandbox.env}
        receiver, sender = os.pipe()
        with sandbox.log.open("ab") as log, os.fdopen(receiver) as report:
            self._wrapper = subprocess.Popen(
                [*sandbox.arguments(), "--info-fd", str(sender), "--", *command],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[sender],
                start_new_session=True,
            )
            os.close(sender)
            if not (info := report.read()):
                raise ClusterError(f"bubblewrap did not start {command[0]}: see {sandbox.log}")
        # Bubblewrap passes no signal on, so they go to the program itself.
        self._pid: int = json.loads(info)["child-pid"]

    def wait(self) -> int:
        return self._wrapper.wait()

    def send(self, number: signal.Signals) -> None:
        if self._wrapper.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)
