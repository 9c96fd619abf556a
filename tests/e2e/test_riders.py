"""Riders: objects that go along with each child, under the same hash and heal."""

import hashlib
import json
from collections.abc import Iterator

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import AUTOSCALER, CONFIG_MAP, DEPLOYMENT, DISRUPTION_BUDGET, SERVICE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator
from tests.e2e.harness.controllers import CONTROLLER_IMAGE, controller_rights
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.manifests import reference_to
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.numaplane import PIPELINE_CHILD, leave_settled
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.riders import (
    PERMITTED,
    TRACKING,
    autoscaler,
    budget,
    listed,
    owner_of,
    permit,
    rider,
    wait_value,
)
from tests.e2e.harness.rollouts import (
    HASH,
    MEDDLER,
    SUSPEND,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import TO_REDUCE, edit, pipeline_spec
from tests.e2e.harness.traffic import Traffic, assert_at_rest
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    deploy_progressive,
    fail_trial,
    progressive,
    report,
    set_image,
    set_schedule,
    wait_promotion,
    wait_trial,
)

pytestmark = [
    pytest.mark.usefixtures("simulator"),
    pytest.mark.settings(permittedRiders=f"{PERMITTED};{permit(CONFIG_MAP, SERVICE, DEPLOYMENT)}"),
]

# Each kind, by the word for it in templates.
TYPES: dict[str, type[Rollout]] = {
    "pipeline": PipelineRollout,
    "monovertex": MonoVertexRollout,
    "isbsvc": IsbRollout,
}
WORKLOADS = {word: TYPES[word] for word in ("pipeline", "monovertex")}
UNAVAILABLE = "spec.maxUnavailable"
TRIED = {"progressive": True}


@pytest.fixture
def more_rights(plane: ControlPlane) -> Iterator[None]:
    """For riders of kinds that the install alone cannot make."""
    with controller_rights(plane):
        yield


def riders_of(ns: Namespace) -> dict[str, Object]:
    """The disruption budgets but the ISB's own."""
    return {name_of(each): each for each in ns.list(DISRUPTION_BUDGET, labels=TRACKING)}


@pytest.mark.usefixtures("operator")
def test_a_rider_is_made_updated_healed_and_pruned(plane: ControlPlane) -> None:
    def run(ns: Namespace, word: str) -> None:
        if word == "pipeline":
            IsbRollout.settled(ns)
        text = "{{.K-namespace}}/{{ .K-name }} {{ $labels.pod }}".replace("K", word)
        first = budget(unhealthyPodEvictionPolicy="AlwaysAllow")
        first["definition"]["metadata"] |= {"annotations": {"about": text}, "labels": {"a": "b"}}
        rollout = TYPES[word].settled(ns, riders=[first, budget("spare")])
        child = rollout.child()
        name, spare = (f"{stem}-{name_of(child)}" for stem in ("budget", "spare"))

        made = ns.get(DISRUPTION_BUDGET, name)
        about = made["metadata"]["annotations"]["about"]
        assert about == f"{ns.name}/{name_of(child)} " + "{{ $labels.pod }}"
        assert owner_of(made)["uid"] == child["metadata"]["uid"]
        assert not owner_of(made).get("controller")
        assert listed(rollout) == [(DISRUPTION_BUDGET.name, each) for each in (name, spare)]

        ns.patch(DISRUPTION_BUDGET, name, {"metadata": {"labels": {"theirs": "kept"}}})
        rollout.configure(riders=[budget(unavailable=2)])
        rollout.wait_settled(name_of(child))
        [updated] = riders_of(ns).values()
        assert updated["spec"] == {"maxUnavailable": 2}
        assert updated["metadata"]["uid"] == made["metadata"]["uid"]
        assert updated["metadata"]["labels"].keys() == {TRACKING, "theirs"}
        assert "about" not in updated["metadata"]["annotations"]
        assert listed(rollout) == [(DISRUPTION_BUDGET.name, name)]
        assert spare in rollout.wait_event("Pruned")
        assert not rollout.events("DriftHealed")

        ns.patch(DISRUPTION_BUDGET, name, {"spec": {"maxUnavailable": 7}}, manager=MEDDLER)
        wait_value(rollout, DISRUPTION_BUDGET, name, UNAVAILABLE, 2)
        healed = rollout.wait_event("DriftHealed")
        assert all(part in healed for part in ("maxUnavailable", name, MEDDLER))
        ns.patch(DISRUPTION_BUDGET, name, {"metadata": {"labels": None, "annotations": None}})
        ns.wait_for(DISRUPTION_BUDGET, name, lambda it: it["metadata"]["labels"][TRACKING])
        ns.delete(DISRUPTION_BUDGET, name)
        wait_value(rollout, DISRUPTION_BUDGET, name, UNAVAILABLE, 2)
        assert rollout.wait_settled()["metadata"]["generation"] == child["metadata"]["generation"]

        rollout.delete()
        ns.wait_gone(DISRUPTION_BUDGET, name)

    in_namespaces(plane, {word: word for word in TYPES}, run)


