"""The pods' network: a bridge, and on it a network namespace for each pod.

Numaflow's ports are fixed, so no two pods can share an address. Nothing here has a route outside.
"""

import itertools
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Network
from pathlib import Path

from tests.cluster.control_plane import SERVICE_RANGE
from tests.cluster.errors import ClusterError

_PODS = IPv4Network("10.244.0.0/16")

# Where pods reach the test's own servers.
GATEWAY = str(_PODS[1])

# Every interface that is made here has a name that starts so.
INTERFACE_PREFIX = "pods"
_BRIDGE = INTERFACE_PREFIX

# No address is used twice, so no peer can hold a stale connection or neighbour entry for it.
_numbers = itertools.count(2)


@dataclass(frozen=True)
class Host:
    """A network namespace on the bridge. A command that follows `enter` runs in it."""

    address: str
    enter: tuple[str, ...]


def resolver_config(*namespaces: str) -> str:
    """A resolv.conf that finds the cluster's names, also short ones in these namespaces."""
    domains = [*(f"{each}.svc.cluster.local" for each in namespaces), "cluster.local"]
    return f"nameserver {GATEWAY}\nsearch {' '.join(domains)}\noptions ndots:5\n"


@contextmanager
def bridge(scratch: Path) -> Iterator[None]:
    """Set the network up, and let this process and its children resolve the cluster's names."""
    resolver = scratch / "resolv.conf"
    resolver.write_text(resolver_config())
    _configure(
        # Without an address of its own, a bridge changes it as ports come and go.
        f"link add name {_BRIDGE} address 02:00:00:00:00:01 type bridge",
        f"address add {GATEWAY}/{_PODS.prefixlen} dev {_BRIDGE}",
        f"link set dev {_BRIDGE} up",
        f"route replace local {SERVICE_RANGE} dev lo",
    )
    _run("mount", "--bind", str(resolver), "/etc/resolv.conf")
    try:
        yield
    finally:
        _run("umount", "--lazy", "/etc/resolv.conf")
        _configure(f"link delete dev {_BRIDGE}")


@contextmanager
def new_host() -> Iterator[Host]:
    number = next(_numbers)
    port = f"{INTERFACE_PREFIX}{number}"
    # It keeps the namespace alive until its input closes, which happens however this process ends.
    holder = ["unshare", "--net", "sh", "-c", "echo; read -r _"]
    pipe = subprocess.PIPE
    with subprocess.Popen(holder, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        assert process.stdout
        process.stdout.readline()
        host = Host(str(_PODS[number]), ("nsenter", f"--net=/proc/{process.pid}/ns/net"))
        _configure(
            f"link add name {port} type veth peer name eth0 netns {process.pid}",
            f"link set dev {port} master {_BRIDGE} up",
        )
        _configure(
            "link set dev lo up",
            f"address add {host.address}/{_PODS.prefixlen} dev eth0",
            "link set dev eth0 up",
            f"route add {SERVICE_RANGE} via {GATEWAY}",
            enter=host.enter,
        )
        yield host


def _configure(*commands: str, enter: tuple[str, ...] = ()) -> None:
    _run(*enter, "ip", "-batch", "-", stdin="\n".join(commands))


def _run(*command: str, stdin: str = "") -> None:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ClusterError(f"{' '.join(command)}: {result.stderr.strip()}\n{stdin}".strip())
