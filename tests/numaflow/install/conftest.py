"""Each test has a cluster to itself, since an install serves all namespaces."""

import re
import shutil
import subprocess
from collections.abc import Iterator

import pytest

from tests.cluster.crds import numaflow_crds
from tests.cluster.paths import REPOSITORY
from tests.numaflow.install import releases
from tests.numaflow.install.installation import Installation
from tests.numaflow.install.releases import Release
from tests.numaflow.messages import world

PREDECESSOR = "dc0ec9d"

_LOGS = REPOSITORY / "build" / "real-install"


@pytest.fixture(scope="package")
def new(tmp_path_factory: pytest.TempPathFactory) -> Release:
    if not world.is_asked_for():
        pytest.skip(world.NOT_ASKED_FOR)
    return releases.working_tree(tmp_path_factory.mktemp("new"))


@pytest.fixture(scope="package")
def old(new: Release, tmp_path_factory: pytest.TempPathFactory) -> Release:
    lookup = ["git", "cat-file", "-e", PREDECESSOR]
    if subprocess.run(lookup, cwd=REPOSITORY, capture_output=True, check=False).returncode:
        pytest.skip(f"the commit {PREDECESSOR} is not at hand")
    return releases.commit(PREDECESSOR, tmp_path_factory.mktemp("old"))


@pytest.fixture
def cluster(request: pytest.FixtureRequest) -> Iterator[Installation]:
    """With no CRD. Its node has the image of each release that the test names."""
    named = (request.getfixturevalue(it) for it in ("old", "new") if it in request.fixturenames)
    images = {release.image_name: release.image for release in named}
    logs = _LOGS / re.sub(r"\W+", "-", request.node.name).strip("-")
    shutil.rmtree(logs, ignore_errors=True)
    with world.bare_cluster(logs, [], images) as (plane, node):
        yield Installation(plane, node)


@pytest.fixture
def running(cluster: Installation, new: Release) -> Installation:
    """The working tree's install, rolled out. Numaflow's kinds exist, but nothing serves them."""
    cluster.plane.install_crds(numaflow_crds())
    cluster.apply(new)
    cluster.wait_rolled_out()
    return cluster
