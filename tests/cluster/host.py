"""What a cluster borrows from the machine: ports and scratch space."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = "127.0.0.1"

_TMPFS = Path("/dev/shm")
# etcd preallocates 128 MiB of log, which is more than a container's default /dev/shm holds.
_TMPFS_ROOM = 1 << 30


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free loopback port that stays ours, also while its server restarts.

    The kernel hands a bound port to nobody else, yet lets a server that asks for it with
    SO_REUSEADDR listen there, as Go's and libuv's do.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """A private directory that goes away even if this process is killed.

    It is in memory where there is room, because etcd syncs every write.
    """
    in_memory = os.access(_TMPFS, os.W_OK) and shutil.disk_usage(_TMPFS).free >= _TMPFS_ROOM
    path = tempfile.mkdtemp(prefix="trimtab-", dir=_TMPFS if in_memory else None)
    # The janitor acts when its input closes, which happens however this process ends.
    janitor = ["sh", "-c", 'read -r _; rm -rf -- "$0"', path]
    with subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(path)


def isolated_environment(home: Path) -> dict[str, str]:
    """Our environment without anything that could lead a program to another cluster."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KUBE", "ETCD_", "HELM_")) and not name.lower().endswith("_proxy")
    }
    return kept | {"HOME": str(home)}