@pytest.mark.usefixtures("operator")
def test_riders_follow_vertices_and_replacements(ns: Namespace) -> None:
    selector = {"matchLabels": {"pods": "{{.pipeline-name}}.{{.vertex-name}}"}}
    pipeline = deploy(ns, riders=[budget(selector=selector) | {"perVertex": True}])

    def assert_ridden(child: str, *vertices: str) -> None:
        pipeline.wait_settled(child)
        found = {
            name: each["spec"]["selector"]["matchLabels"]["pods"]
            for name, each in riders_of(ns).items()
        }
        assert found == {f"budget-{child}-{each}": f"{child}.{each}" for each in vertices}
        assert [name for _, name in listed(pipeline)] == sorted(found)

    assert_ridden("hello-0", "in", "cat", "out")
    pipeline.update(pipeline_spec("cat", "dog"))
    assert_ridden("hello-0", "in", "cat", "dog", "out")
    pipeline.update(edit(pipeline_spec("cat"), TO_REDUCE))
    for name in ("in", "cat", "dog", "out"):
        ns.wait_gone(DISRUPTION_BUDGET, f"budget-hello-0-{name}")
    assert_ridden("hello-1", "in", "cat", "out")
    pipeline.configure(riders=None)
    assert_ridden("hello-1")


@pytest.mark.usefixtures("operator")
def test_warn_mode_and_suspension_hold_for_riders(ns: Namespace, traffic: Traffic) -> None:
    mono = MonoVertexRollout.settled(ns, riders=[budget()], heal={"mode": "Warn"})
    name = "budget-mono-0"
    ns.patch(DISRUPTION_BUDGET, name, {"spec": {"maxUnavailable": 7}}, manager=MEDDLER)
    assert name in mono.wait_condition("Drifted", reason="WarnMode")

    mono.annotate(SUSPEND)
    mono.configure(riders=[budget(unavailable=2), budget("added")])
    mono.wait_message("a change is waiting")
    traffic.settle()
    assert [each["spec"] for each in riders_of(ns).values()] == [{"maxUnavailable": 7}]

    mono.annotate(SUSPEND, None)
    wait_value(mono, DISRUPTION_BUDGET, name, UNAVAILABLE, 2)
    ns.wait_for(DISRUPTION_BUDGET, "added-mono-0")
    mono.wait_condition("Drifted", "False")


@pytest.mark.usefixtures("more_rights")
def test_what_the_server_makes_of_a_rider_is_no_drift(
    ns: Namespace, operator: Operator, traffic: Traffic
) -> None:
    resources = {"limits": {"cpu": "1000m", "memory": "1024Mi"}, "requests": {"cpu": 0.5}}
    container = {"name": "main", "image": "side:v1", "resources": resources, "args": []}
    labels = {"app": "side"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container], "hostPID": False}}
    target = {"type": "AverageValue", "averageValue": "2000m"}
    metrics = [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]
    riders = [
        rider(DEPLOYMENT, "side", spec={"selector": {"matchLabels": labels}, "template": pod}),
        rider(SERVICE, "side", spec={"ports": [{"port": 80}]}),
        rider(CONFIG_MAP, "side", data={}),
        autoscaler(MonoVertexRollout, metrics=metrics),
    ]
    mono = MonoVertexRollout.settled(ns, riders=riders)
    name = "side-mono-0"
    assert ns.get(SERVICE, name)["spec"]["clusterIP"]
    stored = ns.patch(DEPLOYMENT, name, {"spec": {"replicas": 4}}, manager="an-autoscaler")
    assert dig(stored, "spec", "template", "spec", "containers", 0, "resources", "limits") == {
        "cpu": "1",
        "memory": "1Gi",
    }
    assert_at_rest(operator, traffic)
    assert not mono.events("DriftHealed")

    ns.edit(DEPLOYMENT, name, lambda it: edit(it, {CONTROLLER_IMAGE: "side:other"}))
    assert wait_value(mono, DEPLOYMENT, name, CONTROLLER_IMAGE, "side:v1")["spec"]["replicas"] == 4


