"""Paused is not drained (numaplane#74): what happens when messages are left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import VERTEX
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces, side_by_side
from tests.e2e.harness.rollouts import ALLOW_DATA_LOSS, IsbRollout, PipelineRollout, deploy
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    GRACE,
    IMAGE,
    REPLICAS,
    TO_REDUCE,
    VERSION,
    Edits,
    pipeline_spec,
    read,
)
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.webhook import DeniedError, mutating_webhook

RISKY: Edits = {IMAGE: "cat:v2"}
DESTRUCTIVE: Edits = pipeline_spec()

pytestmark = pytest.mark.usefixtures("operator")


@dataclass(frozen=True)
class Case:
    policy: str | None
    edits: Edits


def stalled_pipeline(
    simulator: Simulator, ns: Namespace, policy: str | None = None
) -> PipelineRollout:
    """One whose first pause ends undrained within a second."""
    pipeline = deploy(ns, edits={GRACE: 1}, strategy={"ppnd": {"onUndrained": policy}})
    stall(simulator, pipeline)
    return pipeline


def test_where_the_table_says_go_on_it_warns(plane: ControlPlane, simulator: Simulator) -> None:
    cases = {
        "default, risky": Case(None, RISKY),
        "Proceed, risky": Case("Proceed", RISKY),
        "Proceed, destructive": Case("Proceed", DESTRUCTIVE),
        "Proceed, replace": Case("Proceed", TO_REDUCE),
    }

    def check(ns: Namespace, case: Case) -> None:
        pipeline = stalled_pipeline(simulator, ns, case.policy)
        with Journal(ns) as journal:
            pipeline.update(case.edits)
            pipeline.wait_settled()
        assert len(journal.pauses()) == 1
        assert not any(map(is_drained, journal.states()))
        assert "hello-0" in pipeline.wait_event("Undrained", "Warning")
        if case.edits is RISKY:
            unstall(pipeline)
            assert_nothing_lost(simulator, ns)
        else:
            simulator.wait_ledger(ns.name, lambda it: it.lost, "the loss that was agreed to")

    in_namespaces(plane, cases, check)


def test_where_the_table_says_hold_it_blocks_until_given_a_way_out(
    plane: ControlPlane, simulator: Simulator, traffic: Traffic
) -> None:
    """A hold takes seven seconds, so each case goes on to try another of the ways out."""

    def revert(pipeline: PipelineRollout) -> None:
        pipeline.update(pipeline_spec("cat"))
        pipeline.wait_event("UpgradeCancelled")
        assert (
            pipeline.wait_settled("hello-0")["spec"]["vertices"] == pipeline_spec("cat")["vertices"]
        )

    def allow_data_loss(pipeline: PipelineRollout) -> None:
        pipeline.annotate(ALLOW_DATA_LOSS)
        simulator.wait_ledger(pipeline.ns.name, lambda it: it.lost, "the loss that was agreed to")

    def new_spec(pipeline: PipelineRollout) -> None:
        unstall(pipeline)
        pipeline.update(pipeline_spec("dog"))
        pipeline.wait_settled()
        assert_nothing_lost(simulator, pipeline.ns)

    def proceed(pipeline: PipelineRollout) -> None:
        pipeline.configure(strategy={"ppnd": {"onUndrained": "Proceed"}})

    def pause_and_drain_by_hand(pipeline: PipelineRollout) -> None:
        unstall(pipeline)
        pipeline.update({DESIRED_PHASE: "Paused", GRACE: 30})
        pipeline.wait_settled()
        assert simulator.ledger(pipeline.ns.name).lost == 0

    cases = {
        revert: Case("Hold", RISKY),
        allow_data_loss: Case(None, DESTRUCTIVE),
        new_spec: Case("Hold", DESTRUCTIVE),
        proceed: Case("Auto", TO_REDUCE),
        pause_and_drain_by_hand: Case("Auto", DESTRUCTIVE),
    }
    ways_out = {way_out.__name__: way_out for way_out in cases}

    def block(ns: Namespace, case: Case) -> PipelineRollout:
        pipeline = stalled_pipeline(simulator, ns, case.policy)
        with Journal(ns) as journal:
            pipeline.update(case.edits)
            message = pipeline.wait_condition("UpgradeBlocked")
            child = pipeline.wait_child_phase("Running")
        assert [read(step.after["spec"], GRACE) for step in journal.pauses()] == [1, 2, 4]
        assert not journal.updates()
        assert not journal.deletions()
        assert read(child["spec"], GRACE) == 1
        assert "allow-data-loss" in message
        assert pipeline.wait_step("Blocked")["upgradeInProgress"] == "PipelinePauseAndDrain"
        pipeline.wait_event("UpgradeRetrying", "Warning")
        pipeline.wait_event("UpgradeBlocked", "Warning")
        assert simulator.ledger(ns.name).lost == 0
        return pipeline

    def unblock(name: str) -> None:
        ways_out[name](blocked[name])
        blocked[name].wait_settled()
        blocked[name].wait_condition("UpgradeBlocked", "False")

    blocked = in_namespaces(plane, {way.__name__: case for way, case in cases.items()}, block)
    traffic.settle()
    traffic.assert_silent()
    side_by_side({name: name for name in blocked}, unblock)


def test_a_later_try_that_drains_goes_ahead(ns: Namespace, simulator: Simulator) -> None:
    pipeline = stalled_pipeline(simulator, ns)
    with Journal(ns) as journal:
        pipeline.update(DESTRUCTIVE)
        pipeline.wait_event("UpgradeRetrying", "Warning")
        unstall(pipeline)
        child = pipeline.wait_settled("hello-0")

    (update,) = journal.updates()
    assert is_drained(update.before)
    assert read(child["spec"], GRACE) == 1
    assert_nothing_lost(simulator, ns)


def test_a_hold_never_resumes_what_the_user_paused(ns: Namespace, simulator: Simulator) -> None:
    pipeline = stalled_pipeline(simulator, ns)
    pipeline.pause()
    pipeline.wait_settled()
    with Journal(ns) as journal:
        pipeline.update(DESTRUCTIVE)
        pipeline.wait_condition("UpgradeBlocked")
    assert not journal.resumes()
    assert not journal.updates()

    unstall(pipeline)
    pipeline.resume()
    assert not read(pipeline.wait_settled()["spec"], "vertices[cat]")
    assert_nothing_lost(simulator, ns)


def test_allow_data_loss_ends_the_wait_for_a_pause(
    pipeline: PipelineRollout, simulator: Simulator
) -> None:
    stall(simulator, pipeline)
    pipeline.update({**DESTRUCTIVE, GRACE: 3600})
    pipeline.wait_child_phase("Pausing")

    pipeline.annotate(ALLOW_DATA_LOSS)

    assert not read(pipeline.wait_settled()["spec"], "vertices[cat]")
    assert "may be lost" in pipeline.wait_event("Undrained", "Warning")


def test_a_vertex_scaled_to_zero_is_named_as_the_cause(
    isb: IsbRollout, simulator: Simulator
) -> None:
    """numaflow#2535"""
    stopped = {"vertices[cat].scale": {"min": 0, "max": 0}, GRACE: 1}
    pipeline = PipelineRollout.settled(isb.ns, edits=stopped)
    simulator.wait_ledger(isb.ns.name, lambda it: it.buffered, "a backlog")

    pipeline.update({"vertices[out].sink": {"blackhole": {}}})

    assert "cat" in pipeline.wait_event("Undrained", "Warning").split()
    pipeline.wait_settled()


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


