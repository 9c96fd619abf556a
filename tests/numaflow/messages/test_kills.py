"""Trimtab is killed with SIGKILL at each step of a change, before it hears that the step began."""

import json
from collections.abc import Callable
from http import HTTPStatus

import pytest

from tests.cluster.objects import Object, dig
from tests.e2e.harness.proxy import Call, Proxy, Reply, WriteCounter
from tests.e2e.harness.rollouts import IsbRollout
from tests.e2e.harness.specs import VERSION
from tests.e2e.harness.trials import progressive
from tests.numaflow.messages.case import Case
from tests.numaflow.messages.specs import IMAGE, VOLUME_SIZE

pytestmark = pytest.mark.minutes(3)

_CHILDREN = ("pipelines", "interstepbufferservices")
_MILESTONES = (("upgrade", "step"), ("upgradeInProgress",), ("child", "name"), ("trial", "name"))


class CutAtEachStep(WriteCounter):
    """Lets the write land that begins a step, and then nothing until `is_cut` is cleared.

    A step begins with any write to a child, and with a status that names another step or child.
    """

    def __init__(self) -> None:
        super().__init__()
        self.is_cut = False
        self.steps: list[str | None] = []  # For each cut, the step that the write stored, if any.
        self._stored: dict[str, list[object]] = {}

    def _serve(self, call: Call) -> Reply | None:
        reply = None if self.is_cut else call.forward()
        if reply and call.is_write and reply.status < HTTPStatus.BAD_REQUEST:
            written = json.loads(reply.body)
            if call.resource in _CHILDREN or self._moves_on(call.resource, written):
                self.steps.append(dig(written, "status", "upgrade", "step"))
                self.is_cut = True
        return Reply.refusal(HTTPStatus.BAD_GATEWAY) if self.is_cut else reply

    def _moves_on(self, resource: str, written: Object) -> bool:
        if not resource.endswith("rollouts/status"):
            return False
        before = self._stored.get(resource)
        self._stored[resource] = [dig(written, "status", *path) for path in _MILESTONES]
        return self._stored[resource] != before


def kill_throughout(
    case: Case, change: Callable[[], object], is_over: Callable[[], object]
) -> list[str | None]:
    """Make the change and see it to its end. Return the step that was stored at each kill."""
    operator = case.operator
    direct = operator.kubeconfig
    with Proxy(case.ns.plane) as proxy:
        operator.stop()
        operator.kubeconfig = proxy.kubeconfig()
        proxy.fault = cut = CutAtEachStep()
        case.start_operator(wait=False)

        def kill_if_due() -> object:
            if cut.is_cut:
                operator.kill()
                cut.is_cut = False
                case.start_operator(wait=False)
            return is_over()

        change()
        case.wait(kill_if_due, "the change to end")
        operator.kill()
    operator.kubeconfig = direct
    case.start_operator()
    return cut.steps


def test_killed_in_a_vertex_removal(case: Case) -> None:
    rollout = case.pipeline("http")

    steps = kill_throughout(
        case, lambda: rollout.update(case.spec()), lambda: case.is_settled(rollout)
    )

    # `Deploying` is stored only if the next Trimtab is up before Numaflow has deployed the change.
    assert {"Pausing", "Resuming"} <= set(steps)
    assert steps.count(None) >= 3, "after the pause, the new spec and the resume"
    case.wait_delivery(tags=("v1",))
    assert not case.assert_all_arrive().warnings


def test_killed_in_an_isb_version_change(case: Case) -> None:
    rollout, isb = case.pipeline("http"), IsbRollout(case.ns)

    steps = kill_throughout(
        case,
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
        lambda: rollout.update({IMAGE: "stamp:v2"}),
        lambda: case.is_settled(rollout, "hello-1"),
    )

    # At least: the trial's record, its creation, the promotion, the old one's pause and deletion.
    assert len(steps) >= 5
    case.wait_delivery("hello-1", ("v2", "v1"))
    assert "Undrained" not in case.assert_all_arrive().warnings


def test_killed_in_a_deletion(case: Case) -> None:
    rollout = case.pipeline("jetstream")

    steps = kill_throughout(case, rollout.delete, lambda: not case.ns.list(rollout.kind))

    assert "Undrained" not in case.assert_all_arrive(deleted=True).warnings
    # At least: the pause, and the Pipeline's deletion.
    assert len(steps) >= 2
