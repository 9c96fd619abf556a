"""Waiting on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

from tests.cluster.errors import WaitTimeoutError

T = TypeVar("T")

# Generous, since only a failure waits this long and sanitized programs on a busy machine are slow.
TIMEOUT = 60.0

_FIRST_INTERVAL = 0.005
# Dozens of threads may be polling one API server.
_LONGEST_INTERVAL = 0.4


def wait_until(
    probe: Callable[[], T | None],
    what: str,
    *,
    timeout: float = TIMEOUT,
    explain: Callable[[], str] = str,
    longest_interval: float = _LONGEST_INTERVAL,
) -> T:
    """Return the first true value of `probe`, or fail with `what` and the words of `explain`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    interval = _FIRST_INTERVAL
    while not (value := probe()):
        if time.monotonic() >= deadline:
            raise WaitTimeoutError(f"waited {timeout:g} s for {what}\n{explain()}".rstrip())
        time.sleep(interval)
        interval = min(interval * 1.3, longest_interval)
    return value
