"""Recording a watch, for claims about everything that happened and not only about the end."""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from tests.cluster.errors import ClusterError
from tests.cluster.objects import Object
from tests.cluster.transport import UNREACHABLE, ApiError, Transport
from tests.cluster.wait import TIMEOUT, wait_until


@dataclass(frozen=True)
class Change:
    type: str  # ADDED, MODIFIED or DELETED
    object: Object

    @property
    def name(self) -> str:
        return str(self.object["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.type} {self.name} at generation {self.object['metadata'].get('generation')}"


def _version(obj: Object) -> tuple[str, str]:
    return obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]


class Recorder:
    """Every change to a collection during a `with` block, in order.

    If the watch breaks, as when the API server restarts, waiting and leaving the block fail:
    a history with a gap would prove nothing.
    """

    def __init__(self, transport: Transport, path: str) -> None:
        self.changes: list[Change] = []
        self._transport = transport
        self._path = path

    def __enter__(self) -> Recorder:
        listing = self._transport.request("GET", self._path)
        self.initial: list[Object] = listing["items"]
        start = listing["metadata"]["resourceVersion"]
        self._connection = self._transport.connection(timeout=None)
        path = f"{self._path}?watch=true&resourceVersion={start}"
        self._connection.request("GET", path, headers=self._transport.headers)
        self._socket = self._connection.sock
        self._stream = self._connection.getresponse()
        if self._stream.status != HTTPStatus.OK:
            raise ApiError(f"GET {path}", self._stream.status, self._stream.read())
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.catch_up()
        finally:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._reader.join()
            self._connection.close()

    def history(self, name: str) -> list[Object]:
        """The successive states of the objects with this name."""
        return [change.object for change in self.changes if change.name == name]

    def wait_for(
        self, holds: Callable[[Change], object], what: str, *, timeout: float = TIMEOUT
    ) -> Change:
        """The first change of which `holds` is true, however briefly that state lasted."""
        __tracebackhide__ = True

        def probe() -> Change | None:
            self._require_unbroken()
            return next(filter(holds, self.changes), None)

        return wait_until(probe, what, timeout=timeout, explain=self.__str__)

    def catch_up(self) -> None:
        """Wait until the record has reached the objects as they are now."""
        known = {uid for uid, _ in self._versions()}
        current = {_version(obj) for obj in self._transport.request("GET", self._path)["items"]}
        gone = known - {uid for uid, _ in current}

        def probe() -> bool:
            self._require_unbroken()
            deleted = {_version(each.object)[0] for each in self.changes if each.type == "DELETED"}
            return current <= self._versions() and gone <= deleted

        wait_until(probe, f"the watch of {self._path} to catch up", explain=self.__str__)

    def __str__(self) -> str:
        return "\n".join(map(str, self.changes)) or "Nothing changed."

    def _versions(self) -> set[tuple[str, str]]:
        return {_version(obj) for obj in self.initial + [each.object for each in self.changes]}

    def _require_unbroken(self) -> None:
        if not self._reader.is_alive():
            raise ClusterError(f"the watch of {self._path} broke off after:\n{self}")

    def _read(self) -> None:
        with suppress(*UNREACHABLE, ValueError):
            for event in map(json.loads, self._stream):
                if event["type"] == "ERROR":
                    return
                self.changes.append(Change(event["type"], event["object"]))
