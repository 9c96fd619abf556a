"""The user changes their mind, at each step of an upgrade.

The proxy has the user act right after one of the operator's writes, before the operator knows
that the write has landed.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.programs import Simulator
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal, assert_updated_while_paused, is_drained
from tests.e2e.harness.messages import BUSY_RATE, assert_nothing_lost, busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.proxy import Call, Proxy, Reply, Tripwire
from tests.e2e.harness.rollouts import SUSPEND, IsbRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import (
    ISB_NAME,
    REPLICAS,
    RPU,
    VERSION,
    Edits,
    isb_spec,
    pipeline_spec,
    read,
)

CHILDREN = (PIPELINE.plural, ISB.plural)

pytestmark = pytest.mark.usefixtures("proxied_operator")


@dataclass(frozen=True)
class Moment:
    """Right after the write with this number, among those to `resources`."""

    number: int
    resources: tuple[str, ...] = CHILDREN

    def interrupt(
        self, proxy: Proxy, ns: Namespace, start: Callable[[], object], act: Callable[[], object]
    ) -> None:
        proxy.faults[ns.name] = tripwire = Tripwire(self.number, act, self.resources)
        start()
        tripwire.wait()


STEPS = {"pause asked for": Moment(1), "spec written": Moment(2), "resume asked for": Moment(3)}
PIPELINE_MOMENTS = {"announced": Moment(1, ("pipelinerollouts/status",))} | STEPS
ISB_MOMENTS = {"announced": Moment(1, ("isbservicerollouts/status",))} | STEPS


def route_through(pipeline: PipelineRollout, middle: str) -> None:
    """A destructive change, which keeps the pipeline busy."""
    pipeline.update({**pipeline_spec(middle), RPU: BUSY_RATE})


def middle_of(pipeline: PipelineRollout) -> str:
    return str(pipeline.wait_settled()["spec"]["vertices"][1]["name"])


@pytest.fixture
def at_each_step(proxy: Proxy, simulator: Simulator) -> Callable[..., None]:
    """Runs an upgrade from `cat` to `dog` for each moment: `act` interrupts it, `finish` checks."""

    def run(
        act: Callable[[PipelineRollout], object], finish: Callable[[PipelineRollout], object]
    ) -> None:
        def check(ns: Namespace, moment: Moment) -> None:
            IsbRollout.settled(ns)
            pipeline = busy_pipeline(simulator, ns)
            with Journal(ns) as journal:
                moment.interrupt(
                    proxy, ns, lambda: route_through(pipeline, "dog"), lambda: act(pipeline)
                )
                finish(pipeline)
            for update in journal.updates():
                assert_updated_while_paused(update)

        in_namespaces(proxy.plane, PIPELINE_MOMENTS, check)

    return run


@pytest.mark.parametrize("middle", ["fox", "cat"], ids=["new spec", "revert"])
def test_the_latest_spec_wins(
    at_each_step: Callable[..., None], simulator: Simulator, middle: str
) -> None:
    def finish(pipeline: PipelineRollout) -> None:
        assert middle_of(pipeline) == middle
        assert_nothing_lost(simulator, pipeline.ns)

    at_each_step(lambda pipeline: route_through(pipeline, middle), finish)


def test_a_users_pause_outlasts_the_upgrade(
    at_each_step: Callable[..., None], simulator: Simulator
) -> None:
    def finish(pipeline: PipelineRollout) -> None:
        assert middle_of(pipeline) == "dog"
        assert is_drained(pipeline.child())
        pipeline.resume()
        assert_nothing_lost(simulator, pipeline.ns)

    at_each_step(PipelineRollout.pause, finish)


def test_a_suspension_freezes_the_upgrade(
    at_each_step: Callable[..., None], simulator: Simulator
) -> None:
    def finish(pipeline: PipelineRollout) -> None:
        pipeline.wait_condition("Suspended")
        frozen = pipeline.child()
        pipeline.wait_child_phase(read(frozen["spec"], "lifecycle.desiredPhase") or "Running")
        pipeline.configure(heal={"mode": "Auto"})
        pipeline.wait_condition("Suspended")
        assert pipeline.child()["spec"] == frozen["spec"]

        pipeline.annotate(SUSPEND, None)
        assert middle_of(pipeline) == "dog"
        assert_nothing_lost(simulator, pipeline.ns)

    at_each_step(lambda pipeline: pipeline.annotate(SUSPEND), finish)


def test_a_deletion_ends_the_upgrade(at_each_step: Callable[..., None]) -> None:
    def finish(pipeline: PipelineRollout) -> None:
        pipeline.wait_gone()
        assert not pipeline.ns.names(PIPELINE)

    at_each_step(PipelineRollout.delete, finish)


@pytest.mark.parametrize(
    "edits", [{VERSION: "2.10.11"}, {REPLICAS: 5}], ids=["upgrade", "replacement"]
)
def test_an_isb_can_be_reverted(proxy: Proxy, simulator: Simulator, edits: Edits) -> None:
    def check(ns: Namespace, moment: Moment) -> None:
        isb = IsbRollout.settled(ns)
        pipeline = busy_pipeline(simulator, ns)

        moment.interrupt(proxy, ns, lambda: isb.update(edits), lambda: isb.update(isb_spec()))

        child = isb.wait_settled()
        assert child["spec"] == isb_spec()
        assert pipeline.wait_settled()["spec"][ISB_NAME] == child["metadata"]["name"]
        assert_nothing_lost(simulator, ns)

    in_namespaces(proxy.plane, ISB_MOMENTS, check)


@pytest.fixture
def during_an_isb_upgrade(proxy: Proxy, simulator: Simulator) -> Callable[..., None]:
    """Like `at_each_step`, for a new version of the ISB. `finish` must let the upgrade end."""

    def run(act: Callable[[Namespace], object], finish: Callable[[Namespace], object]) -> None:
        def check(ns: Namespace, moment: Moment) -> None:
            isb = IsbRollout.settled(ns)
            pipeline = busy_pipeline(simulator, ns)
            with Journal(ns, PIPELINE, ISB) as journal:
                moment.interrupt(
                    proxy, ns, lambda: isb.update({VERSION: "2.10.11"}), lambda: act(ns)
                )
                finish(ns)
                assert read(isb.wait_settled("default-0")["spec"], VERSION) == "2.10.11"
                pipeline.wait_settled("hello-0")
            [update] = journal.updates(ISB)
            assert is_drained(update.world[PIPELINE, "hello-0"])
            assert_nothing_lost(simulator, ns)

        in_namespaces(proxy.plane, ISB_MOMENTS, check)

    return run


def test_a_users_pause_outlasts_an_isb_upgrade(during_an_isb_upgrade: Callable[..., None]) -> None:
    def finish(ns: Namespace) -> None:
        IsbRollout(ns).wait_settled()
        assert is_drained(PipelineRollout(ns).wait_settled())
        PipelineRollout(ns).resume()

    during_an_isb_upgrade(lambda ns: PipelineRollout(ns).pause(), finish)


@pytest.mark.parametrize("suspended", [PipelineRollout, IsbRollout])
def test_a_suspension_during_an_isb_upgrade_freezes_that_child(
    during_an_isb_upgrade: Callable[..., None], suspended: type[Rollout]
) -> None:
    def finish(ns: Namespace) -> None:
        rollout = suspended(ns)
        rollout.wait_condition("Suspended")
        frozen = rollout.child()["spec"]
        # The upgrade goes as far as it can, and then the suspended rollout gets another pass.
        IsbRollout(ns).wait_condition("PausingPipelines", "False")
        rollout.configure(heal={"mode": "Auto"})
        rollout.wait_condition("Suspended")
        assert rollout.child()["spec"] == frozen
        rollout.annotate(SUSPEND, None)

    during_an_isb_upgrade(lambda ns: suspended(ns).annotate(SUSPEND), finish)


def test_a_lost_update_of_an_isb_cannot_land_once_its_pipelines_resume(
    proxy: Proxy, simulator: Simulator, ns: Namespace
) -> None:
    isb = IsbRollout.settled(ns)
    pipeline = busy_pipeline(simulator, ns)
    lost: list[Call] = []

    def lose_updates(call: Call) -> Reply | None:
        if call.is_write and (call.method, call.resource) == ("PUT", ISB.plural):
            lost.append(call)
            return None
        return call.forward()

    proxy.faults[ns.name] = lose_updates
    isb.update({VERSION: "2.10.11"})
    wait_until(lambda: lost, "the update of the ISB")
    isb.annotate(SUSPEND)
    isb.wait_condition("PausingPipelines", "False")
    pipeline.wait_child_phase("Running")

    for call in lost:
        with pytest.raises(ApiError, match="the object has been modified"):
            ns.transport.request("PUT", call.target, json.loads(call.body))


@pytest.mark.parametrize("doomed", [PipelineRollout, IsbRollout])
def test_a_deletion_during_an_isb_upgrade_leaves_nobody_waiting(
    proxy: Proxy, simulator: Simulator, doomed: type[Rollout]
) -> None:
    def check(ns: Namespace, moment: Moment) -> None:
        isb = IsbRollout.settled(ns)
        pipeline = busy_pipeline(simulator, ns)

        moment.interrupt(proxy, ns, lambda: isb.update({VERSION: "2.10.11"}), doomed(ns).delete)

        isb.wait_condition("PausingPipelines", "False")
        if doomed is PipelineRollout:
            pipeline.wait_gone()
            assert read(isb.wait_settled()["spec"], VERSION) == "2.10.11"
        else:
            pipeline.wait_settled("hello-0")
            assert_nothing_lost(simulator, ns)

    in_namespaces(proxy.plane, ISB_MOMENTS, check)
