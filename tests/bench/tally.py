"""Counting objects as they reach a state, through a watch that costs the machine little."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tests.cluster.errors import ClusterError
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, condition, dig
from tests.cluster.process import Process
from tests.cluster.transport import UNREACHABLE, Transport
from tests.cluster.wait import wait_until

PATIENCE = 7200.0


def is_deployed(rollout: Object) -> bool:
    status = rollout.get("status", {})
    return (
        status.get("phase") == "Deployed"
        and status.get("observedGeneration") == rollout["metadata"]["generation"]
        and not status.get("upgradeInProgress")
    )


def is_settled(rollout: Object) -> bool:
    healthy = condition(rollout, "ChildResourcesHealthy").get("status") == "True"
    return healthy and is_deployed(rollout)


def is_running(pipeline: Object) -> bool:
    observed = dig(pipeline, "status", "observedGeneration") == pipeline["metadata"]["generation"]
    return bool(observed and dig(pipeline, "status", "phase") == "Running")


class Tally:
    """The objects of which `holds` has been true since their last change within a `with` block."""

    def __init__(
        self,
        transport: Transport,
        kind: Kind,
        holds: Callable[[Object], bool],
        operator: Process | None,
    ) -> None:
        self._operator = operator
        self._transport = transport
        self._path = kind.path()
        self._holds = holds
        self._reached: dict[str, float] = {}
        self._open = True

    def __enter__(self) -> Tally:
        listing = self._transport.request("GET", self._path, query={"limit": "1"})
        self._version = listing["metadata"]["resourceVersion"]
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False

    def wait(self, count: int) -> float:
        """The time at which the last of them got there."""

        def probe() -> bool:
            if self._operator and not self._operator.running:
                raise ClusterError(f"the operator has died:\n{self._operator.log.tail()}")
            return len(self._reached) >= count

        wait_until(
            probe,
            f"{count} of {self._path}",
            timeout=PATIENCE,
            explain=lambda: f"{len(self._reached)} got there",
        )
        return max(self._reached.copy().values())

    def _follow(self) -> None:
        while self._open:
            connection = self._transport.connection(timeout=None)
            path = f"{self._path}?watch=1&timeoutSeconds=20&resourceVersion={self._version}"
            with suppress(*UNREACHABLE):
                connection.request("GET", path, headers=self._transport.headers)
                for line in connection.getresponse():
                    if not self._open:
                        break
                    self._take(json.loads(line))
            connection.close()

    def _take(self, event: Object) -> None:
        if event["type"] == "ERROR":  # Too far behind: start again from what there is now.
            self._version = ""
            return
        metadata = event["object"]["metadata"]
        self._version = metadata["resourceVersion"]
        if event["type"] != "DELETED" and self._holds(event["object"]):
            self._reached.setdefault(metadata["uid"], time.time())
        else:
            self._reached.pop(metadata["uid"], None)
