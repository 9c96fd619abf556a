"""A tenant gains no rights through the operator, and its mistakes stay its own."""

import base64
from collections.abc import Iterator

import pytest

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import install, numaflow_crds, rollout_crds, schemaless_crd
from tests.cluster.credentials import OPERATOR
from tests.cluster.kinds import (
    AUTOSCALER,
    CLUSTER_ROLE,
    CONFIG_MAP,
    DEPLOYMENT,
    DISRUPTION_BUDGET,
    ROLE,
    SECRET,
    Kind,
)
from tests.cluster.objects import Object
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.cli import Cli, stream
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.controllers import (
    CONTROLLER_IMAGE,
    OLD_VERSION,
    ControllerRollout,
    controller_rights,
    controllers_enabled,
    define,
    tiny_definition,
)
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.manifests import manifest, reference_to
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.planes import SYSTEM_NAMESPACE, new_plane
from tests.e2e.harness.riders import (
    PERMITTED,
    TRACKING,
    autoscaler,
    budget,
    permit,
    rider,
    wait_value,
)
from tests.e2e.harness.rollouts import MEDDLER, MonoVertexRollout
from tests.e2e.harness.specs import edit, read
from tests.e2e.harness.traffic import Traffic

NAME = ControllerRollout.default_name
VERTICAL = Kind("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "verticalpodautoscalers")
MISSPELT = Kind("policy/v1", "PodBudget", "podbudgets")


@pytest.fixture
def controllers(plane: ControlPlane) -> Iterator[None]:
    with controllers_enabled(plane):
        yield


@pytest.mark.usefixtures("simulator", "operator")
def test_only_permitted_kinds_ride(ns: Namespace) -> None:
    mono = MonoVertexRollout.create(ns, riders=[budget()])
    assert "permittedRiders" in mono.wait_phase("Failed")["message"]
    assert not ns.list(DISRUPTION_BUDGET)

    refusals = {
        "": "is not permitted;",
        f"{PERMITTED};policy": "the list is malformed",
        "group=,kind=PodDisruptionBudget;group=autoscaling,kind=": "is not permitted;",
    }
    for permitted, message in refusals.items():
        set_global_config(ns.plane, {"permittedRiders": "group=policy,kind="})
        mono.wait_settled()
        set_global_config(ns.plane, {"permittedRiders": permitted})
        assert mono.wait_message(message)["phase"] == "Failed"
        assert ns.names(DISRUPTION_BUDGET) == ["budget-mono-0"]


@pytest.mark.usefixtures("simulator", "operator")
@pytest.mark.settings(permittedRiders=permit(DISRUPTION_BUDGET, CLUSTER_ROLE, VERTICAL, MISSPELT))
def test_a_bad_rider_fails_its_rollout_alone_and_removes_nothing(ns: Namespace) -> None:
    mono = MonoVertexRollout.settled(ns, riders=[budget("kept")])
    troubles: dict[str, list[Object]] = {
        "kind HorizontalPodAutoscaler is not permitted": [autoscaler(MonoVertexRollout)],
        "kind ClusterRole belongs to no namespace": [rider(CLUSTER_ROLE, "all")],
        "no kind VerticalPodAutoscaler": [rider(VERTICAL, "size")],
        "no kind PodBudget": [rider(MISSPELT, "budget")],
        "has a template that means nothing here": [budget(selector={"x": "{{.pipeline-name}}"})],
        "riders[0].definition.metadata.name": [budget("../escape")],
        "riders[0].definition.apiVersion": [rider(Kind("policy/v1/../..", "Any", ""), "any")],
        "another rider of this kind has it": [budget(), budget()],
        "is declared twice": [budget("x-{{.monovertex-name}}"), budget("x-mono-0")],
        "spec.maxUnavailable": [budget(unavailable=-1)],
    }
    with Journal(ns, DISRUPTION_BUDGET, mono.child_kind) as journal:
        for message, riders in troubles.items():
            mono.configure(riders=riders)
            assert mono.wait_message(message)["phase"] == "Failed"
    assert not journal.steps(DISRUPTION_BUDGET)
    assert not journal.deletions(mono.child_kind)

    MonoVertexRollout.settled(ns, "neighbour", riders=[budget()])
    mono.configure(riders=[budget()])
    mono.wait_settled("mono-0")
    assert ns.names(DISRUPTION_BUDGET) == ["budget-mono-0", "budget-neighbour-0"]


@pytest.mark.usefixtures("controllers", "simulator", "operator")
@pytest.mark.settings(permittedRiders=PERMITTED)
def test_nothing_is_made_in_another_namespace(ns: Namespace, traffic: Traffic) -> None:
    other = Namespace(ns.plane)
    objects = tiny_definition("stray")
    edit(objects[ROLE], {"metadata.namespace": other.name})
    define(ns.within(SYSTEM_NAMESPACE), {"stray": objects}, "stray")
    stray = edit(budget(), {"definition.metadata.namespace": other.name})

    MonoVertexRollout.settled(ns, riders=[stray])
    ControllerRollout.settled(ns, edits={"version": "stray"})

    assert (ns.names(DISRUPTION_BUDGET), ns.names(ROLE)) == (["budget-mono-0"], [NAME])
    assert not [each for each in traffic.requests() if each.namespace == other.name]


@pytest.mark.usefixtures("controllers", "simulator", "operator")
@pytest.mark.settings(permittedRiders=PERMITTED)
def test_a_strangers_object_is_neither_taken_over_nor_pruned(plane: ControlPlane) -> None:
    def run(ns: Namespace, disguised: bool) -> None:
        metadata: Object = {"name": "budget-mono-0"}
        if disguised:
            owner = ns.create(CONFIG_MAP, {"metadata": {"name": "owner"}})
            metadata["ownerReferences"] = [reference_to(owner)]
            metadata["labels"] = {TRACKING: "mono-0"}
        theirs = ns.create(DISRUPTION_BUDGET, {"metadata": metadata, "spec": {"minAvailable": 3}})
        role = ns.create(ROLE, {"metadata": metadata | {"name": NAME}})

        mono = MonoVertexRollout.settled(ns, riders=[budget("kept")])
        mono.configure(riders=[budget()])
        controller = ControllerRollout.create(ns)
        for rollout in (mono, controller):
            assert rollout.wait_message("exists, and was not made for")["phase"] == "Failed"
        assert ns.find(DISRUPTION_BUDGET, "kept-mono-0")

        mono.configure(riders=None)
        mono.wait_settled()
        for rollout in (mono, controller):
            rollout.delete()
            rollout.wait_gone()
        assert ns.get(DISRUPTION_BUDGET, "budget-mono-0") == theirs
        assert ns.get(ROLE, NAME) == role

    in_namespaces(plane, {"plain": False, "with our label": True}, run)


@pytest.mark.usefixtures("controllers", "simulator")
@pytest.mark.settings(permittedRiders=permit(SECRET), logLevel="debug")
def test_secret_values_are_never_told(ns: Namespace, operator: Operator, cli: Cli) -> None:
    values = [f"{word}-sesame-open" for word in ("first", "second", "edited", "refused", "defined")]
    first, second, edited, refused, defined = values
    encoded = {value: base64.b64encode(value.encode()).decode() for value in values}
    name = "key-mono-0"
    told = []

    def secret(**body: object) -> list[Object]:
        return [rider(SECRET, "key", **body)]

    with Journal(ns, kinds.MONO_VERTEX_ROLLOUT, kinds.CONTROLLER) as journal:
        mono = MonoVertexRollout.settled(ns, riders=secret(stringData={"key": first}))
        mono.configure(riders=secret(data={"key": encoded[second]}), heal={"mode": "Warn"})
        mono.wait_settled()
        ns.patch(SECRET, name, {"stringData": {"key": edited}}, manager=MEDDLER)
        assert "data.key of Secret" in mono.wait_condition("Drifted")
        spec = mono.get()["spec"] | {"riders": secret(stringData={"key": first})}
        change = stream(manifest(mono.kind, mono.name, spec=spec))
        for output in ((), ("-o", "json")):
            told.append(cli.on(ns)("plan", "-f", "-", *output, stdin=change, status=1))
        mono.configure(heal=None)
        metadata = wait_value(mono, SECRET, name, "data.key", encoded[second])["metadata"]
        mono.wait_event("DriftHealed")

        # The server's refusals may quote what it was sent.
        for body in ({"data": {"key": refused}}, {"data": refused}, {"stringData": [refused]}):
            mono.configure(riders=secret(**body))
            mono.wait_phase("Failed")

        objects = tiny_definition("secret")
        objects[SECRET] = manifest(SECRET, "key", stringData={"key": defined})
        define(ns.within(SYSTEM_NAMESPACE), {"secret": objects}, "secret")
        controller = ControllerRollout.settled(ns, edits={"version": "secret"})
        ns.patch(SECRET, "key", {"stringData": {"key": edited}})
        wait_value(controller, SECRET, "key", "data.key", encoded[defined])
        controller.wait_event("DriftHealed")

    states = [*journal.states(kinds.MONO_VERTEX_ROLLOUT), *journal.states(kinds.CONTROLLER)]
    told += [str([each.get("status") for each in states]), str(controller.status()), str(metadata)]
    text = "\n".join([*told, str(ns.events()), operator.log.text(), operator.metrics()])
    assert not [each for each in (*values, *encoded.values()) if each in text]


@pytest.mark.usefixtures("controllers", "operator")
def test_a_tenants_definition_counts_only_where_allowed(ns: Namespace) -> None:
    define(ns, {version: tiny_definition("tenant") for version in (OLD_VERSION, "own")})
    own = ControllerRollout.create(ns, f"{NAME}-own", edits={"version": "own", "instanceID": "own"})
    assert own.wait_message("allowTenantControllerDefinitions")["phase"] == "Failed"
    shadowed = ControllerRollout.settled(ns)
    assert read(ns.get(DEPLOYMENT, NAME), CONTROLLER_IMAGE) == f"controller:{OLD_VERSION}"
    assert not own.installed()

    set_global_config(ns.plane, {"allowTenantControllerDefinitions": True})
    own.wait_settled()
    wait_value(shadowed, DEPLOYMENT, NAME, CONTROLLER_IMAGE, "controller:tenant")
    ControllerRollout.create(Namespace(ns.plane), edits={"version": "own"}).wait_message(
        "has no definition"
    )

    # Even then it makes only what is permitted, and nothing outside the namespace.
    define(ns, {"own": {CLUSTER_ROLE: manifest(CLUSTER_ROLE, "all")}})
    assert own.wait_message("includedResources")["phase"] == "Failed"
    everything = f"group={ROLE.group},kind=;group=,kind=;group=apps,kind="
    settings = {"allowTenantControllerDefinitions": True, "includedResources": everything}
    set_global_config(ns.plane, settings)
    own.wait_message("belongs to no namespace")
    assert len(own.installed()) == len(tiny_definition("own"))


@pytest.mark.usefixtures("controllers", "operator")
def test_an_instance_that_is_no_name_is_refused(ns: Namespace, traffic: Traffic) -> None:
    """It goes into the definition as text, where it could add fields or objects."""
    instances = ["a\n---\nkind: Role", "a', b: 'c", "{{ .InstanceID }}", "a\0b", "A", "a" * 31]
    for number, instance in enumerate(instances):
        spec = {"version": OLD_VERSION, "instanceID": instance}
        rollout = ControllerRollout.create(ns, f"{NAME}-{number}", edits=spec)
        assert rollout.wait_message("instanceID")["phase"] == "Failed"
        ns.create(kinds.CONTROLLER, {"metadata": {"name": f"bare-{number}"}, "spec": spec})
        ns.wait_phase(kinds.CONTROLLER, f"bare-{number}", "Failed")
    assert {each.resource for each in traffic.writes() if each.verb == "create"} == {"events"}


def test_missing_rights_and_kinds_are_named_and_can_be_supplied() -> None:
    """On a plane of its own, since the operator is to be refused."""
    with (
        new_plane([*rollout_crds(), *numaflow_crds()]) as plane,
        Simulator(plane) as simulator,
        Operator(plane) as operator,
    ):
        ns, traffic = Namespace(plane), Traffic(plane.audit)
        set_global_config(plane, {"permittedRiders": permit(SECRET, VERTICAL, AUTOSCALER)})
        define(ns.within(SYSTEM_NAMESPACE), {OLD_VERSION: tiny_definition(OLD_VERSION)})
        simulator.start()
        operator.start()
        forbidden = MonoVertexRollout.settled(ns, riders=[autoscaler(MonoVertexRollout)])
        forbidden.configure(riders=[rider(SECRET, "key")])
        unknown = MonoVertexRollout.create(ns, "unknown", riders=[rider(VERTICAL, "size", spec={})])
        controller, unwanted = (ControllerRollout.create(each) for each in (ns, Namespace(plane)))

        assert forbidden.wait_message("may not read secrets")["phase"] == "Failed"
        forbidden.configure(riders=[autoscaler(MonoVertexRollout)])
        forbidden.wait_settled()
        forbidden.configure(riders=[rider(SECRET, "key")])
        forbidden.wait_message("may not read secrets")
        unknown.wait_message("install its CRD")
        for each in (controller, unwanted):
            status = each.wait_message("manifests/components/controller-rollouts")
            assert status["phase"] == "Failed"
        assert not controller.installed()
        assert ns.names(AUTOSCALER) == ["scaler-mono-0"]
        unwanted.delete()
        unwanted.wait_gone()
        traffic.settle()
        assert {each.verb for each in plane.unauthorized(0, OPERATOR)} <= {"get", "list"}

        crd = schemaless_crd(VERTICAL)
        crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
        install(plane.api, [crd])
        with controller_rights(plane):
            # Without a nudge they would look again only after half a minute.
            for rollout in (forbidden, unknown, controller):
                rollout.annotate("nudge")
            controller.patch_child_metadata(annotations={"nudge": "true"})
            for rollout in (forbidden, unknown, controller):
                rollout.wait_settled()
            assert (ns.names(SECRET), ns.names(VERTICAL)) == (["key-mono-0"], ["size-unknown-0"])
