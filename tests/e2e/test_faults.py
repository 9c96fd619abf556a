"""Trouble between the operator and the API server. It must converge, and lose nothing.

test_connection.py has the start without a server or CRDs, and the reply that comes late.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from itertools import pairwise
from math import log2
from pathlib import Path

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import Flavour, numaflow_crds
from tests.cluster.kinds import DISRUPTION_BUDGET, NAMESPACE, PIPELINE
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal, assert_one_safe_upgrade, assert_updated_while_paused
from tests.e2e.harness.messages import (
    BUSY_RATE,
    assert_nothing_lost,
    busy_pipeline,
    stall,
    unstall,
)
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.proxy import Call, Fault, Proxy, Reply
from tests.e2e.harness.replicas import Replica, replica
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, deploy, desired_phase, name_of
from tests.e2e.harness.specs import DESIRED_PHASE, GRACE, ISB_NAME, REPLICAS, RPU, pipeline_spec
from tests.e2e.harness.traffic import Traffic

DESTRUCTIVE = {**pipeline_spec("dog"), RPU: BUSY_RATE}

# A watch's longest back-off with its jitter, and time for the work that follows.
RECOVERY_LIMIT = 30 + 10


def busy(simulator: Simulator, ns: Namespace) -> PipelineRollout:
    IsbRollout.settled(ns)
    return busy_pipeline(simulator, ns)


@contextmanager
def upgrading(simulator: Simulator, pipeline: PipelineRollout) -> Iterator[None]:
    """Begin a destructive change. After the block it must end, with one pause and no loss."""
    child = name_of(pipeline.child())
    with Journal(pipeline.ns) as journal:
        pipeline.update(DESTRUCTIVE)
        yield
        pipeline.wait_settled(child)
    assert_one_safe_upgrade(journal)
    assert_nothing_lost(simulator, pipeline.ns)


class EveryOther:
    """Has `fault` serve every other request for the same thing, starting with the first."""

    def __init__(self, fault: Fault) -> None:
        self.harmed: list[Call] = []
        self._fault = fault
        self._counts: Counter[tuple[str, str]] = Counter()

    def __call__(self, call: Call) -> Reply | None:
        key = call.method, call.target
        self._counts[key] += 1
        # An Event waits seconds for its next try, and holds up those of every other namespace.
        if call.resource == "events" or self._counts[key] % 2 == 0:
            return call.forward()
        self.harmed.append(call)
        return self._fault(call)


def lose_the_reply(call: Call) -> None:
    call.forward()


def time_out_after_acting(call: Call) -> Reply:
    call.forward()
    return Reply.refusal(HTTPStatus.GATEWAY_TIMEOUT)


REQUEST_FAULTS: dict[str, Fault] = {
    "500": lambda _: Reply.refusal(HTTPStatus.INTERNAL_SERVER_ERROR),
    "502 that is no Status": lambda _: Reply(HTTPStatus.BAD_GATEWAY, b"<html>\xff</html>"),
    "504 after the write landed": time_out_after_acting,
    "no reply, and nothing done": lambda _: None,
    "no reply after the write landed": lose_the_reply,
}


@pytest.mark.usefixtures("proxied_operator")
def test_upgrades_get_through_when_every_other_request_fails(
    proxy: Proxy, simulator: Simulator
) -> None:
    def check(ns: Namespace, fault: Fault) -> None:
        proxy.faults[ns.name] = flaky = EveryOther(fault)
        pipeline = busy(simulator, ns)
        with upgrading(simulator, pipeline):
            pass

        IsbRollout(ns).update({REPLICAS: 5})

        isb = IsbRollout(ns).wait_settled()
        assert IsbRollout(ns).child_value(REPLICAS) == 5
        assert pipeline.wait_settled()["spec"][ISB_NAME] == name_of(isb)
        assert_nothing_lost(simulator, ns)
        assert {"GET", "POST", "PUT", "PATCH", "DELETE"} == {call.method for call in flaky.harmed}

    in_namespaces(proxy.plane, REQUEST_FAULTS, check)


def test_retry_after_is_honoured(
    ns: Namespace, proxy: Proxy, idle_operator: Operator, simulator: Simulator
) -> None:
    delay = 1
    too_many = Reply.refusal(HTTPStatus.TOO_MANY_REQUESTS, retry_after=delay)
    throttle = EveryOther(lambda _: too_many)
    proxy.fault = lambda call: throttle(call) if call.resource == "pipelines" else call.forward()
    idle_operator.kubeconfig = proxy.kubeconfig()
    idle_operator.start()

    with upgrading(simulator, busy(simulator, ns)):
        pass

    for refused in throttle.harmed:
        same = [
            it for it in proxy.calls if (it.method, it.target) == (refused.method, refused.target)
        ]
        again = same[same.index(refused) + 1]
        assert again.arrived - refused.arrived > delay - 0.01  # Timers count whole milliseconds.
    kinds = [(it.is_list, it.is_watch, it.is_write) for it in throttle.harmed]
    assert [sum(column) > 0 for column in zip(*kinds, strict=True)] == [True] * 3
    assert sum(it.is_list for it in throttle.harmed) == 1, "a 429 on a watch needs no new list"


def go_silent(own: Replica, pipeline: PipelineRollout, simulator: Simulator) -> None:
    """A watch of each kind stays open and says no more, as when a balancer has forgotten it."""
    muted: dict[str, Call] = {}

    def mute(call: Call, data: bytes) -> Iterator[bytes]:
        if muted.setdefault(call.resource, call) is call:
            call.wait_until_abandoned()
        yield data

    own.proxy.watch_faults[pipeline.ns.name] = mute
    with upgrading(simulator, pipeline):
        pass
    assert muted["pipelinerollouts"] not in own.proxy.open_watches


def cut_mid_event(own: Replica, pipeline: PipelineRollout, simulator: Simulator) -> None:
    """Every watch that delivers one event breaks off in the middle of a later one."""
    served: set[Call] = set()
    cut: list[str] = []

    def halve(call: Call, data: bytes) -> Iterator[bytes]:
        if call in served and b'"object"' in data and cut.count(call.resource) < 2:
            cut.append(call.resource)
            yield data[: len(data) // 2]
            raise ConnectionAbortedError
        if b'"object"' in data:
            served.add(call)
        yield data

    own.proxy.watch_faults[pipeline.ns.name] = halve
    with upgrading(simulator, pipeline):
        pass
    assert {"pipelines", "pipelinerollouts"} <= set(cut)


def trickle(own: Replica, pipeline: PipelineRollout, simulator: Simulator) -> None:
    """Each byte about a Pipeline comes in a TLS record of its own."""
    trickled = bytearray()

    def byte_by_byte(call: Call, data: bytes) -> list[bytes]:
        if call.resource != "pipelines":
            return [data]
        trickled.extend(data)
        return [bytes([byte]) for byte in data]

    own.proxy.watch_faults[pipeline.ns.name] = byte_by_byte
    with upgrading(simulator, pipeline):
        pass
    assert b'"drainedOnPause":true' in trickled


WatchTrouble = Callable[[Replica, PipelineRollout, Simulator], None]


def test_an_upgrade_gets_through_a_troubled_watch(
    plane: ControlPlane, simulator: Simulator
) -> None:
    def check(ns: Namespace, trouble: WatchTrouble) -> None:
        patience = "3s" if trouble is go_silent else "90s"
        with replica(plane, "--watch-namespace", ns.name, "--watch-silence", patience) as own:
            pipeline = busy(simulator, ns)
            own.proxy.calls.clear()
            trouble(own, pipeline, simulator)
        assert not [call for call in own.proxy.calls if call.is_list], "a watch can be resumed"

    in_namespaces(plane, {it.__name__: it for it in (go_silent, cut_mid_event, trickle)}, check)


@pytest.mark.usefixtures("simulator")
def test_what_was_missed_before_a_410_is_made_up_for(plane: ControlPlane) -> None:
    gone = Reply.refusal(HTTPStatus.GONE)
    event = {"type": "ERROR", "object": json.loads(gone.body)}
    restored = {"code": 504, "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}
    forms = {
        "status": gone,
        "event": Reply(HTTPStatus.OK, json.dumps(event).encode() + b"\n"),
        "backup": Reply(HTTPStatus.GATEWAY_TIMEOUT, json.dumps(restored).encode()),
    }

    def check(ns: Namespace, expired: Reply) -> None:
        with replica(plane, "--watch-namespace", ns.name) as own:
            edited = deploy(ns)
            bereft = PipelineRollout.settled(ns, "bereft", edits={DESIRED_PHASE: "Paused"})
            removed = PipelineRollout.create(ns, "removed", edits={ISB_NAME: "absent"})
            removed.wait_message("absent")
            own.proxy.watch_faults[ns.name] = lambda *_: []

            edited.edit_child({RPU: 777})
            ns.delete(PIPELINE, "bereft-0")
            ns.wait_gone(PIPELINE, "bereft-0")
            ns.delete(DISRUPTION_BUDGET, "default-0")
            ns.patch(removed.kind, removed.name, {"metadata": {"finalizers": None}})
            removed.delete()
            added = PipelineRollout.create(ns, "added")
            forget_history(own.proxy, ns, expired)

            edited.wait_child_value(RPU, 5)
            assert bereft.wait_settled()["metadata"]["name"] != "bereft-0"
            added.wait_settled()
            ns.wait_for(DISRUPTION_BUDGET, "default-0")
            assert own.operator.series("pipeline_rollouts_running") == [3]
            if expired is not forms["backup"]:
                assert "cannot watch" not in own.operator.log.text(), "a 410 is routine"

    in_namespaces(plane, forms, check)


def forget_history(proxy: Proxy, ns: Namespace, expired: Reply) -> None:
    """End the namespace's watches, and resume none before its kind has been listed again."""
    listed: set[str] = set()
    deaf = proxy.open_watches.copy()

    def serve(call: Call) -> Reply | None:
        if call.is_list:
            listed.add(call.resource)
        return expired if call.is_watch and call.resource not in listed else call.forward()

    proxy.faults[ns.name] = serve
    proxy.watch_faults[ns.name] = lambda call, data: [] if call in deaf else [data]
    proxy.cut_watches(ns.name)


