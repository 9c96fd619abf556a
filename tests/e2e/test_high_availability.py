"""Several processes on one cluster: leader election, and a cluster split by namespace.

A busy machine can cost a leader a short Lease at any time. So a Lease is short only where a test
waits for it to run out, and no test takes it for granted that a short one is kept.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from http import HTTPStatus
from itertools import count

import pytest

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, LEASE, PIPELINE, Kind
from tests.cluster.objects import Object
from tests.cluster.programs import Simulator
from tests.cluster.wait import TIMEOUT, wait_until
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import BUSY_RATE, assert_nothing_lost, busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces, side_by_side
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.proxy import Call, Reply, Tripwire
from tests.e2e.harness.replicas import Replica, replica
from tests.e2e.harness.rollouts import IsbRollout, deploy
from tests.e2e.harness.specs import RPU, VERSION, pipeline_spec

LOCK = "numaplane-controller-lock"
SHORT = ("--lease-duration", "3s")
PRIORITY = "jetstream.priority"  # A direct change.

Start = Callable[..., Replica]


@pytest.fixture
def system(plane: ControlPlane) -> Api:
    return plane.api.within(SYSTEM_NAMESPACE)


@pytest.fixture
def candidate(plane: ControlPlane) -> Iterator[Start]:
    """Starts a replica with --leader-elect and the flags that it is given."""
    with ExitStack() as running:
        yield lambda *flags: running.enter_context(replica(plane, "--leader-elect", *flags))


def lease_of(system: Api) -> Object:
    return dict(system.get(LEASE, LOCK)["spec"])


@pytest.mark.usefixtures("simulator")
def test_only_one_of_two_acts_until_it_stops(ns: Namespace, system: Api, candidate: Start) -> None:
    leader = candidate()
    leader.wait_leading()
    standby = candidate()
    standby.wait_standing_by()
    first = lease_of(system)

    pipeline = deploy(ns)
    pipeline.edit_child({RPU: 777})
    pipeline.wait_event("DriftHealed")

    assert not [call for call in standby.proxy.calls if call.method != "GET"]
    assert standby.operator.is_ready()
    assert not standby.leads()
    assert leader.operator.series("pipeline_rollouts_running") == [1]
    assert standby.operator.series("pipeline_rollouts_running") == []

    leader.operator.stop()
    pipeline.edit_child({RPU: 777})

    pipeline.wait_child_value(RPU, 5)
    second = lease_of(system)
    assert second["holderIdentity"] not in ("", first["holderIdentity"])
    assert (first["leaseTransitions"], second["leaseTransitions"]) == (0, 1)
    assert standby.operator.series("pipeline_rollouts_running") == [1]


def test_another_holders_lease_is_honoured_until_it_runs_out(
    ns: Namespace, system: Api, candidate: Start
) -> None:
    """Its duration counts, and not our own. Its times do not, as its clock may be far out."""
    duration, renewals = 5, count()

    def renew() -> float:
        began = time.monotonic()
        long_ago = f"2001-01-01T00:00:00.{next(renewals):06}Z"
        system.patch(LEASE, LOCK, {"spec": {"renewTime": long_ago}})
        return began

    theirs = {"holderIdentity": "numaplane-controller-manager_1", "leaseDurationSeconds": duration}
    system.create(LEASE, {"metadata": {"name": LOCK}, "spec": theirs})
    IsbRollout.create(ns)
    ours = candidate(*SHORT)
    assert "numaplane-controller-manager_1" in ours.operator.wait_for_log("is held by")
    first_seen = time.monotonic()
    wait_until(lambda: renew() > first_seen + 2, "the holder to have renewed for a while")
    last_renewal = renew()

    ns.wait_for(ISB, "default-0")

    bid, *_ = (call for call in ours.proxy.calls if call.method != "GET")
    assert bid.resource == "leases"
    assert bid.arrived >= last_renewal + duration
    assert lease_of(system)["holderIdentity"] != theirs["holderIdentity"]


@pytest.mark.usefixtures("simulator")
def test_a_leader_that_cannot_renew_stops_writing_in_time(ns: Namespace, candidate: Start) -> None:
    duration = 6
    leader = candidate("--lease-duration", f"{duration}s")
    isb, priorities = IsbRollout.settled(ns), count(1)
    refusal = Reply.refusal(HTTPStatus.INTERNAL_SERVER_ERROR)
    renewals: list[float] = []

    def renew_once_more(call: Call) -> Reply | None:
        if call.resource == "leases" and renewals:
            return refusal
        reply = call.forward()
        if call.is_write and reply and reply.status == HTTPStatus.OK:
            renewals.append(call.arrived)
        return reply

    leader.proxy.faults[SYSTEM_NAMESPACE] = renew_once_more
    renewed = wait_until(lambda: renewals, "a renewal")[0]

    def keep_it_busy() -> bool:
        isb.update({PRIORITY: next(priorities)})
        return time.monotonic() > renewed + duration + 0.5

    wait_until(keep_it_busy, "the Lease to run out")

    assert renewed < leader.proxy.writes(ns.name)[-1].arrived < renewed + duration
    assert "lost Lease" in leader.operator.log.text()
    assert not leader.leads()

    # What was left undone is not forgotten.
    del leader.proxy.faults[SYSTEM_NAMESPACE]
    isb.wait_child_value(PRIORITY, next(priorities) - 1)


def test_a_leader_that_was_frozen_past_its_lease_writes_nothing(
    ns: Namespace, candidate: Start
) -> None:
    sleeper = candidate(*SHORT)
    sleeper.wait_leading()

    with sleeper.operator.frozen():
        # The rival leaves the work undone, so it is the first thing that the sleeper hears of.
        IsbRollout.create(ns)
        rival = candidate("--watch-namespace", Namespace(ns.plane).name)
        rival.wait_leading()

    sleeper.wait_standing_by()
    rival.operator.stop()
    ns.wait_for(ISB, "default-0")
    release = rival.proxy.writes(SYSTEM_NAMESPACE)[-1]
    assert sleeper.proxy.writes(ns.name)[0].arrived > release.arrived


def test_sigterm_finishes_the_write_in_flight_and_then_releases_the_lease(
    ns: Namespace, system: Api, candidate: Start
) -> None:
    leader = candidate()
    arrived, may_pass = threading.Event(), threading.Event()
    landed: list[float] = []

    def hold_the_creation(call: Call) -> Reply | None:
        if not (call.is_write and call.resource == ISB.plural):
            return call.forward()
        arrived.set()
        may_pass.wait(TIMEOUT)
        reply = call.forward()
        landed.append(time.monotonic())
        return reply

    leader.proxy.faults[ns.name] = hold_the_creation
    IsbRollout.create(ns)
    assert arrived.wait(TIMEOUT)

    leader.operator.process.send(signal.SIGTERM)
    leader.operator.wait_for_log("stopping")
    latecomer = IsbRollout.create(ns, "latecomer")
    assert lease_of(system)["holderIdentity"]
    may_pass.set()

    assert leader.operator.wait_exit() == 0
    assert ns.names(ISB) == ["default-0"]
    assert latecomer.is_unseen()
    assert leader.proxy.writes(SYSTEM_NAMESPACE)[-1].arrived > landed[0]
    assert lease_of(system)["holderIdentity"] == ""


def test_a_standby_finishes_the_upgrade_of_a_leader_that_was_killed(
    plane: ControlPlane, simulator: Simulator
) -> None:
    cases = {"a pipeline's, after the pause": PIPELINE, "an ISB's, after the write": ISB}

    def check(ns: Namespace, kind: Kind) -> None:
        flags = ("--leader-elect", *SHORT, "--lease-name", ns.name, "--watch-namespace", ns.name)
        with replica(plane, *flags) as one, replica(plane, *flags) as other:
            isb, pipeline = IsbRollout.settled(ns), busy_pipeline(simulator, ns)
            survivors = [one, other]

            def kill_the_leader() -> None:
                [leader] = wait_until(lambda: [*filter(Replica.leads, survivors)], "a leader")
                leader.operator.kill()
                survivors.remove(leader)

            tripwire = Tripwire(1, kill_the_leader, [kind.plural])
            one.proxy.faults[ns.name] = other.proxy.faults[ns.name] = tripwire
            began = time.monotonic()
            with Journal(ns, PIPELINE, ISB) as journal:
                if kind == ISB:
                    isb.update({VERSION: "2.10.11"})
                else:
                    pipeline.update({**pipeline_spec("dog"), RPU: BUSY_RATE})
                tripwire.wait()
                isb.wait_settled("default-0")
                pipeline.wait_settled("hello-0")

        [update], [standby] = journal.updates(kind), survivors
        assert all(map(is_drained, update.existing(PIPELINE)))
        assert (len(journal.pauses()), len(journal.resumes())) == (1, 1)
        assert not [call for call in standby.proxy.calls if call.is_list and call.arrived > began]
        assert_nothing_lost(simulator, ns)

    in_namespaces(plane, cases, check)


@pytest.mark.usefixtures("simulator")
def test_instances_share_a_cluster_by_namespace(
    plane: ControlPlane, system: Api, candidate: Start
) -> None:
    first, second, third, unserved = (Namespace(plane) for _ in range(4))
    shares = {"east": (first, second), "west": (third,)}
    set_global_config(plane, {"logLevel": "debug"})
    ignored = IsbRollout.create(unserved)
    instances = {
        name: candidate("--lease-name", name, *(f"--watch-namespace={ns.name}" for ns in share))
        for name, share in shares.items()
    }

    side_by_side({ns.name: ns for ns in (first, second, third)}, deploy)

    assert system.names(LEASE) == ["east", "west"]
    assert ignored.is_unseen()
    for name, instance in instances.items():
        own = {ns.name for ns in shares[name]}
        assert {call.namespace for call in instance.proxy.calls} == own | {SYSTEM_NAMESPACE}
        assert instance.operator.series("pipeline_rollouts_running") == [1] * len(own)
        assert "debug" in {record["level"] for record in instance.operator.records()}
