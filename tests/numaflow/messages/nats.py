"""The JetStream that sources read, which is not an ISB, and the least of a client for it."""

import json
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.cluster.objects import Object
from tests.cluster.process import Process
from tests.cluster.wait import TIMEOUT
from tests.numaflow.node.network import GATEWAY

_PORT = 4222
URL = f"nats://{GATEWAY}:{_PORT}"

Subscriber = Callable[[str, bytes], None]


@contextmanager
def running_server(plane: ControlPlane, program: Path) -> Iterator[None]:
    flags = ["--jetstream", f"--store_dir={plane.directory / 'nats'}", f"--addr={GATEWAY}"]
    server = Process([program, *flags, f"--port={_PORT}"], plane.logs / "nats.log", {})
    try:
        server.wait_ready(lambda: "Server is ready" in server.log.text())
        yield
    finally:
        server.kill()


class Client:
    """One thread at a time may make requests. Subscribers are called from another."""

    def __init__(self) -> None:
        self._socket = socket.create_connection((GATEWAY, _PORT))
        self._subscribers: list[Subscriber] = []
        self._inbox = f"_INBOX.{secrets.token_hex(8)}"
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        self._socket.sendall(b'CONNECT {"verbose": false}\r\n')
        self.subscribe(self._inbox, lambda _, payload: self._replies.put(payload))
        threading.Thread(target=self._read, name="nats", daemon=True).start()

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def subscribe(self, subject: str, subscriber: Subscriber) -> None:
        self._subscribers.append(subscriber)
        self._socket.sendall(f"SUB {subject} {len(self._subscribers) - 1}\r\n".encode())

    def request(self, subject: str, body: object) -> Object:
        payload = json.dumps(body)
        self._socket.sendall(
            f"PUB {subject} {self._inbox} {len(payload)}\r\n{payload}\r\n".encode()
        )
        reply: Object = json.loads(self._replies.get(timeout=TIMEOUT))
        if "error" in reply:
            raise ClusterError(f"JetStream refused {subject}: {reply['error']}")
        return reply

    def _read(self) -> None:
        with suppress(OSError), self._socket.makefile("rb") as stream:
            for line in stream:
                match line.decode().split():
                    case ["PING"]:
                        self._socket.sendall(b"PONG\r\n")
                    case ["MSG", subject, subscription, *_, size]:
                        payload = stream.read(int(size) + 2)[:-2]
                        self._subscribers[int(subscription)](subject, payload)
        self._replies.put(b'{"error": "the connection has ended"}')
