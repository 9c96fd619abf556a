"""MonoVertexRollout, apart from its trials."""

import pytest

from tests.cluster.api import Propagation
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import MONO_VERTEX
from tests.cluster.objects import dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.plain import conditions
from tests.e2e.harness.rollouts import HASH, MEDDLER, PARENT, MonoVertexRollout, desired_phase
from tests.e2e.harness.specs import DESIRED_PHASE, SINK_IMAGE, Edits, mono_vertex_spec, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    SCALE,
    STATE,
    deploy_progressive,
    label,
    set_image,
    set_schedule,
    states,
    wait_promotion,
    wait_trial,
)

RATE = "source.generator.rpu"
PAUSED = "MonoVertexPausingOrPaused"

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def autoscale(rollout: MonoVertexRollout, replicas: int, name: str = "mono-0") -> None:
    rollout.ns.patch(MONO_VERTEX, name, {"spec": {"replicas": replicas}}, manager="numaflow")


@pytest.mark.parametrize("crds", ["builtin", "full"])
def test_it_is_deployed_reported_and_then_left_alone(
    ns: Namespace, simulator: Simulator, operator: Operator, traffic: Traffic
) -> None:
    templated = {"annotations": {"where": "{{.monovertex-namespace}}/{{.monovertex-name}}"}}
    rollout = MonoVertexRollout.settled(ns, metadata=templated)

    child, status = rollout.child(), rollout.status()
    assert (label(child, PARENT), label(child, STATE)) == ("mono", "promoted")
    assert child["metadata"]["annotations"]["where"] == f"{ns.name}/mono-0"
    assert status["promotedPodSelector"] == (
        "app.kubernetes.io/component=mono-vertex,numaflow.numaproj.io/mono-vertex-name=mono-0"
    )
    assert conditions(rollout.get())[PAUSED] == ("False", "Unpaused")
    assert_nothing_lost(simulator, ns)

    traffic.settle()
    traffic.mark()
    operator.restart()
    traffic.settle()
    assert not traffic.writes()


def test_changes_are_made_in_place_and_move_the_hash(ns: Namespace) -> None:
    rollout = MonoVertexRollout.settled(ns)
    hashes = [rollout.status()["specHash"]]
    changes: list[Edits] = [{RATE: 10}, {SINK_IMAGE: "sink:v2"}, mono_vertex_spec()]
    with Journal(ns, MONO_VERTEX) as journal:
        for change in changes:
            rollout.update(change)
            hashes.append(rollout.wait_settled("mono-0")["metadata"]["annotations"][HASH])
    assert len(set(hashes)) == 3
    assert hashes[-1] == hashes[0]
    assert len(journal.updates(MONO_VERTEX)) == 3
    assert set(map(desired_phase, journal.states(MONO_VERTEX))) == {"Running"}

    rollout.update({SINK_IMAGE: "crash:v3"})
    rollout.wait_condition("ChildResourcesHealthy", "False", "MonoVertexFailed")


def test_drift_is_healed(plane: ControlPlane) -> None:
    drifts: dict[str, Edits] = {
        "changed": {SINK_IMAGE: "sink:hotfix"},
        "added": {"scale": {"max": 777}},
        "paused": {DESIRED_PHASE: "Paused"},
    }

    def check(ns: Namespace, drift: Edits) -> None:
        rollout = MonoVertexRollout.settled(ns)
        rollout.edit_child(drift)
        message = rollout.wait_event("DriftHealed")
        child = rollout.wait_settled("mono-0")
        ((path, value),) = drift.items()
        assert read(child["spec"], path) != value
        assert path in message
        assert MEDDLER in message

        ns.delete(MONO_VERTEX, "mono-0")
        rollout.wait_settled("mono-1")

    in_namespaces(plane, drifts, check)


def test_replicas_belong_to_the_autoscaler(ns: Namespace, traffic: Traffic) -> None:
    """numaplane#353, and #952, where the comparison with the trial brought it back."""
    rollout = deploy_progressive(ns, MonoVertexRollout, ENDLESS, edits={"replicas": 3})
    traffic.settle()
    traffic.mark()
    autoscale(rollout, 4)
    rollout.wait_child(lambda it: dig(it, "status", "readyReplicas") == 4, "scaled")
    traffic.settle()
    assert not traffic.writes("monovertices")

    rollout.update({RATE: 10})
    assert rollout.wait_settled("mono-0")["spec"]["replicas"] == 4
    rollout.edit_child({RATE: 777})
    assert rollout.wait_child_value(RATE, 10)["spec"]["replicas"] == 4
    rollout.wait_settled()

    set_image(rollout, "sink:v2")
    wait_trial(rollout, "mono-1")
    autoscale(rollout, 2)
    autoscale(rollout, 5, "mono-1")
    traffic.settle()
    assert states(rollout) == {"mono-0": "promoted", "mono-1": "trial"}
    set_schedule(rollout, QUICK)
    assert wait_promotion(rollout, "mono-1")["spec"]["replicas"] == 5


def test_it_pauses_and_resumes_gradually_or_fast(plane: ControlPlane) -> None:
    def check(ns: Namespace, fast: bool) -> None:
        strategy = {"pauseResume": {"fastResume": fast}}
        rollout = MonoVertexRollout.settled(ns, edits={"scale": SCALE}, strategy=strategy)
        spec_hash = rollout.status()["specHash"]
        autoscale(rollout, 5)

        rollout.pause()
        rollout.wait_condition(PAUSED, reason="MonoVertexPaused")
        assert rollout.status()["specHash"] == spec_hash
        rollout.update({SINK_IMAGE: "sink:v2"})
        assert desired_phase(rollout.wait_child_value(SINK_IMAGE, "sink:v2")) == "Paused"

        rollout.resume()
        assert rollout.wait_settled("mono-0")["status"]["replicas"] == (5 if fast else SCALE["min"])

    in_namespaces(plane, {"gradually": False, "fast": True}, check)


def test_a_spec_that_cannot_work_never_reaches_the_child(plane: ControlPlane) -> None:
    mistakes: dict[str, Edits] = {
        "no sink": {"sink": None},
        "no unit": {"source.generator.duration": "1"},
        "wrong type": {"scale.min": "two"},
    }

    def check(ns: Namespace, mistake: Edits) -> None:
        rollout = MonoVertexRollout.settled(ns)
        generation = rollout.child()["metadata"]["generation"]
        rollout.update(mistake)
        assert next(iter(mistake)) in rollout.wait_phase("Failed")["message"]
        rollout.update(mono_vertex_spec() | {"scale": None})
        assert rollout.wait_settled("mono-0")["metadata"]["generation"] == generation

    in_namespaces(plane, mistakes, check)


def test_deletion(plane: ControlPlane) -> None:
    def check(ns: Namespace, propagation: Propagation) -> None:
        rollout = MonoVertexRollout.settled(ns)
        rollout.delete(propagation)
        rollout.wait_gone()
        left = [dig(each, "metadata", "ownerReferences") for each in ns.list(MONO_VERTEX)]
        assert left == ([None] if propagation == "Orphan" else [])

    ways: tuple[Propagation, ...] = ("Background", "Foreground", "Orphan")
    in_namespaces(plane, {each: each for each in ways}, check)
