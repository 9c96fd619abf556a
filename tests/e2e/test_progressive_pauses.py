"""A user's pause or stop wins at every moment of a trial, and never gets a bad spec promoted."""

from functools import partial

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object, dig, has_phase
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import (
    MonoVertexRollout,
    PipelineRollout,
    WorkloadRollout,
    desired_phase,
)
from tests.e2e.harness.specs import ISB_NAME, without_lifecycle
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    QUICK,
    RESULT,
    SCALE,
    STRICT,
    SUCCEEDED,
    assert_as_declared,
    deploy_progressive,
    fail_trial,
    for_both_kinds,
    image_of,
    label,
    promoted_during,
    report,
    scales,
    set_image,
    set_schedule,
    states,
    wait_promotion,
    wait_report,
    wait_trial,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")


class Pause:
    def begin(self, rollout: WorkloadRollout) -> None:
        rollout.pause()

    def end(self, rollout: WorkloadRollout) -> None:
        rollout.resume()

    def is_asked_of(self, child: Object) -> bool:
        return desired_phase(child) == "Paused"


class Stop:
    """Scales the source to zero."""

    def begin(self, rollout: WorkloadRollout) -> None:
        self._scale(rollout, {"min": 0, "max": 0})

    def end(self, rollout: WorkloadRollout) -> None:
        self._scale(rollout, SCALE)

    def is_asked_of(self, child: Object) -> bool:
        return bool(dig(scales(child), 0, "max") == 0)

    def _scale(self, rollout: WorkloadRollout, scale: Object) -> None:
        path = "vertices[in].scale" if isinstance(rollout, PipelineRollout) else "scale"
        rollout.update({path: scale})


Halt = Pause | Stop
HALTS = Pause(), Stop()


def wait_halted(rollout: WorkloadRollout, halt: Halt, *numbers: int) -> None:
    for number in numbers:
        rollout.ns.wait_for(rollout.child_kind, rollout.nth(number), halt.is_asked_of, "halted")


def test_in_the_midst_of_a_trial_the_clock_stops(
    plane: ControlPlane, simulator: Simulator, traffic: Traffic
) -> None:
    halts: dict[WorkloadRollout, Halt] = {}

    def interrupt(rollout: WorkloadRollout, halt: Halt) -> None:
        set_image(rollout, "good:v2")
        wait_trial(rollout, rollout.nth(1))
        wait_report(rollout, "trialWindowStartTime")
        halt.begin(rollout)
        wait_halted(rollout, halt, 0, 1)
        set_schedule(rollout, STRICT)
        rollout.wait_message("no longer paused or stopped")
        halts[rollout] = halt

    rollouts = for_both_kinds(plane, *(partial(interrupt, halt=each) for each in HALTS))
    traffic.settle()
    traffic.assert_silent(2.5)  # A clock that ran would come to a verdict in this time.

    for rollout in rollouts:
        assert states(rollout) == {rollout.nth(0): "promoted", rollout.nth(1): "trial"}
        assert report(rollout)["assessmentResult"] == "Unknown"
        set_schedule(rollout, QUICK)
        halts[rollout].end(rollout)
    for rollout in rollouts:
        child = wait_promotion(rollout, rollout.nth(1))
        assert_as_declared(rollout, child)
        assert label(child, RESULT) == "succeeded"
        assert_nothing_lost(simulator, rollout.ns)


def test_after_a_failure_the_bad_spec_is_not_promoted(plane: ControlPlane) -> None:
    def check(rollout: WorkloadRollout, halt: Halt) -> None:
        ns, before = rollout.ns, rollout.child()

        def is_as_before(child: Object) -> bool:
            same = without_lifecycle(child["spec"]) == without_lifecycle(before["spec"])
            return same and has_phase(child, "Running")

        with Journal(ns, rollout.child_kind) as journal:
            fail_trial(rollout, rollout.nth(1))
            halt.begin(rollout)
            wait_halted(rollout, halt, 0)
            rollout.wait_condition(SUCCEEDED, "False", "Failed")
            halt.end(rollout)
            ns.wait_for(rollout.child_kind, rollout.nth(0), is_as_before, "as it was")
            rollout.wait_condition(SUCCEEDED, "False", "Failed")

            # Nor by way of a revert, after which no trial stands to remember it.
            set_image(rollout, image_of(rollout, before))
            rollout.wait_settled(rollout.nth(0))
            halt.begin(rollout)
            set_image(rollout, "crash:v2")
            rollout.wait_message("no longer paused or stopped")
        assert promoted_during(journal, rollout) == {rollout.nth(0)}

    for_both_kinds(plane, *(partial(check, halt=each) for each in HALTS))


def test_a_change_while_halted_waits_to_be_assessed(plane: ControlPlane) -> None:
    def check(rollout: WorkloadRollout, halt: Halt) -> None:
        halt.begin(rollout)
        rollout.wait_settled()
        with Journal(rollout.ns, rollout.child_kind) as journal:
            set_schedule(rollout, QUICK)
            set_image(rollout, "good:v2")
            rollout.wait_message("no longer paused or stopped")
        assert promoted_during(journal, rollout) <= {rollout.nth(0)}
        assert all(map(halt.is_asked_of, journal.states(rollout.child_kind)))

        halt.end(rollout)
        child = wait_promotion(rollout, rollout.nth(1))
        assert_as_declared(rollout, child)
        assert label(child, RESULT) == "succeeded"

    for_both_kinds(plane, *(partial(check, halt=each) for each in HALTS))


def test_no_direct_change_makes_a_failed_spec_pass_for_new(ns: Namespace) -> None:
    mono = deploy_progressive(ns, MonoVertexRollout)
    fail_trial(mono, "mono-1")
    mono.pause()
    mono.update({"limits": {"readBatchSize": 77}})
    mono.wait_status(lambda it: it["observedGeneration"], "up to date")
    ns.delete(mono.child_kind, "mono-1")
    wait_trial(mono, "mono-2")
    mono.wait_message("no longer paused or stopped")
    assert states(mono) == {"mono-0": "promoted", "mono-2": "trial"}


def test_a_stop_does_not_wait_with_a_change_that_cannot_begin(ns: Namespace) -> None:
    pipeline, stop = deploy_progressive(ns, PipelineRollout), Stop()
    pipeline.update({ISB_NAME: "missing"})
    pipeline.wait_message("Waiting for ISB missing")
    stop.begin(pipeline)
    wait_halted(pipeline, stop, 0)
    stop.end(pipeline)
    pipeline.update({ISB_NAME: "default"})
    assert_as_declared(pipeline, pipeline.wait_settled("hello-0"))
