"""Numaflow's real controller, as a process on a control plane."""

import socket
import tempfile
from pathlib import Path

import yaml

from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import SIMULATOR
from tests.cluster.errors import ClusterError
from tests.cluster.host import LOOPBACK
from tests.cluster.objects import Object
from tests.cluster.probe import answers_ok
from tests.cluster.programs import Program
from tests.numaflow.node.images import program
from tests.numaflow.node.network import INTERFACE_PREFIX

# It refuses an ISB of any other version. The pods of "broken" never start.
JETSTREAM_VERSIONS = ("2.10.3", "2.10.11", "2.10.17", "broken")

PROBE_PORT = 8081

# Without these it can make no buffer. Sizes and times are those that Numaflow has by default.
_SERVER_SETTINGS = {"max_payload": 1 << 20, "max_memory_store": -1, "max_file_store": "1TB"}
_BUFFER_SETTINGS = {
    "stream": {"replicas": 3, "maxMsgs": 100_000, "maxBytes": -1}
    | {"maxAge": "72h", "duplicates": "60s"},
    "consumer": {"ackWait": "60s", "maxAckPending": 25_000},
    "otBucket": {"replicas": 3, "history": 1, "ttl": "3h"},
}

# Its configuration has a fixed path, so it gets an /etc of its own.
_WITH_OWN_ETC = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"')


class RealController(Program):
    """`numaflow controller`, from the binary that $NUMAFLOW_BIN names."""

    def __init__(self, plane: ControlPlane, name: str = "numaflow") -> None:
        super().__init__(plane, SIMULATOR, name)
        self._etc = Path(tempfile.mkdtemp(prefix="etc-", dir=plane.directory))
        _populate(self._etc)
        self.environment |= {
            "KUBECONFIG": str(self.kubeconfig),
            "NUMAFLOW_IMAGE": "numaflow",
            "NUMAFLOW_LEADER_ELECTION_DISABLED": "true",
            # The C library's resolver could reach the machine's name service through a socket file.
            "GODEBUG": "netdns=go",
        }
        self.kubeconfig = None  # It has no flag for one.

    def _command(self) -> list[str | Path]:
        require_isolation()
        return ["/usr/bin/env", *_WITH_OWN_ETC, self._etc, binary(), "controller"]

    def is_ready(self) -> bool:
        return answers_ok(PROBE_PORT, "/readyz")

    def stop(self) -> None:
        """Kill it. Asked politely, it takes half a minute."""
        if self._process:
            self.kill()


def binary() -> Path:
    return program("NUMAFLOW_BIN")


def require_isolation() -> None:
    names = [name for _, name in socket.if_nameindex()]
    if others := [it for it in names if it != "lo" and not it.startswith(INTERFACE_PREFIX)]:
        raise ClusterError(
            f"servers would listen on {', '.join(others)}; run this through "
            "tests/numaflow/isolate.sh, as its make target does"
        )


def _populate(etc: Path) -> None:
    jetstream = {
        "versions": [*map(_images, JETSTREAM_VERSIONS)],
        "settings": yaml.safe_dump(_SERVER_SETTINGS),
        "bufferConfig": yaml.safe_dump(_BUFFER_SETTINGS),
    }
    config = {"isbsvc": {"jetstream": jetstream}}
    (etc / "numaflow").mkdir()
    (etc / "numaflow" / "controller-config.yaml").write_text(yaml.safe_dump(config))
    # Nothing answers there, so a call to a pipeline's daemon fails at once.
    (etc / "resolv.conf").write_text(f"nameserver {LOOPBACK}\n")


def _images(version: str) -> Object:
    return {
        "version": version,
        "natsImage": f"nats:{version}",
        "metricsExporterImage": "exporter",
        "configReloaderImage": "reloader",
        "startCommand": "/nats-server",
    }