def processor_seconds(operator: Operator) -> float:
    fields = Path(f"/proc/{operator.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_a_long_outage_is_waited_out_calmly(
    ns: Namespace, proxy: Proxy, proxied_operator: Operator, simulator: Simulator
) -> None:
    """It begins with an upgrade's first write, so a pass has something to retry as well."""
    pipeline = busy(simulator, ns)
    refused: list[Call] = []

    def be_down(call: Call) -> Reply | None:
        if not refused and not (call.is_write and call.resource == "pipelines"):
            return call.forward()
        refused.append(call)
        if len(refused) == 1:
            proxy.cut_watches("")
        return Reply.refusal(HTTPStatus.SERVICE_UNAVAILABLE)

    def is_feed(call: Call) -> bool:
        return call.is_watch or call.is_list

    def attempts() -> list[float]:
        """To watch, and after the first of those to list."""
        return [it.arrived for it in refused if it.resource == "pipelines" and is_feed(it)]

    proxy.fault = be_down
    with upgrading(simulator, pipeline):
        wait_until(lambda: refused, "the outage to begin")
        began, spent = time.monotonic(), processor_seconds(proxied_operator)
        wait_until(lambda: len(attempts()) >= 4, "a watch to have backed off four times")
        lasted, spent = time.monotonic() - began, processor_seconds(proxied_operator) - spent
        assert proxied_operator.probe("/healthz")[0] == HTTPStatus.OK
        proxy.fault = Call.forward
        ended = time.monotonic()
        pipeline.wait_settled()
        assert time.monotonic() - ended < RECOVERY_LIMIT

    waits = [later - earlier for earlier, later in pairwise(attempts())]
    assert all(wait >= least for wait, least in zip(waits, (0.45, 0.95, 1.95), strict=False))
    # A pass waits from 10 ms, doubling, and after a write that fails it reads the object. A few
    # more are woken by the last news before the cut.
    assert len([call for call in refused if not is_feed(call)]) <= 2 * (log2(lasted / 0.01) + 6)
    assert spent < lasted / 4


