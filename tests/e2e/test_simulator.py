"""The Numaflow simulator alone. tests/numaflow compares it with the real controller."""

import pytest

from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import condition
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import PlainPipeline, is_settled, start_isb
from tests.e2e.harness.specs import RPU, edit, pipeline_spec


@pytest.fixture
def plain(ns: Namespace, simulator: Simulator) -> PlainPipeline:
    start_isb(ns)
    pipeline = PlainPipeline(ns, edit(pipeline_spec("cat"), {RPU: 100}))
    pipeline.wait_settled()
    return pipeline


def stall(ns: Namespace, simulator: Simulator, pipeline: PlainPipeline) -> None:
    pipeline.annotate(RATE_ANNOTATION, "0")
    simulator.wait_ledger(ns.name, lambda it: it.buffered >= 5, "a backlog")


@pytest.mark.parametrize("crds", ["builtin", "minimal", "full"])
def test_a_pipeline_runs_and_goes(
    ns: Namespace, simulator: Simulator, plain: PlainPipeline
) -> None:
    assert_nothing_lost(simulator, ns)

    ns.delete(ISB, "default")
    ns.delete(PIPELINE, plain.name)

    ns.wait_gone(ISB, "default")
    assert not [line for line in simulator.records() if line["level"] != "info"]


def test_a_pause_waits_for_the_drain(
    ns: Namespace, simulator: Simulator, plain: PlainPipeline
) -> None:
    stall(ns, simulator, plain)
    plain.pause()
    plain.wait_settled("Pausing")

    plain.annotate(RATE_ANNOTATION, None)

    assert plain.wait_settled("Paused")["status"]["drainedOnPause"]
    ledger = simulator.ledger(ns.name)
    assert ledger.delivered == ledger.produced


def test_removing_a_vertex_loses_its_backlog(
    ns: Namespace, simulator: Simulator, plain: PlainPipeline
) -> None:
    stall(ns, simulator, plain)

    plain.patch(pipeline_spec())

    assert simulator.wait_ledger(ns.name, lambda it: it.lost, "a loss").lost >= 5


@pytest.mark.simulator_flags("--fault-vertex-conflict")
def test_the_api_server_refuses_the_write_that_is_to_conflict(
    ns: Namespace, simulator: Simulator, plain: PlainPipeline
) -> None:
    with ns.record(PIPELINE) as record:
        plain.patch(pipeline_spec("cat", "dog"))
        plain.wait_settled()

    messages = [condition(state, "Deployed")["message"] for state in record.history(plain.name)]
    assert any("has been modified" in message for message in messages)
    assert_nothing_lost(simulator, ns)


def test_a_restart_disturbs_nothing(
    ns: Namespace, simulator: Simulator, plain: PlainPipeline
) -> None:
    with ns.record(PIPELINE) as record:
        simulator.restart()
        assert_nothing_lost(simulator, ns)

    assert all(map(is_settled, record.history(plain.name)))