def test_a_short_failure_is_waited_out(pipeline: PipelineRollout) -> None:
    """numaplane#879"""
    with failing(pipeline):
        pipeline.update(RISKY)
        pipeline.wait_child_value(DESIRED_PHASE, "Paused")
        pipeline.wait_child_phase("Failed")
        assert pipeline.wait_status(lambda it: it["child"]["failedSince"], "aware")["message"]
        assert pipeline.child_value(IMAGE) == "cat:v1"

    assert read(pipeline.wait_settled()["spec"], IMAGE) == "cat:v2"
    assert not pipeline.events("Undrained")


def test_an_isb_goes_by_the_same_table(plane: ControlPlane, simulator: Simulator) -> None:
    def risky(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        isb.update({VERSION: "2.10.11"})
        isb.wait_settled("default-0")
        assert isb.ns.wait_event("Undrained")["type"] == "Warning"
        unstall(pipeline)
        assert_nothing_lost(simulator, isb.ns)

    def hold(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        with Journal(isb.ns) as journal:
            isb.update({REPLICAS: 5})
            assert "hello" in isb.wait_condition("UpgradeBlocked")
            pipeline.wait_child_phase("Running")
        assert [read(step.after["spec"], GRACE) for step in journal.pauses()] == [1, 2, 4]
        assert not journal.deletions()
        isb.wait_condition("PausingPipelines", "False")
        assert simulator.ledger(isb.ns.name).lost == 0

    def allowed_on_the_isb(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        hold(isb, pipeline)
        isb.annotate(ALLOW_DATA_LOSS)
        isb.wait_settled("default-1")

    def allowed_on_the_pipeline(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        pipeline.annotate(ALLOW_DATA_LOSS)
        isb.update({REPLICAS: 5})
        isb.wait_settled("default-1")

    def check(ns: Namespace, story: Callable[[IsbRollout, PipelineRollout], None]) -> None:
        pipeline = stalled_pipeline(simulator, ns)
        story(IsbRollout(ns), pipeline)
        pipeline.wait_settled()

    stories = (risky, allowed_on_the_isb, allowed_on_the_pipeline)
    in_namespaces(plane, {story.__name__: story for story in stories}, check)
