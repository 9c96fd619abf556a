"""Requests as the API server logged them, so that no count rests on the word of their sender."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.cluster.objects import Object, dig
from tests.cluster.wait import wait_until

_WRITE_VERBS = frozenset({"create", "update", "patch", "delete", "deletecollection"})


def audit_policy(users: Iterable[str]) -> Object:
    """Log these users and all service accounts, without bodies."""
    return {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "rules": [
            {"level": "Metadata", "users": list(users)},
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        ],
    }


@dataclass(frozen=True)
class Request:
    user: str
    verb: str
    uri: str
    resource: str  # The plural, with any subresource: "pipelines/status".
    namespace: str | None
    name: str | None
    code: int | None  # None if the server had not answered.
    lacks_permission: bool  # Unlike a 403 from admission.

    @property
    def is_dry_run(self) -> bool:
        return "dryRun" in parse_qs(urlsplit(self.uri).query)

    @property
    def is_write(self) -> bool:
        """Whether it was meant to change something, even if it was refused."""
        return self.verb in _WRITE_VERBS and not self.is_dry_run

    def __repr__(self) -> str:
        return f"<{self.verb} {self.uri} {self.code}>"


def _parse(event: Object) -> Request:
    target = event.get("objectRef", {})
    return Request(
        user=event["user"]["username"],
        verb=event["verb"],
        uri=event["requestURI"],
        resource="/".join(target[key] for key in ("resource", "subresource") if key in target),
        namespace=target.get("namespace"),
        name=target.get("name"),
        code=dig(event, "responseStatus", "code"),
        lacks_permission=dig(event, "annotations", "authorization.k8s.io/decision") == "forbid",
    )


class AuditLog:
    """The requests of the audited users, in order of arrival.

    The server logs a request once before it acts on it, and again with the outcome. So any
    request whose effect a test has seen is in the log already, and only its outcome may lag.
    """

    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self._offset = 0
        self._requests: list[Request] = []
        self._positions: dict[str, int] = {}
        self._unanswered: set[int] = set()

    def mark(self) -> int:
        """The present moment, for `since`."""
        self._read()
        return len(self._requests)

    def peek(self, mark: int, user: str | None = None) -> list[Request]:
        """The requests that have arrived since `mark`, answered or not."""
        self._read()
        return self._select(mark, None, user)

    def since(self, mark: int, user: str | None = None) -> list[Request]:
        """The requests that have arrived since `mark`, once each has its answer."""
        end = self.mark()

        def unanswered() -> list[Request]:
            self._read()
            waiting = (self._requests[at] for at in self._unanswered if mark <= at < end)
            return [request for request in waiting if user in (None, request.user)]

        wait_until(
            lambda: not unanswered(), "requests to be answered", explain=lambda: str(unanswered())
        )
        return self._select(mark, end, user)

    def abandon_unanswered(self) -> None:
        """Stop expecting answers from a server that has been killed."""
        self._read()
        self._unanswered.clear()
        with self.path.open("r+b") as file:
            file.truncate(self._offset)  # It may have died in the middle of a line.

    def _select(self, start: int, end: int | None, user: str | None) -> list[Request]:
        return [request for request in self._requests[start:end] if user in (None, request.user)]

    def _read(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                self._take(json.loads(line))

    def _take(self, event: Object) -> None:
        position = self._positions.setdefault(event["auditID"], len(self._requests))
        self._requests[position : position + 1] = [_parse(event)]
        if event["stage"] == "RequestReceived":
            self._unanswered.add(position)
        else:
            self._unanswered.discard(position)
