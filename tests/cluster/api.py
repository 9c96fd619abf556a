"""A small Kubernetes client."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from http import HTTPStatus
from typing import Literal

from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, describe
from tests.cluster.transport import ApiError, Transport
from tests.cluster.wait import TIMEOUT, wait_until
from tests.cluster.watch import Recorder

Propagation = Literal["Background", "Foreground", "Orphan"]

_MERGE_PATCH = "application/merge-patch+json"


class Api:
    """The objects of one namespace, or with none, of the whole cluster.

    A `manager` is the field manager that the server records for a write.
    """

    def __init__(self, transport: Transport, namespace: str | None = None) -> None:
        self.transport = transport
        self.namespace = namespace

    def within(self, namespace: str | None) -> Api:
        return Api(self.transport, namespace)

    def get(self, kind: Kind, name: str) -> Object:
        return self._send("GET", kind.path(self.namespace, name))

    def find(self, kind: Kind, name: str) -> Object | None:
        """Like `get`, but None if there is no such object."""
        try:
            return self.get(kind, name)
        except ApiError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
            return None

    def list(
        self, kind: Kind, *, labels: str | None = None, fields: str | None = None
    ) -> builtins.list[Object]:
        path = kind.path(self.namespace)
        return [*self._send("GET", path, labelSelector=labels, fieldSelector=fields)["items"]]

    def names(self, kind: Kind, *, labels: str | None = None) -> builtins.list[str]:
        return sorted(obj["metadata"]["name"] for obj in self.list(kind, labels=labels))

    def create(
        self, kind: Kind, obj: Object, *, manager: str | None = None, dry_run: bool = False
    ) -> Object:
        """Create `obj`, which may leave out its apiVersion and kind."""
        body = {"apiVersion": kind.api_version, "kind": kind.name} | obj
        path = kind.path(self.namespace)
        return self._send(
            "POST", path, body, fieldManager=manager, dryRun="All" if dry_run else None
        )

    def put(self, kind: Kind, obj: Object, *, manager: str | None = None) -> Object:
        path = kind.path(self.namespace, obj["metadata"]["name"])
        return self._send("PUT", path, obj, fieldManager=manager)

    def edit(
        self,
        kind: Kind,
        name: str,
        change: Callable[[Object], object],
        *,
        manager: str | None = None,
    ) -> Object:
        """Read the object, let `change` alter it in place and put it back, again on a conflict."""

        def attempt() -> Object | None:
            obj = self.get(kind, name)
            change(obj)
            try:
                return self.put(kind, obj, manager=manager)
            except ApiError as error:
                if error.code != HTTPStatus.CONFLICT:
                    raise
                return None

        return wait_until(attempt, f"an edit of {kind.name} {name} to meet no conflict")

    def patch(self, kind: Kind, name: str, patch: Object, *, manager: str | None = None) -> Object:
        """Apply a JSON merge patch: None removes a key, and a list replaces the old one."""
        path = kind.path(self.namespace, name)
        return self._send("PATCH", path, patch, _MERGE_PATCH, fieldManager=manager)

    def patch_status(self, kind: Kind, name: str, status: Object) -> Object:
        path = kind.path(self.namespace, name, "status")
        return self._send("PATCH", path, {"status": status}, _MERGE_PATCH)

    def delete(self, kind: Kind, name: str, propagation: Propagation = "Background") -> None:
        """Ask for deletion. Finalizers may keep the object for a while: see `wait_gone`."""
        self._send("DELETE", kind.path(self.namespace, name), {"propagationPolicy": propagation})

    def wait_for(
        self,
        kind: Kind,
        name: str,
        holds: Callable[[Object], object] = bool,
        what: str = "as expected",
        *,
        timeout: float = TIMEOUT,
    ) -> Object:
        """Return the object once it exists and `holds` is true of it.

        A KeyError in `holds` means "not yet", so it may index into a status that is still absent.
        """
        __tracebackhide__ = True
        seen: Object | None = None
        remark = ""

        def probe() -> Object | None:
            nonlocal seen, remark
            seen, remark = self.find(kind, name), ""
            try:
                return seen if seen and holds(seen) else None
            except KeyError as error:
                remark = f"It has no key {error}.\n"
                return None

        goal = f"{kind.name} {name} to be {what}"
        return wait_until(probe, goal, timeout=timeout, explain=lambda: remark + describe(seen))

    def wait_gone(self, kind: Kind, name: str, *, timeout: float = TIMEOUT) -> None:
        __tracebackhide__ = True
        wait_until(
            lambda: self.find(kind, name) is None,
            f"{kind.name} {name} to be gone",
            timeout=timeout,
            explain=lambda: describe(self.find(kind, name)),
        )

    def record(self, kind: Kind) -> Recorder:
        """A context manager that records every change to objects of this kind."""
        return Recorder(self.transport, kind.path(self.namespace))

    def _send(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        content_type: str = "application/json",
        **query: str | None,
    ) -> Object:
        __tracebackhide__ = True
        reply: Object = self.transport.request(
            method, path, body, query=query, content_type=content_type
        )
        return reply
