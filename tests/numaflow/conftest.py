"""The fixtures of the end-to-end tests, with the real controller in the simulator's place."""

from collections.abc import Iterator

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import Flavour
from tests.cluster.errors import ClusterError
from tests.cluster.paths import NUMAFLOW_DATA
from tests.cluster.programs import Program, Simulator
from tests.e2e.conftest import (  # noqa: F401 (pytest finds them by their names here)
    idle_operator,
    idle_simulator,
    ns,
    operator,
    plane,
    pytest_runtest_makereport,
    shared_planes,
    traffic,
)
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import PlainPipeline, start_isb
from tests.e2e.harness.specs import pipeline_spec
from tests.numaflow.controller import RealController, binary, require_isolation
from tests.numaflow.workloads import running_workloads


@pytest.fixture(scope="session", autouse=True)
def _preconditions() -> None:
    try:
        require_isolation()
        binary()
    except ClusterError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)


@pytest.fixture
def crds() -> Flavour:
    """Numaflow's full CRDs. Where those are not at hand, it runs on ours as well."""
    return "full" if NUMAFLOW_DATA.is_dir() else "builtin"


@pytest.fixture
def real_numaflow(plane: ControlPlane) -> Iterator[RealController]:  # noqa: F811
    """Numaflow's real controller, running and ready, with workloads that come up."""
    with running_workloads(plane), RealController(plane) as controller:
        controller.start()
        yield controller


@pytest.fixture(params=["real", "simulator"])
def numaflow(request: pytest.FixtureRequest) -> Program:
    """Run the test with the real controller, then with the simulator. No daemon answers either."""
    if request.param == "real":
        real: RealController = request.getfixturevalue("real_numaflow")
        return real
    simulator: Simulator = request.getfixturevalue("idle_simulator")
    simulator.start("--mute-daemon")
    return simulator


@pytest.fixture
def pipeline(ns: Namespace, numaflow: Program) -> PlainPipeline:  # noqa: F811
    """A healthy Pipeline `in -> cat -> out` on a healthy ISB."""
    start_isb(ns)
    created = PlainPipeline(ns, pipeline_spec("cat"))
    created.wait_settled()
    return created
