"""Trimtab is killed with SIGKILL after every write of a change, and so at each of its steps."""

from collections.abc import Callable

import pytest

from tests.cluster.objects import dig
from tests.e2e.harness.proxy import Cut, Proxy
from tests.e2e.harness.rollouts import IsbRollout, Rollout
from tests.e2e.harness.specs import VERSION
from tests.e2e.harness.trials import progressive
from tests.e2e.test_kills import LASTING
from tests.numaflow.messages.case import Case
from tests.numaflow.messages.specs import IMAGE, VOLUME_SIZE

pytestmark = pytest.mark.long


def kill_throughout(
    case: Case, rollout: Rollout, change: Callable[[], object], is_over: Callable[[], object]
) -> list[str | None]:
    """Give each run of the operator a single write. Return the rollout's step at each kill."""
    operator, steps = case.operator, []
    direct = operator.kubeconfig
    with Proxy(case.ns.plane) as proxy:
        operator.stop()
        operator.kubeconfig = proxy.kubeconfig()
        proxy.fault = cut = Cut(1, LASTING)
        case.start_operator(wait=False)

        def kill_if_due() -> object:
            nonlocal cut
            if cut.is_reached:
                operator.kill()
                stored = case.ns.find(rollout.kind, rollout.name)
                steps.append(dig(stored, "status", "upgrade", "step"))
                proxy.fault = cut = Cut(1, LASTING)
                case.start_operator(wait=False)
            return is_over()

        change()
        case.wait(kill_if_due, "the change to end")
        operator.kill()
    operator.kubeconfig = direct
    case.start_operator()
    return steps


def test_killed_in_a_vertex_removal(case: Case) -> None:
    rollout = case.pipeline("http")

    steps = kill_throughout(
        case, rollout, lambda: rollout.update(case.spec()), lambda: case.is_settled(rollout)
    )

    assert {"Pausing", "Deploying", "Resuming"} <= set(steps)
    case.wait_delivery(tags=("v1",))
    assert not case.assert_all_arrive().warnings


def test_killed_in_an_isb_version_change(case: Case) -> None:
    rollout, isb = case.pipeline("http"), IsbRollout(case.ns)

    steps = kill_throughout(
        case,
        rollout,
        lambda: isb.update({VERSION: "2.10.17"}),
        lambda: case.is_settled(isb) and case.is_settled(rollout),
    )

    assert {"PausedForISB", "Resuming"} <= set(steps)
    assert isb.child_value(VERSION) == "2.10.17"
    assert "Undrained" not in case.assert_all_arrive().warnings


def test_killed_in_an_isb_replacement(case: Case) -> None:
    rollout, isb = case.pipeline("jetstream"), IsbRollout(case.ns)

    steps = kill_throughout(
        case,
        isb,
        lambda: isb.update({VOLUME_SIZE: "2Gi"}),
        lambda: case.is_settled(isb, "default-1") and case.is_settled(rollout, "hello-1"),
    )

    assert {"Pausing", "Moving"} <= set(steps)
    case.wait_delivery("hello-1")
    assert "Undrained" not in case.assert_all_arrive().warnings


def test_killed_in_a_trial(case: Case) -> None:
    # No period: each restart grants a whole one, so no run would get to a verdict.
    rollout = case.pipeline("http", strategy=progressive("0,600,0,1"))

    steps = kill_throughout(
        case,
        rollout,
        lambda: rollout.update({IMAGE: "stamp:v2"}),
        lambda: case.is_settled(rollout, "hello-1"),
    )

    # At least: the trial's record, its creation, the promotion, the old one's pause and deletion.
    assert len(steps) >= 5
    case.wait_delivery("hello-1", ("v2", "v1"))
    assert "Undrained" not in case.assert_all_arrive().warnings


def test_killed_in_a_deletion(case: Case) -> None:
    rollout = case.pipeline("jetstream")

    steps = kill_throughout(case, rollout, rollout.delete, lambda: not case.ns.list(rollout.kind))

    assert "Undrained" not in case.assert_all_arrive(deleted=True).warnings
    # At least: the pause, the Pipeline's deletion, and the lifting of the finalizer.
    assert len(steps) >= 3
