"""What the operator asked of the API server, by the server's own account."""

import time

from tests.cluster.audit import AuditLog, Request
from tests.cluster.credentials import OPERATOR
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until

# Some ten times what the operator takes to react, even under the sanitizers.
QUIET = 0.5


class Traffic:
    """The requests of `user` since the last `mark`, or else since the test began."""

    def __init__(self, audit: AuditLog, user: str = OPERATOR) -> None:
        self.user = user
        self._audit = audit
        self.mark()

    def mark(self) -> None:
        self._mark = self._audit.mark()

    def requests(self) -> list[Request]:
        """All that have reached the server, each with its answer. Watches count too."""
        return self._audit.since(self._mark, self.user)

    def writes(self, *resources: str) -> list[Request]:
        """The writes, but not dry runs, to any of `resources`, such as "pipelines/status"."""
        writes = (request for request in self.requests() if request.is_write)
        return [write for write in writes if not resources or write.resource in resources]

    def settle(self, quiet: float = QUIET) -> None:
        """Wait until no request has come for `quiet` seconds. A busy loop fails this."""
        __tracebackhide__ = True
        count, changed = -1, 0.0

        def is_quiet() -> bool:
            nonlocal count, changed
            if (latest := len(self._arrived())) != count:
                count, changed = latest, time.monotonic()
            return time.monotonic() - changed >= quiet

        wait_until(
            is_quiet,
            f"{self.user} to fall silent",
            explain=lambda: "\n".join(map(repr, self._arrived()[-20:])),
        )

    def assert_silent(self, seconds: float = 2 * QUIET) -> None:
        """Fail if any request but a watch comes in the next `seconds`."""
        __tracebackhide__ = True
        start = self._audit.mark()
        time.sleep(seconds)  # The period under test: an absence has no event to wait for.
        noise = [each for each in self._audit.since(start, self.user) if each.verb != "watch"]
        assert not noise, f"{self.user} was not at rest: {noise}"

    def _arrived(self) -> list[Request]:
        return self._audit.peek(self._mark, self.user)


def assert_at_rest(operator: Operator, traffic: Traffic) -> None:
    """It is silent now, and after a restart it does no more than discover, list and watch."""
    traffic.settle()
    traffic.assert_silent()
    operator.stop()
    traffic.mark()
    operator.start()
    traffic.settle()
    about_objects = (each for each in traffic.requests() if each.resource)
    assert not [each for each in about_objects if each.verb not in ("list", "watch")]
