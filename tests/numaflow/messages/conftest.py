"""One cluster for all cases, which run on it side by side.

A case spends most of its minutes waiting out Numaflow's grace periods. So the first to be run
starts all that were selected, each in a thread, and pytest then collects their outcomes in its own
order. A test here takes `case` and its parameters, and no other fixture.
"""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import OPERATOR
from tests.cluster.paths import REPOSITORY
from tests.numaflow.messages import world
from tests.numaflow.messages.case import Case
from tests.numaflow.messages.results import Result, table
from tests.numaflow.node.node import Node

_HERE = Path(__file__).parent
_OUTPUT = REPOSITORY / "build" / "real-pods"

Outcomes = dict[str, Future[None]]


class Runner:
    """Runs cases, and rewrites the table as each one ends."""

    def __init__(self, plane: ControlPlane, node: Node) -> None:
        self._plane, self._node = plane, node
        self._results: dict[str, Result] = {}
        self._lock = threading.Lock()

    def run(self, test: pytest.Function) -> None:
        name = test.name.removeprefix("test_")
        parameters = test.callspec.params if hasattr(test, "callspec") else {}
        case = Case(self._plane, self._node, _namespace_for(name))
        began, mark, passed = time.monotonic(), self._plane.audit.mark(), False
        try:
            with case:
                test.function(case, **parameters)
            with self._lock:
                refused = self._plane.unauthorized(mark, OPERATOR)
            refused = [request for request in refused if request.namespace == case.ns.name]
            assert not refused, f"manifests/install/rbac.yaml does not allow {refused}"
            passed = True
        finally:
            with self._lock:
                self._results[name] = Result(passed, time.monotonic() - began, case.counted)
                (_OUTPUT / "results.md").write_text(table(self._results))


def _namespace_for(name: str) -> str:
    """Short, since it is part of the name of every buffer, and ending in the parameters."""
    function, _, parameters = name.partition("[")
    return re.sub(r"[^a-z0-9]+", "-", f"{function[:40]} {parameters}".lower()).strip("-")


def _minutes(test: pytest.Function) -> int:
    marker = test.get_closest_marker("minutes")
    return int(marker.args[0]) if marker else 0


@pytest.fixture(scope="package")
def outcomes(request: pytest.FixtureRequest) -> Iterator[Outcomes]:
    if not world.is_asked_for():
        pytest.skip(world.NOT_ASKED_FOR)
    tests = [
        item
        for item in request.session.items
        if isinstance(item, pytest.Function) and item.path.parent == _HERE
    ]
    tests.sort(key=_minutes, reverse=True)
    shutil.rmtree(_OUTPUT, ignore_errors=True)
    width = int(os.environ.get("SIDE_BY_SIDE") or 3 * len(os.sched_getaffinity(0)))

    # The cluster goes first, so that after an interruption the cases fail at once.
    with ThreadPoolExecutor(width) as pool, ExitStack() as cluster:
        plane, node = cluster.enter_context(world.real_pods(_OUTPUT / "logs"))
        cluster.callback(pool.shutdown, wait=False, cancel_futures=True)
        runner = Runner(plane, node)
        yield {test.nodeid: pool.submit(runner.run, test) for test in tests}


@pytest.fixture
def case(outcomes: Outcomes, request: pytest.FixtureRequest) -> Future[None]:
    """For pytest, the outcome. The test itself has been given its `Case` in another thread."""
    return outcomes[request.node.nodeid]


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    outcome = pyfuncitem.funcargs["case"]
    assert isinstance(outcome, Future)
    outcome.result()
    return True
