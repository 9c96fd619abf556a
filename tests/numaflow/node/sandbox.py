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
from tests.cluster.objects import Object, dig
from tests.numaflow.node.images import Image
from tests.numaflow.node.network import Host

Line = list[str | Path]

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ssl/certs")


@dataclass(frozen=True)
class MachineRoot:
    """This machine's system directories, and these programs.

    Process ids are shared, since the hook that stops a nats-server signals it by its id.
    """

    programs: Sequence[Path]

    def arguments(self, mounts: Line) -> Line:
        line: Line = ["--tmpfs", "/tmp"]
        for path in map(str, (*_SYSTEM, *self.programs)):
            line += ["--ro-bind-try", path, path]
        return line + mounts


class ImageRoot:
    """An image's files and nothing else, with the program as process 1.

    The tests' user namespace has a single user. So the image's user is that one under another
    number, in a user namespace of the container's own.
    """

    def __init__(self, image: Image, security: Object) -> None:
        """`security` is the container's securityContext, laid over the pod's."""
        uid, gid = image.user.split(":")
        self._files = image.root
        self._uid = str(security.get("runAsUser", uid))
        self._gid = str(security.get("runAsGroup", gid))
        self._is_read_only = security.get("readOnlyRootFilesystem", False)
        # Bubblewrap gives no privilege, which must not pass for the doing of a spec that wants one.
        drops_all = dig(security, "capabilities") == {"drop": ["ALL"]}
        if not drops_all or security.get("allowPrivilegeEscalation", True):
            raise ClusterError(f"the node runs an image only without privileges: {security}")

    def arguments(self, mounts: Line) -> Line:
        return [
            *("--unshare-user", "--uid", self._uid, "--gid", self._gid, "--cap-drop", "ALL"),
            *("--unshare-pid", "--as-pid-1", "--unshare-ipc"),
            *("--bind", self._files, "/", *mounts),
            *(("--remount-ro", "/") if self._is_read_only else ()),
        ]


@dataclass(frozen=True)
class Sandbox:
    """Numaflow's paths are fixed, so every container gets a root of its own."""

    host: Host
    hostname: str
    root: MachineRoot | ImageRoot
    mounts: Mapping[str, Path]
    env: Mapping[str, str]
    log: Path

    def arguments(self) -> Line:
        mounts: Line = ["--dev", "/dev", "--proc", "/proc"]
        for target, source in sorted(self.mounts.items()):
            mounts += ["--bind", source, target]
        line: Line = [*self.host.enter, "bwrap", "--die-with-parent", "--chdir", "/"]
        return [*line, "--unshare-uts", "--hostname", self.hostname, *self.root.arguments(mounts)]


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
        self.pid: int = json.loads(info)["child-pid"]

    def wait(self) -> int:
        return self._wrapper.wait()

    def send(self, number: signal.Signals) -> None:
        if self._wrapper.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)
