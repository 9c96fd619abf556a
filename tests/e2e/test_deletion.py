"""Deleting rollouts, in any order and any manner."""

from itertools import product

import pytest

from tests.cluster import kinds
from tests.cluster.api import Propagation
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, JOB, PIPELINE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline, stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.plain import is_settled
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    IsbRollout,
    PipelineRollout,
    Rollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import GRACE
from tests.e2e.harness.traffic import Traffic

BLOCKED = "UpgradeBlocked"
EVERY_KIND = (
    *(kinds.PIPELINE_ROLLOUT, kinds.ISB_ROLLOUT, PIPELINE, ISB),
    *(kinds.VERTEX, kinds.STATEFUL_SET, kinds.DISRUPTION_BUDGET),
)


def wait_empty(ns: Namespace) -> None:
    def leftovers() -> list[str]:
        return [f"{kind.name} {name}" for kind in EVERY_KIND for name in ns.names(kind)]

    wait_until(lambda: not leftovers(), "all to be gone", explain=lambda: str(leftovers()))


def is_unfinished_clean_up(job: Object) -> bool:
    return "-cln-" in name_of(job) and not dig(job, "status", "succeeded")


def leave_clean_up_running(ns: Namespace, pipeline: str) -> None:
    """Make a clean-up Job like Numaflow's, which the simulator does not run."""
    labels = {
        "app.kubernetes.io/part-of": "numaflow",
        "app.kubernetes.io/component": "job",
        "numaflow.numaproj.io/pipeline-name": pipeline,
    }
    pod = {"restartPolicy": "OnFailure", "containers": [{"name": "main", "image": "numaflow"}]}
    metadata = {"name": f"{pipeline}-cln-abc123", "labels": labels}
    ns.create(JOB, {"metadata": metadata, "spec": {"template": {"spec": pod}}})


@pytest.mark.simulator_flags("--job-delay", "300ms")
@pytest.mark.usefixtures("simulator", "operator")
def test_deletion_in_any_order_ends_cleanly(plane: ControlPlane) -> None:
    """numaflow#2759, numaplane#398 and #725"""
    orders = [(PipelineRollout, IsbRollout), (IsbRollout, PipelineRollout)]
    manners: list[Propagation] = ["Background", "Foreground"]
    cases = {f"{it[0][0].__name__} first, {it[1]}": it for it in product(orders, manners)}

    def check(ns: Namespace, case: tuple[tuple[type[Rollout], ...], Propagation]) -> None:
        order, propagation = case
        deploy(ns)
        with Journal(ns, PIPELINE, ISB, JOB) as journal:
            for rollout_type in order:
                rollout_type(ns).delete(propagation)
            wait_empty(ns)
        assert not [step for step in journal.steps() + journal.steps(ISB) if not step.before]
        (deletion,) = journal.deletions(ISB)
        assert not deletion.existing(PIPELINE)
        assert any(map(is_unfinished_clean_up, journal.states(JOB)))
        assert not any(map(is_unfinished_clean_up, deletion.existing(JOB)))

    in_namespaces(plane, cases, check)


def test_a_backlog_is_drained_first_though_trimtab_was_away(
    plane: ControlPlane, simulator: Simulator, operator: Operator
) -> None:
    """By then the garbage collector has done all that it would, and the three must still differ."""

    def start(ns: Namespace, _: Propagation) -> PipelineRollout:
        IsbRollout.settled(ns)
        return busy_pipeline(simulator, ns, strategy={"upgradeStrategy": "no-strategy"})

    manners: list[Propagation] = ["Background", "Foreground", "Orphan"]
    pipelines = in_namespaces(plane, {each: each for each in manners}, start)
    operator.stop()
    for manner in manners:
        pipelines[manner].delete(manner)
    orphaned = pipelines.pop("Orphan")
    orphaned.ns.wait_for(
        orphaned.kind, "hello", lambda it: "orphan" not in it["metadata"]["finalizers"], "orphaning"
    )

    operator.start()
    for pipeline in pipelines.values():
        pipeline.wait_gone()
        ledger = simulator.ledger(pipeline.ns.name)
        assert (ledger.lost, ledger.delivered) == (0, ledger.produced)
        assert not pipeline.ns.names(PIPELINE)
    orphaned.wait_gone()
    metadata = orphaned.ns.get(PIPELINE, "hello-0")["metadata"]
    assert not metadata.keys() & {"ownerReferences", "deletionTimestamp"}


@pytest.mark.usefixtures("operator")
def test_a_deletion_that_cannot_drain_is_held(plane: ControlPlane, simulator: Simulator) -> None:
    def check(ns: Namespace, way_out: str) -> None:
        pipeline = deploy(ns, edits={GRACE: 1})
        stall(simulator, pipeline)
        with Journal(ns) as journal:
            pipeline.delete("Foreground")
            assert "deletion of the rollout is held back" in pipeline.wait_condition(BLOCKED)
            pipeline.wait_child_phase("Running")
        assert len(journal.pauses()) == 1
        assert simulator.ledger(ns.name).lost == 0

        if way_out == "consent":
            pipeline.annotate(ALLOW_DATA_LOSS)
            assert "deletion" in pipeline.wait_event("Undrained", "Warning")
            pipeline.wait_gone()
        else:
            pipeline.delete("Orphan")
            pipeline.wait_gone()
            PipelineRollout.create(ns).wait_settled("hello-0")

    in_namespaces(plane, {each: each for each in ("consent", "keep")}, check)


def test_orphan_deletion_leaves_the_children_running(
    isb: IsbRollout, pipeline: PipelineRollout, simulator: Simulator
) -> None:
    ns = isb.ns
    for rollout in (isb, pipeline):
        rollout.delete("Orphan")
    for rollout in (isb, pipeline):
        rollout.wait_gone()

    for child in (ns.get(ISB, "default-0"), ns.get(PIPELINE, "hello-0")):
        assert not child["metadata"].keys() & {"ownerReferences", "deletionTimestamp"}
        assert child["metadata"]["generation"] == 1
        assert is_settled(child)
    assert (ns.names(ISB), ns.names(PIPELINE)) == (["default-0"], ["hello-0"])
    assert_nothing_lost(simulator, ns)


def test_a_whole_namespace_can_be_deleted(pipeline: PipelineRollout) -> None:
    """numaplane#425"""
    cluster = pipeline.ns.plane.api
    cluster.delete(kinds.NAMESPACE, pipeline.ns.name)
    wait_empty(pipeline.ns)


@pytest.mark.simulator_flags("--job-delay", "700ms")
def test_a_rollout_made_again_at_once_keeps_its_new_buffers(
    pipeline: PipelineRollout, simulator: Simulator
) -> None:
    """numaflow#1956: the old clean-up Job would wipe the buffers of a child of the same name."""
    ns = pipeline.ns
    with Journal(ns, PIPELINE, JOB) as journal:
        pipeline.delete()
        pipeline.wait_gone()
        name = name_of(PipelineRollout.settled(ns).child())

    (creation,) = (step for step in journal.steps() if not step.before)
    running = [name_of(job) for job in creation.existing(JOB) if is_unfinished_clean_up(job)]
    assert not [job for job in running if job.startswith(name)]
    delivered = simulator.ledger(ns.name).delivered
    simulator.wait_ledger(ns.name, lambda it: it.delivered > delivered, "messages to flow")


def test_a_name_is_skipped_while_its_clean_up_may_run(isb: IsbRollout, traffic: Traffic) -> None:
    leave_clean_up_running(isb.ns, "hello-0")
    traffic.settle()
    assert name_of(PipelineRollout.settled(isb.ns).child()) == "hello-1"
