"""The whole set-up that a user sees: a control plane, the simulator and the operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import numaflow_crds, rollout_crds
from tests.cluster.programs import Operator, Simulator


@contextmanager
def running_stack(logs: Path | None = None) -> Iterator[tuple[ControlPlane, Operator, Simulator]]:
    with (
        ControlPlane([*rollout_crds(), *numaflow_crds()], logs=logs) as plane,
        Simulator(plane) as simulator,
        Operator(plane) as operator,
    ):
        plane.authorize_operator()
        simulator.start()
        operator.start()
        yield plane, operator, simulator
