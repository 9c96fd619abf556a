"""Counting the simulator's messages through changes that delete buffers."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.programs import RATE_ANNOTATION, Ledger, Simulator
from tests.e2e.harness.messages import unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import REPLICAS, RPU, TO_REDUCE_ON_CLAIM, VERSION, Edits, pipeline_spec

SLOW_RATE = 100

# All run on an ISB of one replica and no persistence, which a restart empties.
CHANGES: dict[str, tuple[type[Rollout], Edits]] = {
    "a vertex is removed": (PipelineRollout, pipeline_spec()),
    "the pipeline is replaced": (PipelineRollout, TO_REDUCE_ON_CLAIM),
    "the ISB is upgraded": (IsbRollout, {VERSION: "2.10.11"}),
    "the ISB is replaced": (IsbRollout, {REPLICAS: 3}),
}

pytestmark = pytest.mark.usefixtures("operator")


def count_through_changes(plane: ControlPlane, simulator: Simulator) -> dict[str, Ledger]:
    """Make each change under a backlog that takes seconds to drain, and count once none is left."""

    def count(ns: Namespace, change: tuple[type[Rollout], Edits]) -> Ledger:
        rollout_type, edits = change
        isb = IsbRollout.settled(ns, edits={REPLICAS: 1})
        pipeline = PipelineRollout.settled(ns, edits={RPU: 3 * SLOW_RATE})
        pipeline.patch_child_metadata(annotations={RATE_ANNOTATION: str(SLOW_RATE)})
        simulator.wait_ledger(ns.name, lambda it: it.buffered > 2 * SLOW_RATE, "a long backlog")
        rollout_type(ns).update(edits)
        isb.wait_settled()
        pipeline.wait_settled()
        unstall(pipeline)
        pipeline.pause()
        pipeline.wait_settled()
        return simulator.wait_ledger(ns.name, lambda it: not it.buffered, "empty buffers")

    return in_namespaces(plane, CHANGES, count)


def test_every_message_is_delivered(plane: ControlPlane, simulator: Simulator) -> None:
    for change, ledger in count_through_changes(plane, simulator).items():
        assert ledger.delivered == ledger.produced > 0, change
        assert ledger.lost == 0, change


@pytest.mark.settings(defaultUpgradeStrategy="no-strategy")
def test_the_control_with_no_strategy_loses_messages(
    plane: ControlPlane, simulator: Simulator
) -> None:
    for change, ledger in count_through_changes(plane, simulator).items():
        assert ledger.lost > 0, change
        assert ledger.delivered + ledger.lost == ledger.produced, change