@pytest.mark.usefixtures("proxied_operator")
def test_a_namespace_that_forbids_it_holds_up_no_other(
    ns: Namespace, proxy: Proxy, simulator: Simulator
) -> None:
    other = Namespace(ns.plane)
    forbidden = Reply.refusal(HTTPStatus.FORBIDDEN)
    pipeline = busy(simulator, ns)
    proxy.faults[ns.name] = lambda call: (
        call.forward() if call.resource.endswith("/status") else forbidden
    )

    with upgrading(simulator, pipeline):
        assert "Forbidden" in pipeline.wait_phase("Failed")["message"]
        assert desired_phase(pipeline.child()) == "Running"
        proxy.faults[ns.name] = lambda _: forbidden
        with upgrading(simulator, busy(simulator, other)):
            pass
        del proxy.faults[ns.name]


def test_a_namespace_that_is_terminating_is_let_go(
    ns: Namespace, operator: Operator, simulator: Simulator, traffic: Traffic
) -> None:
    """One pipeline is in mid-drain, and another rollout has a child that can no longer be made."""
    pipeline = deploy(ns, edits={GRACE: 600})
    stall(simulator, pipeline)
    pipeline.update(DESTRUCTIVE)
    pipeline.wait_child_phase("Pausing")

    with operator.frozen():
        PipelineRollout.create(ns, "unborn")
        ns.plane.api.delete(NAMESPACE, ns.name)

    ns.plane.api.wait_gone(NAMESPACE, ns.name)
    traffic.settle()
    assert operator.series("pipeline_rollouts_running") == []
    assert_nothing_lost(simulator, deploy(Namespace(ns.plane)).ns)


