"""The fixtures of the end-to-end tests.

A test names what it needs, usually `ns`, `operator` and `simulator`, and all of them are on the
same control plane. Two decorators choose which:

    @pytest.mark.parametrize("crds", ["minimal", "full"])   Numaflow's own CRDs, or "none"
    @pytest.mark.private_plane                              one that the test may restart or alter

A private plane lacks the CRDs of Argo Rollouts, and with `rollout_crds=False` Trimtab's own too.

Two more set the programs up:

    @pytest.mark.settings(deadlines={"unready": "1s"})      the operator's global config.yaml
    @pytest.mark.simulator_flags("--fault-skip-job")

Each test gets its own run of both programs, so a leak or a crash fails the test that caused it.
The operator runs as the install's ServiceAccount, with the rights of manifests/install/rbac.yaml.
"""

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import Flavour, numaflow_crds, rollout_crds
from tests.cluster.credentials import OPERATOR
from tests.cluster.errors import MissingDataError
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SharedPlanes, new_plane
from tests.e2e.harness.proxy import Proxy
from tests.e2e.harness.report import Evidence
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.traffic import Traffic

_EVIDENCE = pytest.StashKey[Evidence]()

# Tests of bad input store objects nested deeper than Python's JSON reader goes by default.
sys.setrecursionlimit(10_000)

# Each worker has a control plane of its own. More threads in each would only contend.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("GOMAXPROCS", "1")


@pytest.fixture(scope="session")
def shared_planes() -> Iterator[SharedPlanes]:
    with closing(SharedPlanes()) as planes:
        yield planes


@pytest.fixture
def crds() -> Flavour:
    """Which of Numaflow's CRDs are installed."""
    return "builtin"


@pytest.fixture
def plane(
    request: pytest.FixtureRequest, shared_planes: SharedPlanes, crds: Flavour
) -> Iterator[ControlPlane]:
    """A control plane with no rollouts on it. The operator must never lack a permission there."""
    marker = request.node.get_closest_marker("private_plane")
    with ExitStack() as resources:
        try:
            source = _private_plane(crds, marker) if marker else shared_planes.borrow(crds)
            chosen = resources.enter_context(source)
        except MissingDataError as error:
            pytest.skip(str(error))
        request.node.stash[_EVIDENCE] = Evidence(chosen)
        start = chosen.audit.mark()
        yield chosen
        refused = chosen.unauthorized(start, OPERATOR)
    assert not refused, f"manifests/install/rbac.yaml does not allow {refused}"


def _private_plane(crds: Flavour, marker: pytest.Mark) -> AbstractContextManager[ControlPlane]:
    ours = rollout_crds() if marker.kwargs.get("rollout_crds", True) else []
    return new_plane([*ours, *numaflow_crds(crds)])


@pytest.fixture
def ns(plane: ControlPlane) -> Namespace:
    """A new namespace. `Namespace(plane)` makes another."""
    return Namespace(plane)


@pytest.fixture
def cli(tmp_path: Path) -> Cli:
    """The command line in `tmp_path`, with no way to a cluster. `cli.on(ns)` has one."""
    return Cli(tmp_path)


@pytest.fixture
def traffic(plane: ControlPlane) -> Traffic:
    """The operator's requests, as the API server logged them."""
    return Traffic(plane.audit)


@pytest.fixture
def idle_operator(
    request: pytest.FixtureRequest, plane: ControlPlane, traffic: Traffic
) -> Iterator[Operator]:
    """The operator, for the test to start. It must end cleanly.

    Asking for `traffic` here has the count begin before the operator's first request.
    """
    if marker := request.node.get_closest_marker("settings"):
        set_global_config(plane, marker.kwargs)
    with Operator(plane) as program:
        yield program


@pytest.fixture
def operator(idle_operator: Operator) -> Operator:
    """The operator, running and ready."""
    idle_operator.start()
    return idle_operator


@pytest.fixture
def idle_simulator(plane: ControlPlane) -> Iterator[Simulator]:
    """The Numaflow simulator, for the test to start. It must end cleanly."""
    with Simulator(plane) as program:
        yield program


@pytest.fixture
def simulator(request: pytest.FixtureRequest, idle_simulator: Simulator) -> Simulator:
    """The Numaflow simulator, running and ready."""
    marker = request.node.get_closest_marker("simulator_flags")
    idle_simulator.start(*(marker.args if marker else ()))
    return idle_simulator


@pytest.fixture
def proxy(plane: ControlPlane) -> Iterator[Proxy]:
    with Proxy(plane) as server:
        yield server


@pytest.fixture
def proxied_operator(proxy: Proxy, idle_operator: Operator) -> Operator:
    """The operator, running, with `proxy` between it and the API server."""
    idle_operator.kubeconfig = proxy.kubeconfig()
    idle_operator.start()
    return idle_operator


@pytest.fixture
def isb(ns: Namespace, simulator: Simulator, operator: Operator) -> IsbRollout:
    """The settled ISBServiceRollout `default`."""
    return IsbRollout.settled(ns)


@pytest.fixture
def pipeline(isb: IsbRollout) -> PipelineRollout:
    """The settled PipelineRollout `hello`, which is `in -> cat -> out` on `isb`."""
    return PipelineRollout.settled(isb.ns)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    """Skip a test that asks midway for data from outside the checkout, if that is absent."""
    try:
        yield
    except MissingDataError as error:
        pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Show the logs of every process under a failure."""
    report = yield
    if report.failed and _EVIDENCE in item.stash:
        report.sections += item.stash[_EVIDENCE].sections()
    return report
