"""Running the cases of a table side by side, since each spends most of its time waiting."""

import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tests.cluster.control_plane import ControlPlane
from tests.e2e.harness.namespace import Namespace

Case = TypeVar("Case")
Result = TypeVar("Result")

# More would only queue at the API server, and eat into each other's timeouts.
_WIDTH = 12


def side_by_side(cases: Mapping[str, Case], run: Callable[[Case], Result]) -> dict[str, Result]:
    """The result of each case by its name. Every case runs, and all failures are reported."""
    __tracebackhide__ = True
    assert cases, "there are no cases"
    with ThreadPoolExecutor(_WIDTH) as pool:
        futures = {name: pool.submit(run, case) for name, case in cases.items()}
    failures = {name: error for name, each in futures.items() if (error := each.exception())}
    if failures:
        details = (
            f"\n--- {name} ---\n{''.join(traceback.format_exception(error))}"
            for name, error in failures.items()
        )
        raise AssertionError(f"of {len(cases)} cases, {list(failures)} failed{''.join(details)}")
    return {name: each.result() for name, each in futures.items()}


def in_namespaces(
    plane: ControlPlane, cases: Mapping[str, Case], run: Callable[[Namespace, Case], Result]
) -> dict[str, Result]:
    """Like `side_by_side`, with a new namespace for each case."""
    __tracebackhide__ = True
    return side_by_side(cases, lambda case: run(Namespace(plane), case))
