"""The fixtures of the end-to-end tests, and an ArgoCD for each test.

ArgoCD has only its own scripts, unless a test asks for those of manifests/argocd:

    @pytest.mark.parametrize("scripts", ["ours"])
"""

from collections.abc import Iterator

import pytest

from tests.argocd.application import Application
from tests.argocd.installation import BINARIES, ArgoCd
from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.e2e.conftest import (  # noqa: F401 (pytest finds them by their names here)
    crds,
    idle_operator,
    idle_simulator,
    ns,
    operator,
    plane,
    pytest_runtest_makereport,
    shared_planes,
    simulator,
    traffic,
)
from tests.e2e.harness.namespace import Namespace
from tests.numaflow.controller import require_isolation
from tests.numaflow.node.images import program


def pytest_configure() -> None:
    try:
        require_isolation()
        for variable in BINARIES:
            program(variable)
    except ClusterError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture
def scripts() -> str:
    return "shipped"


@pytest.fixture
def argocd(plane: ControlPlane, scripts: str) -> Iterator[ArgoCd]:  # noqa: F811
    """ArgoCD, running and ready."""
    with ArgoCd(plane) as installation:
        if scripts == "ours":
            installation.apply_patch("argocd-cm")
        installation.start()
        yield installation


@pytest.fixture
def app(argocd: ArgoCd, ns: Namespace) -> Application:  # noqa: F811
    """An Application for `ns`, with nothing committed."""
    return Application(argocd, ns)
