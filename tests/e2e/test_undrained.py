"""Paused is not drained (numaplane#74): what happens when messages are left."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from tests.cluster.kinds import VERTEX
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal, assert_updated_while_paused
from tests.e2e.harness.messages import assert_nothing_lost, stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import ALLOW_DATA_LOSS, PREFIX, PipelineRollout, deploy
from tests.e2e.harness.specs import GRACE, IMAGE, Edits, pipeline_spec, read
from tests.e2e.harness.webhook import DeniedError, mutating_webhook

RISKY: Edits = {IMAGE: "cat:v2"}
DESTRUCTIVE: Edits = pipeline_spec()

pytestmark = pytest.mark.usefixtures("operator")


def test_a_retry_that_drains_goes_ahead(ns: Namespace, simulator: Simulator) -> None:
    pipeline = deploy(ns, edits={GRACE: 1})
    stall(simulator, pipeline)
    with Journal(ns) as journal:
        pipeline.update(DESTRUCTIVE)
        assert "before vertex cat" in pipeline.wait_condition("UpgradeBlocked")
        unstall(pipeline)
        pipeline.annotate(f"{PREFIX}retry")
        child = pipeline.wait_settled("hello-0")

    (update,) = journal.updates()
    assert_updated_while_paused(update)
    assert read(child["spec"], GRACE) == 1
    assert_nothing_lost(simulator, ns)


def test_allow_data_loss_ends_the_wait_for_a_pause(
    pipeline: PipelineRollout, simulator: Simulator
) -> None:
    stall(simulator, pipeline)
    pipeline.update({**DESTRUCTIVE, GRACE: 3600})
    pipeline.wait_message("before vertex cat")

    pipeline.annotate(ALLOW_DATA_LOSS)

    assert not read(pipeline.wait_settled()["spec"], "vertices[cat]")
    cost = pipeline.status()["undrained"]["messages"]
    assert f"That costs {cost} message" in pipeline.wait_event("Undrained", "Warning")
    assert 0 < cost <= simulator.wait_ledger(pipeline.ns.name, lambda it: it.lost, "a loss").lost


@contextmanager
def failing(pipeline: PipelineRollout) -> Iterator[None]:
    """Have it fail on a direct change, since Numaflow cannot write the Vertex."""

    def refuse(vertex: Object) -> None:
        if dig(vertex, "spec", "scale", "max"):
            raise DeniedError("over quota")

    with mutating_webhook(pipeline.ns, refuse, VERTEX):
        pipeline.update({"vertices[in].scale.max": 9})
        pipeline.wait_child_phase("Failed")
        yield


@pytest.mark.settings(deadlines={"failure": "1s"})
def test_a_failed_pipeline_can_be_fixed(pipeline: PipelineRollout) -> None:
    """numaflow#1976: it never says Paused, so a lasting failure counts as undrained."""
    with failing(pipeline):
        pipeline.update({**RISKY, "vertices[in].scale": None})
        assert read(pipeline.wait_settled("hello-0")["spec"], IMAGE) == "cat:v2"
    assert "fail" in pipeline.wait_event("Undrained", "Warning").lower()
