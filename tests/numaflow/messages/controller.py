"""Numaflow's controller for a single namespace, with watches that can be made to lag."""

import asyncio
import http.client
import re
import ssl
import time
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path

import yaml

from tests.cluster.host import LOOPBACK
from tests.cluster.transport import UNREACHABLE
from tests.cluster.wait import TIMEOUT
from tests.e2e.harness.namespace import Namespace
from tests.numaflow.controller import PROBE_PORT, RealController
from tests.numaflow.node.network import GATEWAY, new_host, resolver_config
from tests.numaflow.node.relay import CHUNK, Listener

_REQUEST_LINE = re.compile(rb"[A-Z]+ (/\S*) HTTP/1\.1\r\n")


class NamespaceController(RealController):
    """It has an address on the pods' network, so that several can have the same fixed ports.

    Its way to the API server holds back all that a watch brings for `lag` seconds, and nothing
    else. So its caches are stale while its writes are prompt, as on a busy cluster.
    """

    def __init__(self, ns: Namespace) -> None:
        super().__init__(ns.plane, f"{ns.name}/numaflow")
        self.lag = 0.0
        self._namespace = ns.name
        self._host = self._resources.enter_context(new_host())
        (self._etc / "resolv.conf").write_text(resolver_config())

        authority = self.plane.credentials.authority
        self._trust = ssl.create_default_context(cafile=authority.certificate)
        identity = authority.server(f"relay-{ns.name}")
        # It offers no HTTP/2, so a watch has a connection to itself.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity.certificate, identity.key)
        relay = self._resources.enter_context(closing(Listener(GATEWAY, 0, self._relay, tls)))

        path = Path(self.environment["KUBECONFIG"])
        config = yaml.safe_load(path.read_text())
        server = {"server": f"https://{GATEWAY}:{relay.port}", "tls-server-name": "localhost"}
        config["clusters"][0]["cluster"] |= server
        path.write_text(yaml.safe_dump(config))

    def _command(self) -> list[str | Path]:
        scope = ["--namespaced", f"--managed-namespace={self._namespace}"]
        return ["/usr/bin/env", *self._host.enter, *super()._command(), *scope]

    def is_ready(self) -> bool:
        connection = http.client.HTTPConnection(self._host.address, PROBE_PORT, timeout=TIMEOUT)
        with suppress(*UNREACHABLE), closing(connection):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
        return False

    async def _relay(self, from_client: StreamReader, to_client: StreamWriter) -> None:
        server = asyncio.open_connection(LOOPBACK, self.plane.port, ssl=self._trust)
        from_server, to_server = await server
        is_watch = False
        # Each piece has its own time, so that a burst does not add up to a longer lag.
        pieces: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def ask() -> None:
            nonlocal is_watch
            with closing(to_server):
                while data := await from_client.read(CHUNK):
                    if request := _REQUEST_LINE.match(data):
                        is_watch = b"watch=true" in request[1]
                    to_server.write(data)

        async def hear() -> None:
            with suppress(OSError):
                while data := await from_server.read(CHUNK):
                    pieces.put_nowait((time.monotonic() + (self.lag if is_watch else 0), data))
            pieces.put_nowait((0, b""))

        async def tell() -> None:
            with closing(to_client):
                while (piece := await pieces.get())[1]:
                    await asyncio.sleep(piece[0] - time.monotonic())
                    to_client.write(piece[1])

        await asyncio.gather(ask(), hear(), tell())
