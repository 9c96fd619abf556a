"""A control plane with a node, on which cases run side by side."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import Flavour, numaflow_crds, rollout_crds
from tests.cluster.errors import ClusterError
from tests.cluster.objects import Object
from tests.cluster.paths import NUMAFLOW_DATA, REPOSITORY
from tests.numaflow.controller import binary
from tests.numaflow.messages import nats
from tests.numaflow.node.images import Image, Images, program
from tests.numaflow.node.node import Node

NOT_ASKED_FOR = "real pods need NUMAFLOW_RS_BIN and NATS_SERVER_BIN: see docs/real-pods.md"

_FUNCTIONS_PYTHON = REPOSITORY / "build" / "venv-functions" / "bin" / "python"


def is_asked_for() -> bool:
    return bool(os.environ.get("NUMAFLOW_RS_BIN") or os.environ.get("NATS_SERVER_BIN"))


@contextmanager
def real_pods(
    logs: Path, *more_crds: Object, flavour: Flavour = "full"
) -> Iterator[tuple[ControlPlane, Node]]:
    """With Numaflow's CRDs, and all of Trimtab's install but its Deployment."""
    crds = [*rollout_crds(), *crds_at_hand(flavour), *more_crds]
    with bare_cluster(logs, crds, {}) as (plane, node):
        plane.authorize_operator()
        yield plane, node


def crds_at_hand(flavour: Flavour = "full") -> list[Object]:
    """Numaflow's own, or else ours for its kinds."""
    return numaflow_crds(flavour if NUMAFLOW_DATA.is_dir() else "builtin")


@contextmanager
def bare_cluster(
    logs: Path, crds: Sequence[Object], loaded: Mapping[str, Image]
) -> Iterator[tuple[ControlPlane, Node]]:
    if not shutil.which("bwrap"):
        raise ClusterError("bwrap is missing; it comes with bubblewrap")
    programs = binary(), program("NUMAFLOW_RS_BIN"), program("NATS_SERVER_BIN")
    images = Images(*programs, _FUNCTIONS_PYTHON, Path(__file__).parent / "functions.py", loaded)
    with ExitStack() as cluster:
        plane = cluster.enter_context(ControlPlane(crds, logs=logs))
        node = cluster.enter_context(Node(plane, images, plane.logs))
        cluster.enter_context(nats.running_server(plane, images.nats_server))
        yield plane, node
