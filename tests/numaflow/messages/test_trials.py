"""Trials of a busy pipeline, in which both versions read the one source.

A trial comes to no verdict until the test has seen both versions at work, and then at once.
"""

import pytest

from tests.cluster.kinds import SERVICE
from tests.cluster.objects import has_condition
from tests.e2e.harness.plain import PlainPipeline
from tests.e2e.harness.rollouts import PREFIX, PipelineRollout
from tests.e2e.harness.specs import ISB_NAME
from tests.e2e.harness.trials import ENDLESS, QUICK, STRICT, SUCCEEDED, progressive, set_schedule
from tests.numaflow.messages.case import BACKLOG, SOURCES, Case, Source
from tests.numaflow.messages.specs import BATCH, IMAGE, slow


@pytest.mark.minutes(3)
@pytest.mark.parametrize("source", SOURCES)
def test_trial_that_passes(case: Case, source: Source) -> None:
    """The JetStream source names no consumer, and each vertex has a single pod."""
    rollout = case.pipeline(source, strategy=progressive(ENDLESS))

    rollout.update({IMAGE: "stamp:v2"})
    case.wait_delivery("hello-1", ("v2", "v1"))
    case.wait_delivery("hello-0", ("v1", "v1"))
    set_schedule(rollout, QUICK)
    case.settle(rollout, "hello-1")

    assert not case.assert_all_arrive().warnings
    assert (case.started("vertex", "hello-0"), case.started("daemon", "hello-0")) == (0, 0)
    assert (case.started("vertex", "hello-1"), case.started("daemon", "hello-1")) == (3, 1)
    assert source != "http" or case.refusals() == 0


@pytest.mark.minutes(3)
def test_trial_of_several_pods(case: Case) -> None:
    """The trial's source restarts when it gets its own scale, and the old one serves meanwhile."""
    scale = {"vertices[in].scale": {"min": 2, "max": 2}}
    rollout = case.pipeline("http", strategy=progressive(QUICK), edits=scale)

    rollout.update({IMAGE: "stamp:v2"})
    case.settle(rollout, "hello-1")

    assert not case.assert_all_arrive().warnings
    assert case.started("vertex", "hello-0") == 0
    assert case.refusals() == 0


@pytest.mark.minutes(3)
def test_trial_that_gets_no_traffic(case: Case) -> None:
    """The client posts to the Service of the promoted Pipeline itself."""
    rollout = case.pipeline("http", service="hello-0-in", strategy=progressive(ENDLESS))
    case.wait(lambda: case.reads("hello-0"), "the daemon to know a rate")

    rollout.update({IMAGE: "stamp:v2"})
    set_schedule(rollout, QUICK)
    advice = "its clients have to use Service hello-in"
    case.wait(lambda: advice in rollout.status()["message"], "the trial to be doubted")
    set_schedule(rollout, STRICT)
    case.wait(lambda: has_condition(rollout.get(), SUCCEEDED, "False"), "the trial to fail")

    case.assert_all_arrive()
    assert case.refusals() == 0


@pytest.mark.minutes(4)
def test_trial_of_an_adopted_pipeline(case: Case) -> None:
    """Its clients go on using the Service that Numaflow made for it."""
    isb = case.isb()
    case.produce("http")
    spec = case.spec(slow())
    PlainPipeline(case.ns, spec | {ISB_NAME: isb.nth(0)})
    case.build_backlog(BACKLOG)
    address = case.ns.get(SERVICE, "hello-in")["spec"]["clusterIP"]
    rollout = PipelineRollout.create(case.ns, spec=spec, strategy=progressive(QUICK))
    rollout.annotate(f"{PREFIX}adopt", "hello")
    case.settle(rollout, "hello")
    assert case.started("vertex") == 0

    rollout.update({IMAGE: "stamp:v2"})
    case.settle(rollout, "hello-0")

    case.wait_delivery("hello-0", ("v2", "v1"))
    case.assert_all_arrive()
    assert case.ns.get(SERVICE, "hello-in")["spec"]["clusterIP"] == address


@pytest.mark.minutes(3)
@pytest.mark.parametrize("source", SOURCES)
def test_trial_that_fails(case: Case, source: Source) -> None:
    rollout = case.pipeline(source, strategy=progressive(ENDLESS))

    rollout.update({IMAGE: "crash:v2"})
    case.wait(lambda: sum(case.buffered("hello-1")) > 5 * BATCH, "the trial to take its share")
    case.wait_delivery("hello-0", ("v1", "v1"))
    set_schedule(rollout, STRICT)
    case.wait(lambda: has_condition(rollout.get(), SUCCEEDED, "False"), "the trial to fail")

    case.wait(
        lambda: any(it.child == "hello-1" for it in case.tally.deliveries()),
        "the trial's messages to be drained",
    )
    case.assert_all_arrive()
    assert {it.tags for it in case.tally.deliveries()} == {("v1", "v1")}
    assert rollout.status()["child"]["name"] == "hello-0"
