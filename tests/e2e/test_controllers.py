"""Installing Numaflow's controller in a namespace, keeping it as defined, and removing it."""

import re
from collections.abc import Callable, Iterator

import pytest
import yaml

from tests.cluster import kinds
from tests.cluster.api import Propagation
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import (
    CONFIG_MAP,
    CONTROLLER,
    DEPLOYMENT,
    ISB,
    PIPELINE,
    ROLE,
    ROLE_BINDING,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    Kind,
)
from tests.cluster.objects import Object, condition, dig
from tests.cluster.programs import Operator
from tests.e2e.harness.controllers import (
    CONTROLLER_IMAGE,
    INSTALLED_KINDS,
    NEW_VERSION,
    OLD_VERSION,
    ControllerRollout,
    controllers_enabled,
    define,
    tiny_definition,
)
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.manifests import manifest, numaplane_objects, reference_to
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.riders import TRACKING, owner_of, wait_value
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    INSTANCE,
    MEDDLER,
    PREFIX,
    SUSPEND,
    IsbRollout,
    MonoVertexRollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import edit, read
from tests.e2e.harness.traffic import Traffic, assert_at_rest

NAME = ControllerRollout.default_name
HEALTHY = "ChildResourcesHealthy"
FINALIZER = f"{PREFIX}numaplane-controller"
SLOW = "example.com/slow"
DOOMED = ("ownerReferences", "deletionTimestamp")
REAL_VERSION = "1.8.1"
KINDS = {kind.name: kind for kind in INSTALLED_KINDS}


@pytest.fixture(autouse=True)
def _enabled(plane: ControlPlane) -> Iterator[None]:
    with controllers_enabled(plane):
        yield


def add_real_definition(ns: Namespace) -> dict[tuple[Kind, str], Object]:
    """Store Numaplane's ConfigMap as it is. Return the objects in it, for no instance."""
    [config] = numaplane_objects("config", f"controller-definitions-{REAL_VERSION}.yaml")
    ns.within(SYSTEM_NAMESPACE).create(CONFIG_MAP, config)
    [text] = config["data"].values()
    template = yaml.safe_load(text)["controllerDefinitions"][0]["fullSpec"]
    objects = yaml.safe_load_all(re.sub(r"{{ \.Instance\w+ }}", "", template))
    return {(KINDS[obj["kind"]], name_of(obj)): obj for obj in objects}


def metadata_of(rollout: ControllerRollout, field: str) -> dict[tuple[Kind, str], object]:
    return {key: obj["metadata"].get(field) for key, obj in rollout.installed().items()}


def wait_disowned(rollout: ControllerRollout) -> None:
    """Wait until its objects are there, and out of the garbage collector's reach."""
    __tracebackhide__ = True
    ns = rollout.ns
    ns.wait_for(CONTROLLER, NAME, lambda it: it["metadata"]["finalizers"] == [FINALIZER], "let go")
    for kind in tiny_definition(OLD_VERSION):
        ns.wait_for(kind, NAME, lambda it: it["metadata"].keys().isdisjoint(DOOMED), "disowned")


def redefine(ns: Namespace, objects: dict[Kind, Object] | str, version: str = OLD_VERSION) -> None:
    define(ns.within(SYSTEM_NAMESPACE), {version: objects})


def test_the_real_definition_is_installed_healed_and_pruned(
    ns: Namespace, operator: Operator, traffic: Traffic
) -> None:
    declared = add_real_definition(ns)
    rollout = ControllerRollout.settled(ns, edits={"version": REAL_VERSION})
    child, installed = rollout.child(), rollout.installed()
    assert (name_of(child), child["spec"]) == (NAME, {"version": REAL_VERSION})
    assert installed.keys() == declared.keys()
    for obj in installed.values():
        assert owner_of(obj)["uid"] == child["metadata"]["uid"]
        assert owner_of(obj)["controller"]
    traffic.settle()
    assert not rollout.events("DriftHealed")
    assert_at_rest(operator, traffic)

    # What the server and Numaflow's own programs fill in stays.
    secret = {"data": {"admin.password": "c2VjcmV0"}}
    ns.patch(SECRET, "numaflow-server-secrets", secret)
    image = "spec.template.spec.containers[controller-manager].image"
    ns.edit(DEPLOYMENT, NAME, lambda it: edit(it, {image: "other"}))
    ns.edit(ROLE, "numaflow-role", lambda it: it["rules"].pop())
    ns.delete(SERVICE, "numaflow-server")
    wait_value(rollout, DEPLOYMENT, NAME, image, read(declared[DEPLOYMENT, NAME], image))
    wait_value(rollout, ROLE, "numaflow-role", "rules", declared[ROLE, "numaflow-role"]["rules"])
    ns.wait_for(SERVICE, "numaflow-server")
    rollout.wait_settled()
    assert ns.get(SECRET, "numaflow-server-secrets")["data"] == secret["data"]

    rollout.update({"version": OLD_VERSION})
    rollout.wait_settled()
    assert rollout.installed().keys() == {(kind, NAME) for kind in tiny_definition(OLD_VERSION)}


