"""A proxy between the operator and the API server, in which a test can make things go wrong.

It ends TLS, so it sees each request. It speaks HTTP/1.1 only.
"""

from __future__ import annotations

import json
import re
import select
import selectors
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import OPERATOR
from tests.cluster.objects import Object
from tests.cluster.wait import wait_until
from tests.e2e.harness.server import Handler, TlsServer

_TARGET = re.compile(r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(?:/[^/]+(/.+)?)?")
_LONGEST_RECORD = 1 << 16


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: int | None = None

    @staticmethod
    def refusal(status: HTTPStatus, retry_after: int | None = None) -> Reply:
        """A failure in the API server's own form."""
        body = {"kind": "Status", "status": "Failure", "code": status, "message": status.phrase}
        return Reply(status, json.dumps(body).encode(), retry_after)


class Call:
    """A request that has reached the proxy and, so far, gone no further."""

    def __init__(self, handler: _Handler) -> None:
        url = urlsplit(handler.path)
        match = _TARGET.fullmatch(url.path)
        namespace, plural, subresource = match.groups("") if match else ("", "", "")
        query = parse_qs(url.query)
        self.arrived = time.monotonic()
        self.method, self.target = handler.command, handler.path
        self.namespace = namespace
        self.resource = plural + subresource  # As in "pipelines/status".
        self.token = handler.headers.get("Authorization", "").removeprefix("Bearer ")
        self.is_watch = "watch" in query
        # Of a lasting cache. A pass reads without paging, and Vertices are watched for a while.
        self.is_list = "limit" in query and plural != "vertices"
        self.is_write = handler.command != "GET" and "dryRun" not in query
        self._handler = handler
        self.body = handler.read_body()

    def forward(self) -> Reply | None:
        """Have the API server act on it. A watch is relayed to its end, and leaves no reply."""
        return self._handler.relay(self) if self.is_watch else self._handler.exchange(self.body)

    def wait_until_abandoned(self) -> None:
        """Wait until the operator closes the connection."""
        select.select([self._handler.connection], [], [])

    def hang_up(self) -> None:
        """Close its connection, from any thread."""
        with suppress(OSError):
            # Beneath TLS, whose state belongs to the thread that serves the call.
            socket.socket.shutdown(self._handler.connection, socket.SHUT_RDWR)

    def __repr__(self) -> str:
        return f"<{self.method} {self.target} at {self.arrived:.2f}>"


# Decides what the operator gets. With None, the connection is closed on it.
Fault = Callable[[Call], Reply | None]

# Takes the next bytes of a watch's reply, and gives the pieces in which they are sent on.
WatchFault = Callable[[Call, bytes], Iterable[bytes]]


class Proxy(TlsServer):
    """Hands each call to the fault in `faults` for its namespace, or else to `fault`.

    One in `watch_faults` acts at once, also on the open watches of its namespace. `calls` has all
    that have arrived. The namespace of a cluster-wide call is "".
    """

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane, _Handler)
        self.plane = plane
        self.fault: Fault = Call.forward
        self.faults: dict[str, Fault] = {}
        self.watch_faults: dict[str, WatchFault] = {}
        self.calls: list[Call] = []
        self.open_watches: set[Call] = set()

    def cut_watches(self, namespace: str) -> None:
        for call in self.open_watches.copy():
            if call.namespace == namespace:
                call.hang_up()

    def writes(self, namespace: str) -> list[Call]:
        """The writes that have arrived for a namespace, whatever became of them."""
        return [call for call in self.calls if call.is_write and call.namespace == namespace]

    def kubeconfig(self, entry: Object | None = None) -> Path:
        """For the operator to come this way, with its own token or with this user entry."""
        credentials = self.plane.credentials
        entry = entry or {"token": credentials.tokens[OPERATOR]}
        return credentials.kubeconfig(OPERATOR, entry, self.url)


class WriteCounter:
    """A fault that harms nothing, and counts the writes that land, to `resources` if given.

    Events are left out, as nothing depends on them. Calls but watches go through one at a time.
    """

    def __init__(self, resources: Collection[str] = ()) -> None:
        self.count = 0
        self._resources = resources
        self._lock = threading.Lock()

    def __call__(self, call: Call) -> Reply | None:
        if call.is_watch:
            return call.forward()
        with self._lock:
            return self._serve(call)

    def _serve(self, call: Call) -> Reply | None:
        reply = call.forward()
        wanted = call.resource in self._resources if self._resources else call.resource != "events"
        if wanted and call.is_write and reply and reply.status < HTTPStatus.BAD_REQUEST:
            self.count += 1
        return reply


class Tripwire(WriteCounter):
    """Runs `action` when write number `after` has landed, and before the operator hears so."""

    def __init__(
        self, after: int, action: Callable[[], object], resources: Collection[str] = ()
    ) -> None:
        super().__init__(resources)
        self._after = after
        self._action = action
        self._outcome: Future[object] = Future()

    def wait(self) -> None:
        """Wait until the action has run, and fail if it did."""
        __tracebackhide__ = True
        wait_until(self._outcome.done, f"write {self._after}", explain=lambda: f"Saw {self.count}.")
        self._outcome.result()

    def _serve(self, call: Call) -> Reply | None:
        reply = super()._serve(call)
        if self.count == self._after and not self._outcome.done():
            try:
                self._outcome.set_result(self._action())
            except Exception as error:
                self._outcome.set_exception(error)
        return reply


class Cut(WriteCounter):
    """Lets `after` writes land, and then nothing more: not even the reply to the last."""

    def __init__(self, after: int, resources: Collection[str] = ()) -> None:
        super().__init__(resources)
        self._after = after

    @property
    def is_reached(self) -> bool:
        return self.count >= self._after

    def _serve(self, call: Call) -> Reply | None:
        reply = None if self.is_reached else super()._serve(call)
        return Reply.refusal(HTTPStatus.BAD_GATEWAY) if self.is_reached else reply


class _Handler(Handler):
    server: Proxy

    def handle(self) -> None:
        with closing(self.server.plane.api.transport.connection()) as self._upstream:
            super().handle()

    def exchange(self, body: bytes) -> Reply:
        self._upstream.request(self.command, self.path, body or None, dict(self.headers))
        reply = self._upstream.getresponse()
        return Reply(reply.status, reply.read())

    def relay(self, call: Call) -> Reply | None:
        """Copy the reply's bytes as they come, until either side hangs up."""
        self._upstream.request("GET", self.path, None, {**self.headers, "Connection": "close"})
        source = self._upstream.sock
        with selectors.DefaultSelector() as selector:
            selector.register(source, selectors.EVENT_READ)
            selector.register(self.connection, selectors.EVENT_READ)
            while all(key.fileobj is source for key, _ in selector.select()):
                if not (data := source.recv(_LONGEST_RECORD)):
                    break
                fault = self.server.watch_faults.get(call.namespace)
                for piece in fault(call, data) if fault else [data]:
                    self.wfile.write(piece)
        return None

    def do_GET(self) -> None:
        call = Call(self)
        self.server.calls.append(call)
        if call.is_watch:
            self.server.open_watches.add(call)
        try:
            reply = self.server.faults.get(call.namespace, self.server.fault)(call)
        finally:
            self.server.open_watches.discard(call)
        if reply:
            self.send_json(reply.status, reply.body, reply.retry_after)
        else:
            self.close_connection = True

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET
