"""The real controller and the simulator pause and resume a Pipeline alike, quirks included."""

from datetime import datetime, timedelta

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import Object, condition, dig, is_observed
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import NEVER, PlainPipeline, pause_stamp, start_isb
from tests.e2e.harness.specs import pipeline_spec, vertex
from tests.e2e.harness.webhook import mutating_webhook

pytestmark = pytest.mark.usefixtures("numaflow")


def parse_time(text: str | None) -> datetime:
    return datetime.strptime(text or "", "%Y-%m-%dT%H:%M:%S%z")


def pause_at_once(pipeline: PlainPipeline) -> Object:
    pipeline.pause(grace=0)
    return pipeline.wait_settled("Paused")


def born_paused(ns: Namespace, grace: int) -> PlainPipeline:
    start_isb(ns)
    lifecycle = {"desiredPhase": "Paused", "pauseGracePeriodSeconds": grace}
    return PlainPipeline(ns, pipeline_spec() | {"lifecycle": lifecycle})


def replicas(pipeline: PlainPipeline) -> set[int | None]:
    return {each["spec"].get("replicas") for each in pipeline.vertices().values()}


def test_a_pause_takes_two_steps(ns: Namespace, pipeline: PlainPipeline) -> None:
    with ns.record(PIPELINE) as record:
        pipeline.pause()
        pipeline.wait_settled("Pausing")

    stamped = next(filter(pause_stamp, record.history("hello")))
    assert (stamped["status"]["phase"], is_observed(stamped)) == ("Running", False)
    assert pipeline.stopped() == {"in"}


def test_a_pause_times_out_undrained(ns: Namespace, pipeline: PlainPipeline) -> None:
    pipeline.pause(grace=3)

    paused = ns.wait_phase(PIPELINE, "hello", "Paused")
    written_at = parse_time(condition(paused, "Deployed")["lastTransitionTime"])
    assert written_at - parse_time(pause_stamp(paused)) >= timedelta(seconds=3)
    assert "drainedOnPause" not in paused["status"]
    assert pipeline.stopped() == {"in", "cat", "out"}


def test_a_pipeline_born_paused_is_built_with_no_replicas(ns: Namespace) -> None:
    pipeline = born_paused(ns, NEVER)

    assert pause_stamp(pipeline.wait_settled("Pausing"))
    assert (pipeline.stopped(), replicas(pipeline)) == ({"in", "out"}, {0})

    assert "drainedOnPause" not in pause_at_once(pipeline)["status"]


@pytest.mark.parametrize(("strategy", "expected"), [("fast", 0), ("slow", 1)])
def test_only_a_slow_resume_resets_the_replicas(
    ns: Namespace, strategy: str, expected: int
) -> None:
    pipeline = born_paused(ns, 0)
    pipeline.wait_settled("Paused")

    pipeline.annotate("numaflow.numaproj.io/resume-strategy", strategy)
    pipeline.resume()
    pipeline.wait_settled()

    assert (pipeline.stopped(), replicas(pipeline)) == (set(), {expected})


def test_an_edit_while_paused_is_applied_and_starts_nothing(pipeline: PlainPipeline) -> None:
    stamp = pause_stamp(pause_at_once(pipeline))

    pipeline.patch(pipeline_spec("cat", "dog"))

    assert pause_stamp(pipeline.wait_settled("Paused")) == stamp
    assert pipeline.stopped() == {"in", "cat", "dog", "out"}


def test_an_edit_while_pausing_stops_the_vertex_undrained(pipeline: PlainPipeline) -> None:
    pipeline.pause()
    pipeline.wait_settled("Pausing")

    pipeline.edit(lambda spec: vertex(spec, "cat")["udf"]["container"].update(image="cat:v2"))
    pipeline.wait_settled("Pausing")

    assert pipeline.stopped() == {"in", "cat"}


def test_any_pause_stops_ordered_vertices_undrained(ns: Namespace) -> None:
    start_isb(ns)
    pipeline = PlainPipeline(ns, pipeline_spec("cat") | {"ordered": {"enabled": True}})
    pipeline.wait_settled()

    pipeline.pause()
    pipeline.wait_settled("Pausing")

    assert pipeline.stopped() == {"in", "cat", "out"}


@pytest.mark.parametrize(("grace", "phase"), [(0, "Paused"), (NEVER, "Pausing")])
def test_after_a_failure_a_paused_pipeline_has_to_drain_or_time_out_again(
    ns: Namespace, pipeline: PlainPipeline, grace: int, phase: str
) -> None:
    stamp = pause_stamp(pause_at_once(pipeline))
    pipeline.pause(grace)
    pipeline.wait_settled("Paused")

    pipeline.patch({"edges": []})
    ns.wait_phase(PIPELINE, "hello", "Failed")
    pipeline.patch(pipeline_spec("cat"))

    assert pause_stamp(pipeline.wait_settled(phase)) == stamp


@pytest.mark.parametrize(("grace", "phase"), [(0, "Paused"), (NEVER, "Pausing")])
def test_a_resume_shows_before_its_generation_is_observed(
    ns: Namespace, pipeline: PlainPipeline, grace: int, phase: str
) -> None:
    pipeline.pause(grace)
    pipeline.wait_settled(phase)

    with ns.record(PIPELINE) as record:
        pipeline.resume()
        pipeline.wait_settled()

    resumed = next(it for it in record.history("hello") if it["status"]["phase"] == "Running")
    assert (pause_stamp(resumed), is_observed(resumed)) == (None, False)
    assert pipeline.stopped() == set()


def test_a_pause_withdrawn_between_its_steps_leaves_the_sources_down(
    ns: Namespace, pipeline: PlainPipeline
) -> None:
    def withdraw(obj: Object) -> None:
        if pause_stamp(obj):
            obj["spec"]["lifecycle"]["desiredPhase"] = "Running"

    # The steps are milliseconds apart, so the withdrawal rides on the write of the stamp.
    with mutating_webhook(ns, withdraw, PIPELINE):
        pipeline.pause()
        pipeline.wait_for(pause_stamp, "stamped")
        trapped = pipeline.wait_settled()

    assert dig(trapped, "spec", "lifecycle", "desiredPhase") == "Running"
    assert pipeline.stopped() == {"in"}

    # The way out is a whole pause, which counts from the old stamp.
    assert pause_stamp(pause_at_once(pipeline)) == pause_stamp(trapped)
    pipeline.resume()
    assert pause_stamp(pipeline.wait_settled()) is None
    assert pipeline.stopped() == set()