def test_what_numaplane_installed_is_adopted_without_a_restart(
    ns: Namespace, idle_operator: Operator
) -> None:
    declared = add_real_definition(ns)
    rollout = ControllerRollout.create(ns, edits={"version": REAL_VERSION})

    def leave(kind: Kind, obj: Object, owner: Object, **more: object) -> Object:
        metadata = (
            obj["metadata"] | {"ownerReferences": [reference_to(owner, controls=True)]} | more
        )
        return ns.create(kind, obj | {"metadata": metadata}, manager="manager")

    child = leave(
        CONTROLLER,
        manifest(CONTROLLER, NAME, spec={"version": REAL_VERSION}),
        rollout.get(),
        finalizers=[FINALIZER],
    )
    leftover = {(CONFIG_MAP, "of-an-old-version"): manifest(CONFIG_MAP, "of-an-old-version")}
    for (kind, _), obj in (declared | leftover).items():
        leave(kind, obj, child, labels=obj["metadata"].get("labels", {}) | {TRACKING: NAME})
    rollout.roll_deployment()
    before = rollout.installed()

    idle_operator.start()

    assert rollout.wait_settled()["metadata"]["uid"] == child["metadata"]["uid"]
    after = rollout.installed()
    assert after.keys() == declared.keys()
    for key, obj in after.items():
        assert obj["metadata"]["uid"] == before[key]["metadata"]["uid"]
        for field in (obj.keys() | before[key].keys()) - {"metadata", "status"}:
            assert obj[field] == before[key][field], key
    assert not rollout.events("UpgradeStarted")


@pytest.mark.usefixtures("operator")
def test_health_is_the_deployments(ns: Namespace) -> None:
    rollout = ControllerRollout.create(ns)
    ns.wait_for(DEPLOYMENT, NAME)
    rollout.wait_condition(HEALTHY, "False", "Progressing")

    rollout.roll_deployment(stuck=True)
    assert "its pod has not started" in rollout.wait_condition(HEALTHY, "False", "Degraded")
    assert condition(rollout.child(), HEALTHY)["reason"] == "Degraded"

    rollout.roll_deployment()
    rollout.wait_condition(HEALTHY)
    ns.patch_status(DEPLOYMENT, NAME, {"availableReplicas": 0, "readyReplicas": 0})
    assert "0 available" in rollout.wait_condition(HEALTHY, "False", "Progressing")


@pytest.mark.usefixtures("operator")
def test_edits_are_healed_unless_the_rollout_is_suspended(ns: Namespace, traffic: Traffic) -> None:
    rollout = ControllerRollout.settled(ns)
    rollout.annotate(SUSPEND)
    ns.wait_condition(CONTROLLER, NAME, "Suspended")
    ns.patch(CONFIG_MAP, NAME, {"data": {"mode": "wild"}}, manager=MEDDLER)
    drifted = ns.wait_condition(CONTROLLER, NAME, "Drifted", reason="Suspended")
    assert "data.mode of ConfigMap" in condition(drifted, "Drifted")["message"]
    traffic.settle()
    assert ns.get(CONFIG_MAP, NAME)["data"]["mode"] == "wild"

    rollout.annotate(SUSPEND, None)
    wait_value(rollout, CONFIG_MAP, NAME, "data.mode", "calm")
    assert MEDDLER in rollout.wait_event("DriftHealed")

    rollout.edit_child({"version": NEW_VERSION})
    rollout.wait_settled()
    assert read(ns.get(DEPLOYMENT, NAME), CONTROLLER_IMAGE) == f"controller:{OLD_VERSION}"

    first = rollout.child()["metadata"]["uid"]
    ns.delete(CONTROLLER, NAME)
    rollout.wait_child(lambda it: it["metadata"]["uid"] != first, "made again")
    second = rollout.wait_settled()["metadata"]["uid"]
    assert [owner_of(obj)["uid"] for obj in rollout.installed().values()] == [second] * 5


@pytest.mark.usefixtures("operator")
def test_an_edited_definition_takes_effect(ns: Namespace) -> None:
    rollout = ControllerRollout.settled(ns)
    before = metadata_of(rollout, "uid")

    objects = tiny_definition(OLD_VERSION)
    container = CONTROLLER_IMAGE.removesuffix(".image")
    edit(objects[DEPLOYMENT], {f"{container}.args": ["--verbose"]})
    redefine(ns, objects)
    wait_value(rollout, DEPLOYMENT, NAME, f"{container}.args", ["--verbose"])

    edit(objects[DEPLOYMENT], {f"{container}.args": None})
    edit(objects[CONFIG_MAP], {"data.mode": None, "data.level": "high"})
    objects[SECRET] = manifest(SECRET, "added")
    del objects[SERVICE_ACCOUNT]
    redefine(ns, objects)
    wait_value(rollout, CONFIG_MAP, NAME, "data", {"instance": "", "level": "high"})
    wait_value(rollout, DEPLOYMENT, NAME, f"{container}.args", None)
    ns.wait_for(SECRET, "added")
    ns.wait_gone(SERVICE_ACCOUNT, NAME)

    # Neither of these can be changed in place.
    for path in ("spec.selector.matchLabels.app", "spec.template.metadata.labels.app"):
        edit(objects[DEPLOYMENT], {path: "renamed"})
    edit(objects[ROLE], {"metadata.name": "renamed"})
    objects[SECRET]["type"] = "example.test/own"
    edit(objects[ROLE_BINDING], {"roleRef.name": "renamed"})
    redefine(ns, objects)
    wait_value(rollout, DEPLOYMENT, NAME, "spec.selector.matchLabels.app", "renamed")
    wait_value(rollout, ROLE_BINDING, NAME, "roleRef.name", "renamed")
    wait_value(rollout, SECRET, "added", "type", "example.test/own")
    rollout.wait_settled()
    kept = metadata_of(rollout, "uid").items() & before.items()
    assert [key for key, _ in kept] == [(CONFIG_MAP, NAME)]
    assert not rollout.events("DriftHealed")


@pytest.mark.usefixtures("operator")
def test_a_definition_that_breaks_or_goes_removes_nothing(ns: Namespace) -> None:
    rollout = ControllerRollout.settled(ns)
    before = metadata_of(rollout, "uid")
    refused = tiny_definition(OLD_VERSION)
    edit(refused[DEPLOYMENT], {"spec.replicas": -1})
    misspelt = tiny_definition(OLD_VERSION)
    edit(misspelt[DEPLOYMENT], {"spec.selector.matchLabels.app": "typo"})
    troubles: dict[str, tuple[dict[Kind, Object] | str, str]] = {
        "anew": (misspelt, OLD_VERSION),
        "the only templates are": ("kind: {{ .Kind }}", OLD_VERSION),
        "it has no objects": ("# nothing", OLD_VERSION),
        "has no definition": (tiny_definition(NEW_VERSION), NEW_VERSION),
        "spec.replicas": (refused, OLD_VERSION),
    }
    for message, (objects, version) in troubles.items():
        redefine(ns, objects, version)
        assert rollout.wait_message(message)["phase"] == "Failed"
        assert metadata_of(rollout, "uid") == before

    redefine(ns, tiny_definition(OLD_VERSION))
    rollout.wait_settled()
    assert metadata_of(rollout, "uid") == before


@pytest.mark.usefixtures("operator")
def test_two_instances_leave_each_other_alone(ns: Namespace) -> None:
    plain = ControllerRollout.settled(ns)
    versions = metadata_of(plain, "resourceVersion")

    other = ControllerRollout.settled(ns, f"{NAME}-other", edits={"instanceID": "blue"})
    assert {name for _, name in other.installed()} == {f"{NAME}-blue"}
    assert ns.get(CONFIG_MAP, f"{NAME}-blue")["data"]["instance"] == "blue"
    other.update({"instanceID": "green", "version": NEW_VERSION})
    other.wait_settled()
    assert {name for _, name in other.installed()} == {f"{NAME}-green"}

    twin = ControllerRollout.create(ns, f"{NAME}-twin", edits={"version": NEW_VERSION})
    assert twin.wait_message("was not made for")["phase"] == "Failed"

    for rollout in (twin, other):
        rollout.delete()
        rollout.wait_gone()
        assert not rollout.installed()
    assert metadata_of(plain, "resourceVersion") == versions


@pytest.mark.usefixtures("simulator", "operator")
def test_it_stays_and_is_healed_while_a_rollout_needs_it(plane: ControlPlane) -> None:
    """numaplane#425. Only who deletes the NumaflowController itself makes it restart."""

    def run(ns: Namespace, propagation: Propagation) -> None:
        controller, mono = ControllerRollout.settled(ns), MonoVertexRollout.settled(ns)
        IsbRollout.create(ns, metadata={"annotations": {INSTANCE: "another"}})
        uid = ns.get(DEPLOYMENT, NAME)["metadata"]["uid"]

        controller.delete(propagation)
        controller.wait_message("MonoVertexRollout mono needs it")
        ns.patch(CONFIG_MAP, NAME, {"data": {"mode": "wild"}})
        wait_value(controller, CONFIG_MAP, NAME, "data.mode", "calm")
        assert ns.get(DEPLOYMENT, NAME)["metadata"]["uid"] == uid

        ns.delete(CONTROLLER, NAME, "Foreground")
        wait_disowned(controller)

        mono.delete()
        controller.wait_gone()
        assert not controller.installed()

    cases: dict[str, Propagation] = {"background": "Background", "foreground": "Foreground"}
    in_namespaces(plane, cases, run)


@pytest.mark.usefixtures("simulator", "operator")
def test_it_goes_last_when_all_is_deleted_at_once(plane: ControlPlane) -> None:
    """numaplane#425: ArgoCD deletes in the foreground, and without sync waves in no order."""

    def run(ns: Namespace, propagation: Propagation) -> None:
        controller, pipeline = ControllerRollout.settled(ns), deploy(ns)
        rollouts = (controller, pipeline, IsbRollout(ns))
        # The Pipeline takes its time to go, as one does that drains.
        pipeline.patch_child_metadata(
            finalizers=[*pipeline.child()["metadata"]["finalizers"], SLOW]
        )
        with Journal(ns, PIPELINE, ISB, DEPLOYMENT, ROLE_BINDING) as journal:
            for rollout in rollouts:
                rollout.delete(propagation)
            controller.wait_message("needs it")
            ns.edit(PIPELINE, "hello-0", lambda it: it["metadata"]["finalizers"].remove(SLOW))
            for rollout in rollouts:
                rollout.wait_gone()
        assert not controller.installed()
        for kind in (DEPLOYMENT, ROLE_BINDING):
            deletions = [step for step in journal.deletions(kind) if step.name == NAME]
            assert not deletions[-1].existing(PIPELINE) + deletions[-1].existing(ISB)
            assert len(deletions) == 1

    cases: dict[str, Propagation] = {"background": "Background", "foreground": "Foreground"}
    in_namespaces(plane, cases, run)


@pytest.mark.usefixtures("simulator", "operator")
def test_the_other_ways_to_delete_it(plane: ControlPlane) -> None:
    def as_orphans(ns: Namespace, controller: ControllerRollout) -> None:
        before = metadata_of(controller, "uid")
        controller.delete("Orphan")
        controller.wait_gone()
        assert not dig(ns.get(CONTROLLER, NAME), "metadata", "ownerReferences")
        ControllerRollout.settled(ns)
        assert metadata_of(controller, "uid") == before

    def by_consent(ns: Namespace, controller: ControllerRollout) -> None:
        controller.delete()
        controller.wait_message(ALLOW_DATA_LOSS)
        controller.annotate(ALLOW_DATA_LOSS)
        controller.wait_gone()
        assert not controller.installed()
        assert len(ns.list(ISB)) == 1

    def with_its_namespace(ns: Namespace, _: ControllerRollout) -> None:
        plane.api.delete(kinds.NAMESPACE, ns.name)
        plane.api.wait_gone(kinds.NAMESPACE, ns.name)

    def run(ns: Namespace, way: Callable[[Namespace, ControllerRollout], None]) -> None:
        IsbRollout.settled(ns)
        way(ns, ControllerRollout.settled(ns))

    ways = (as_orphans, by_consent, with_its_namespace)
    in_namespaces(plane, {way.__name__: way for way in ways}, run)