@pytest.mark.usefixtures("operator")
def test_only_our_own_objects_of_kinds_in_use_are_watched(ns: Namespace, traffic: Traffic) -> None:
    def reads() -> list[str]:
        mine = (each for each in traffic.requests() if each.resource == AUTOSCALER.plural)
        return [f"{each.verb} {each.uri}" for each in mine if each.verb in ("list", "watch")]

    mono = MonoVertexRollout.settled(ns, riders=[budget()])
    traffic.settle()
    assert not reads()

    mono.configure(riders=[autoscaler(MonoVertexRollout)])
    mono.wait_settled()
    MonoVertexRollout.settled(Namespace(ns.plane), riders=[autoscaler(MonoVertexRollout)])
    traffic.settle()
    # A watch is renewed from time to time, so count the paged list with which each one begins.
    assert len([each for each in reads() if "limit=" in each]) == 1
    assert any(each.startswith("watch") for each in reads())
    assert all("tracking-id" in each for each in reads())


@pytest.mark.usefixtures("operator")
def test_a_change_of_a_progressive_rider_is_tried(plane: ControlPlane) -> None:
    def run(ns: Namespace, rollout_type: type[Rollout]) -> None:
        rollout = deploy_progressive(ns, rollout_type, ENDLESS, riders=[budget("plain")])
        old, new = rollout.nth(0), rollout.nth(1)

        # Neither a new rider nor a change of an ordinary one calls for a trial.
        rollout.configure(riders=[budget("plain", 2), budget("tried") | TRIED])
        rollout.wait_settled(old)
        ns.patch(DISRUPTION_BUDGET, f"tried-{old}", {"spec": {"maxUnavailable": 7}})
        wait_value(rollout, DISRUPTION_BUDGET, f"tried-{old}", UNAVAILABLE, 1)
        rollout.wait_settled(old)

        with Journal(ns, DISRUPTION_BUDGET) as journal:
            rollout.configure(riders=[budget("plain", 2), budget("tried", 3) | TRIED])
            if rollout_type is not IsbRollout:  # With no pipelines to wait for, it passes at once.
                trial = wait_trial(rollout, new)
                made = wait_value(rollout, DISRUPTION_BUDGET, f"tried-{new}", UNAVAILABLE, 3)
                assert owner_of(made)["uid"] == trial["metadata"]["uid"]
                assert len(report(rollout)["riders"]) == 2
                assert f"tried-{old}" in riders_of(ns)
            set_schedule(rollout, QUICK)
            wait_promotion(rollout, new)
            ns.wait_gone(DISRUPTION_BUDGET, f"tried-{old}")
        assert not journal.updates(DISRUPTION_BUDGET)
        assert [name for _, name in listed(rollout)] == [f"plain-{new}", f"tried-{new}"]
        assert riders_of(ns)[f"tried-{new}"]["spec"] == {"maxUnavailable": 3}

    in_namespaces(plane, TYPES, run)


@pytest.mark.usefixtures("operator")
def test_a_tried_rider_can_be_changed_again_or_reverted(ns: Namespace) -> None:
    mono = deploy_progressive(ns, MonoVertexRollout, ENDLESS, riders=[budget() | TRIED])
    with Journal(ns, DISRUPTION_BUDGET) as journal:
        for number in (1, 2):
            mono.configure(riders=[budget(unavailable=1 + number) | TRIED])
            wait_trial(mono, mono.nth(number))
            wait_value(mono, DISRUPTION_BUDGET, f"budget-mono-{number}", UNAVAILABLE, 1 + number)
        mono.configure(riders=[budget() | TRIED])
        mono.wait_settled("mono-0")
    assert not journal.steps(DISRUPTION_BUDGET, "budget-mono-0")
    ns.wait_gone(DISRUPTION_BUDGET, "budget-mono-2")


@pytest.mark.usefixtures("operator")
def test_riders_are_healed_during_a_trial(ns: Namespace) -> None:
    mono = deploy_progressive(ns, MonoVertexRollout, ENDLESS, riders=[budget() | TRIED])
    set_image(mono, "sink:v2")
    wait_trial(mono, "mono-1")
    for name in ("budget-mono-0", "budget-mono-1"):
        ns.wait_for(DISRUPTION_BUDGET, name)
        ns.patch(DISRUPTION_BUDGET, name, {"spec": {"maxUnavailable": 7}})
        wait_value(mono, DISRUPTION_BUDGET, name, UNAVAILABLE, 1)
        ns.delete(DISRUPTION_BUDGET, name)
        ns.wait_for(DISRUPTION_BUDGET, name)
    assert ns.names(mono.child_kind) == ["mono-0", "mono-1"]


