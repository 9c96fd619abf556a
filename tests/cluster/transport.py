"""HTTPS to the API server, over connections that are kept alive."""

import http.client
import json
import select
import ssl
import time
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any
from urllib.parse import urlencode

from tests.cluster.errors import ClusterError
from tests.cluster.host import LOOPBACK
from tests.cluster.wait import TIMEOUT

# What a request raises while the server is down or going down.
UNREACHABLE = (OSError, http.client.HTTPException)

_RETRIES = 10


class ApiError(ClusterError):
    """The API server refused a request."""

    def __init__(self, request: str, code: int, body: bytes) -> None:
        self.code = code
        try:
            self.message = str(json.loads(body)["message"])
        except (ValueError, KeyError):
            self.message = body.decode(errors="replace")
        super().__init__(f"{request}: {code} {self.message}")


class Transport:
    """Requests with one bearer token. Threads may share it."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        # The server names a write's field manager after the user agent, unless told otherwise.
        self.headers = {"Authorization": f"Bearer {token}", "User-Agent": "tests"}
        self._idle: LifoQueue[http.client.HTTPSConnection] = LifoQueue()

    def connection(self, timeout: float | None = TIMEOUT) -> http.client.HTTPSConnection:
        """A connection of the caller's own, as a watch needs."""
        return http.client.HTTPSConnection(LOOPBACK, self._port, context=self._tls, timeout=timeout)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str | None] | None = None,
        content_type: str = "application/json",
    ) -> Any:
        """Send `body`, as it is if bytes and else as JSON. Return the reply's JSON, or its text."""
        __tracebackhide__ = True
        if parameters := {key: value for key, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(parameters)
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        for _ in range(_RETRIES):
            reply, content = self._exchange(method, path, payload, content_type)
            if reply.status != HTTPStatus.TOO_MANY_REQUESTS:
                break
            time.sleep(int(reply.getheader("Retry-After", "1")))
        if reply.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(f"{method} {path}", reply.status, content)
        is_json = reply.headers.get_content_type() == "application/json"
        return json.loads(content) if is_json else content.decode()

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _exchange(
        self, method: str, path: str, payload: bytes | None, content_type: str
    ) -> tuple[http.client.HTTPResponse, bytes]:
        connection = self._take_connection()
        try:
            connection.request(method, path, payload, self.headers | {"Content-Type": content_type})
            reply = connection.getresponse()
            return reply, reply.read()
        except BaseException:
            connection.close()
            raise
        finally:
            self._idle.put(connection)

    def _take_connection(self) -> http.client.HTTPSConnection:
        try:
            connection = self._idle.get_nowait()
        except Empty:
            return self.connection()
        # An idle connection is readable only if the server has hung up. Finding that out now
        # spares us guessing whether a failed write may be sent again.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection
