"""Putting messages at risk in the simulator, and checking that they survived."""

from typing import Any

from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PipelineRollout
from tests.e2e.harness.specs import RPU

# The source outruns the vertices, but by so little that a drain stays short.
BUSY_RATE = 1000
_VERTEX_RATE = 980
_LASTING_BACKLOG = 5  # Fewer may come and go with the rounding of the rates.


def busy_pipeline(
    simulator: Simulator, ns: Namespace, name: str | None = None, **how: Any
) -> PipelineRollout:
    """A settled rollout whose buffers hold messages at any time that it runs."""
    metadata = {"annotations": {RATE_ANNOTATION: str(_VERTEX_RATE)}}
    pipeline = PipelineRollout.settled(ns, name, edits={RPU: BUSY_RATE}, metadata=metadata, **how)
    simulator.wait_ledger(ns.name, lambda it: it.buffered >= _LASTING_BACKLOG, "a backlog")
    return pipeline


def stall(simulator: Simulator, pipeline: PipelineRollout) -> None:
    """Stop all but its source, and wait for a message that cannot drain."""
    pipeline.patch_child_metadata(annotations={RATE_ANNOTATION: "0"})
    simulator.wait_ledger(pipeline.ns.name, lambda it: it.buffered, "a backlog")


def unstall(pipeline: PipelineRollout) -> None:
    pipeline.patch_child_metadata(annotations={RATE_ANNOTATION: None})


def assert_nothing_lost(simulator: Simulator, ns: Namespace) -> None:
    """Messages flow, all of those produced so far arrive, and none was lost."""
    __tracebackhide__ = True
    earlier = simulator.ledger(ns.name).produced
    ledger = simulator.wait_ledger(
        ns.name, lambda it: it.lost or it.delivered > earlier, "the backlog to arrive"
    )
    assert ledger.lost == 0, ledger