@pytest.mark.usefixtures("operator")
def test_a_rider_is_the_same_in_another_version_of_its_kind(ns: Namespace) -> None:
    older = edit(autoscaler(MonoVertexRollout), {"definition.apiVersion": "autoscaling/v1"})
    mono = MonoVertexRollout.settled(ns, riders=[older])
    with Journal(ns, AUTOSCALER) as journal:
        mono.configure(riders=[autoscaler(MonoVertexRollout, maxReplicas=7)])
        mono.wait_settled()
    assert not journal.deletions(AUTOSCALER)
    assert [each["spec"]["maxReplicas"] for each in ns.list(AUTOSCALER)] == [7]


@pytest.mark.usefixtures("operator")
def test_an_autoscaler_is_set_aside_for_a_trial(plane: ControlPlane) -> None:
    """numaplane#868: a Pipeline with an autoscaler is assessed like any other."""

    def run(ns: Namespace, rollout_type: type[Rollout]) -> None:
        riders = [autoscaler(rollout_type), budget()]
        rollout = deploy_progressive(ns, rollout_type, ENDLESS, riders=riders)
        old, bad, good = map(rollout.nth, range(3))
        spec = ns.get(AUTOSCALER, f"scaler-{old}")["spec"]

        fail_trial(rollout, bad)
        assert not report(rollout).get("forcedSuccess")
        assert ns.wait_for(AUTOSCALER, f"scaler-{old}")["spec"] == spec
        assert ns.names(AUTOSCALER) == [f"scaler-{old}"]

        set_image(rollout, "good:v3")
        wait_trial(rollout, good)
        is_pinned = rollout_type is MonoVertexRollout
        if is_pinned:
            ns.wait_gone(AUTOSCALER, f"scaler-{old}")
        ns.wait_for(DISRUPTION_BUDGET, f"budget-{good}")
        assert ns.names(AUTOSCALER) == ([] if is_pinned else [f"scaler-{old}"])

        set_schedule(rollout, QUICK)
        wait_promotion(rollout, good)
        assert ns.get(AUTOSCALER, f"scaler-{good}")["spec"]["scaleTargetRef"]["name"] == good
        ns.wait_gone(AUTOSCALER, f"scaler-{old}")
        assert ns.names(AUTOSCALER) == [f"scaler-{good}"]
        assert not rollout.events("DriftHealed")

    in_namespaces(plane, WORKLOADS, run)


def test_the_autoscaler_is_back_after_a_revert_and_at_rest_after_a_failure(
    ns: Namespace, operator: Operator, traffic: Traffic
) -> None:
    riders = [autoscaler(MonoVertexRollout)]
    mono = deploy_progressive(ns, MonoVertexRollout, ENDLESS, riders=riders)
    set_image(mono, "sink:v2")
    wait_trial(mono, "mono-1")
    ns.wait_gone(AUTOSCALER, "scaler-mono-0")
    saved = report(mono, "promoted")["scaleValues"]["mono-0"]["originalHPADefinition"]
    assert saved["spec"]["maxReplicas"] == 9

    set_image(mono, "sink:v1")

    mono.wait_settled("mono-0")
    assert ns.names(AUTOSCALER) == ["scaler-mono-0"]

    fail_trial(mono, "mono-2")
    ns.wait_for(AUTOSCALER, "scaler-mono-0")
    assert_at_rest(operator, traffic)
    assert not mono.events("DriftHealed")


def test_numaplanes_riders_are_adopted_without_a_trial(
    ns: Namespace, idle_operator: Operator
) -> None:
    _, pipeline = leave_settled(ns, {}, {})
    pipeline.configure(riders=[budget() | TRIED], strategy=progressive(ENDLESS))
    owner = reference_to(pipeline.child())
    name, dropped = (f"{stem}-{PIPELINE_CHILD}" for stem in ("budget", "dropped"))
    for each in (name, dropped):
        obj = edit(budget(each)["definition"], {"metadata.namespace": ns.name})
        text = json.dumps({"Object": obj}, sort_keys=True, separators=(",", ":"))
        annotations = {HASH: hashlib.sha256(text.encode()).hexdigest()}
        obj["metadata"] |= {"annotations": annotations, "ownerReferences": [owner]}
        ns.create(DISRUPTION_BUDGET, obj, manager="manager")
    type_ = {"group": "policy", "version": "v1", "kind": DISRUPTION_BUDGET.name}
    entries = [{"groupVersionKind": type_, "name": each} for each in (name, dropped)]
    ns.patch_status(pipeline.kind, pipeline.name, {"riders": entries})
    before = ns.get(DISRUPTION_BUDGET, name)["metadata"]

    idle_operator.start()

    pipeline.wait_settled(PIPELINE_CHILD)
    after = riders_of(ns)[name]["metadata"]
    assert (after["uid"], after["generation"]) == (before["uid"], before["generation"])
    assert after["annotations"][HASH].startswith("v1-")
    assert not report(pipeline)
    assert not ns.find(DISRUPTION_BUDGET, dropped)