@pytest.mark.private_plane
@pytest.mark.parametrize("crds", ["none"])
def test_numaflow_comes_late_and_the_api_server_restarts_in_mid_drain(
    ns: Namespace, idle_operator: Operator, idle_simulator: Simulator
) -> None:
    plane, simulator = ns.plane, idle_simulator
    IsbRollout.create(ns)
    pipeline = PipelineRollout.create(ns, edits={GRACE: 600})
    idle_operator.start(wait=False)
    idle_operator.wait_for_log("install Numaflow")
    plane.install_crds(numaflow_crds())
    simulator.start()
    pipeline.wait_settled("hello-0")

    stall(simulator, pipeline)
    pipeline.update(pipeline_spec("dog"))
    pipeline.wait_child_phase("Pausing")
    plane.restart_api_server()
    with Journal(ns) as journal:
        unstall(pipeline)
        pipeline.wait_settled("hello-0")

    [update] = journal.updates()
    assert_updated_while_paused(update)
    assert_nothing_lost(simulator, ns)


@pytest.mark.private_plane
@pytest.mark.parametrize("crds", ["minimal"])
def test_switching_numaflows_crds_pauses_nothing(
    pipeline: PipelineRollout, simulator: Simulator, traffic: Traffic
) -> None:
    ns = pipeline.ns

    def switch_to(flavour: Flavour) -> None:
        def has_come() -> bool:
            sample = {"metadata": {"name": "sample"}, "spec": pipeline_spec()}
            has_defaults = "limits" in ns.create(PIPELINE, sample, dry_run=True)["spec"]
            return has_defaults == (flavour == "full")

        ns.plane.install_crds(numaflow_crds(flavour))
        wait_until(has_come, f"the {flavour} CRDs to be in force")
        # Any write stores the defaults, which until then are only added to what is read.
        for rollout in (IsbRollout(ns), pipeline):
            rollout.patch_child_metadata(labels={"crds": flavour})
        pipeline.edit_child({RPU: 777})
        pipeline.wait_child_value(RPU, 5)
        IsbRollout(ns).wait_settled("default-0")
        pipeline.wait_settled("hello-0")
        traffic.settle()

    switch_to("full")
    switch_to("minimal")

    assert not ns.events("UpgradeStarted")
    assert_nothing_lost(simulator, ns)
