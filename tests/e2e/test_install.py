"""The manifests: the install, the overlays that the manual shows, and the examples for ArgoCD."""

import re
import shlex
import shutil
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import kind_of, numaflow_crds, rollout_crds
from tests.cluster.credentials import OPERATOR
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, load_objects
from tests.cluster.paths import MANIFESTS, PROGRAMS
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness import manual
from tests.e2e.harness.config import GLOBAL_CONFIG, set_global_config
from tests.e2e.harness.controllers import COMPONENT, INSTALLED_KINDS
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.manifests import (
    container_of,
    kustomize,
    manifest,
    may,
    only,
    refusals,
    run,
    selects,
)
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import (
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    deploy,
)
from tests.e2e.harness.traffic import Traffic

ARGOCD = MANIFESTS / "examples" / "argocd"

# A controller comes with Roles, which only an admin may make. Its NumaflowController is nobody's.
EDITABLE = {kinds.PIPELINE_ROLLOUT, kinds.ISB_ROLLOUT, kinds.MONO_VERTEX_ROLLOUT, kinds.POLICY}
WRITABLE = {"view": set(), "edit": EDITABLE, "admin": EDITABLE | {kinds.CONTROLLER_ROLLOUT}}


@pytest.fixture(scope="module")
def install() -> list[Object]:
    return kustomize(MANIFESTS)


@pytest.fixture(scope="class")
def installed() -> Iterator[ControlPlane]:
    """A cluster that had nothing of Trimtab's before the install."""
    with ControlPlane() as plane:
        plane.kubectl("apply", "--warnings-as-errors", "-k", MANIFESTS)
        yield plane


def admit_pod(plane: ControlPlane, namespace: str, spec: Object) -> str:
    account = {"serviceAccountName": "default"}
    plane.api.within(namespace).wait_for(kinds.SERVICE_ACCOUNT, "default")
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec | account}
    return plane.kubectl(
        "create", "-n", namespace, "--dry-run=server", "-f", "-", stdin=yaml.safe_dump(pod)
    )


def unconfined(install: list[Object]) -> Object:
    """A pod's spec that, like Numaplane's, falls short of the level "restricted"."""
    spec: Object = deepcopy(only(install, "Deployment")["spec"]["template"]["spec"])
    del spec["securityContext"]
    return spec


class TestOnACluster:
    def test_the_crds_and_the_rights_can_go_ahead_of_an_image(
        self, installed: ControlPlane
    ) -> None:
        """As CHANGELOG.md tells users to upgrade, so these directories may hold only objects."""
        directories = "-f", MANIFESTS / "crds", "-f", MANIFESTS / "install"
        assert "clusterrole" in installed.kubectl("apply", "--dry-run=server", *directories)

    def test_a_second_apply_finds_nothing_to_change(self, installed: ControlPlane) -> None:
        assert installed.kubectl("diff", "-k", MANIFESTS) == ""
        system = installed.api.within(SYSTEM_NAMESPACE)
        assert system.get(kinds.DEPLOYMENT, "trimtab")["spec"]["replicas"] == 2
        assert installed.api.names(kinds.CRD) == sorted(
            load_objects(path)[0]["metadata"]["name"] for path in (MANIFESTS / "crds").iterdir()
        )

    def test_the_pod_is_restricted(self, installed: ControlPlane, install: list[Object]) -> None:
        name = Namespace(installed).name
        installed.kubectl("label", "ns", name, "pod-security.kubernetes.io/enforce=restricted")

        def refuses_the_unconfined() -> bool:
            try:
                admit_pod(installed, name, unconfined(install))
            except ClusterError as error:
                return "violates PodSecurity" in str(error)
            return False

        wait_until(refuses_the_unconfined, "the level to be enforced")
        spec = only(install, "Deployment")["spec"]["template"]["spec"]
        assert "created" in admit_pod(installed, name, spec)

    def test_numaplane_keeps_its_settings_and_can_start_again(
        self, installed: ControlPlane, install: list[Object]
    ) -> None:
        data = {"config.yaml": "defaultUpgradeStrategy: progressive\n"}
        metadata = {"name": GLOBAL_CONFIG, "namespace": SYSTEM_NAMESPACE}
        config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        installed.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(config))

        installed.kubectl("apply", "-k", MANIFESTS)

        system = installed.api.within(SYSTEM_NAMESPACE)
        assert system.get(kinds.CONFIG_MAP, GLOBAL_CONFIG)["data"] == data
        assert "created" in admit_pod(installed, SYSTEM_NAMESPACE, unconfined(install))

    @pytest.mark.parametrize("role", WRITABLE)
    def test_the_standard_roles_cover_rollouts(self, installed: ControlPlane, role: str) -> None:
        ns = Namespace(installed)
        ns.kubectl("create", "rolebinding", "kim", f"--clusterrole={role}", "--user=kim")
        ours = {kind_of(crd) for crd in rollout_crds()}

        def allowed(verb: str, subresource: str = "") -> set[Kind]:
            return {kind for kind in ours if may(ns, "kim", verb, kind, subresource)}

        wait_until(
            lambda: (allowed("list"), allowed("patch")) == (ours, WRITABLE[role]),
            f"the role {role} to be aggregated",
        )
        assert allowed("watch") == ours
        assert allowed("create") == allowed("delete") == WRITABLE[role]
        assert not allowed("patch", "status")

    def test_only_the_component_grants_what_controllers_need(
        self, installed: ControlPlane, install: list[Object], tmp_path: Path
    ) -> None:
        def makeable() -> set[Kind]:
            candidates = (*INSTALLED_KINDS, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING)
            return {kind for kind in candidates if may(installed.api, OPERATOR, "create", kind)}

        assert makeable() == {kinds.SERVICE}, "for HTTP sources"
        shutil.copytree(MANIFESTS, tmp_path / "trimtab")
        component = f"trimtab/{COMPONENT.relative_to(MANIFESTS)}"
        overlay = {"resources": ["trimtab"], "components": [component]}
        (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        added = [obj for obj in kustomize(tmp_path) if obj not in install]
        assert sorted(obj["kind"] for obj in added) == ["ClusterRole", "ClusterRoleBinding"]
        assert not {word for word in words_in_rules(added) if "*" in word}

        installed.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(added))
        wait_until(lambda: makeable() == set(INSTALLED_KINDS), "the component to take effect")
        installed.kubectl("delete", "-f", "-", stdin=yaml.safe_dump_all(added))

    def test_the_manuals_overlays_apply(self, installed: ControlPlane, tmp_path: Path) -> None:
        shutil.copytree(MANIFESTS, tmp_path / "trimtab" / "manifests")
        built = {}
        for path in manual.write_files("install.md", tmp_path):
            installed.kubectl("apply", "--dry-run=server", "-k", path.parent)
            built[path.parent.name] = kustomize(path.parent)

        own, east = built["mine"], built["east"]
        assert container_of(own)["image"].startswith("registry.example.com/")
        assert only(own, "ConfigMap")["metadata"]["name"] == GLOBAL_CONFIG
        assert only(own, "ConfigMap")["metadata"]["namespace"] == SYSTEM_NAMESPACE
        assert "--lease-name=trimtab-east" in container_of(east)["args"]
        for one, other in ((own, east), (east, own)):
            assert_selects_its_pods(one, only(one, "Deployment")["spec"]["template"])
            pod = only(other, "Deployment")["spec"]["template"]
            assert not any(selects(selector, pod) for selector in selectors(one))


@pytest.mark.private_plane
@pytest.mark.usefixtures("simulator")
def test_uninstalling_leaves_pipelines_running(
    plane: ControlPlane, operator: Operator, traffic: Traffic
) -> None:
    def wait_guarded(count: int) -> None:
        trial = ("delete", "-k", MANIFESTS, "--dry-run=server", "--ignore-not-found")
        wait_until(lambda: refusals(plane, *trial) == count, f"{count} objects to be guarded")

    guarded = len(rollout_crds()) + 1
    plane.kubectl("apply", "-k", MANIFESTS)
    set_global_config(plane, {"logLevel": "info"})
    ns = Namespace(plane)
    pipeline = deploy(ns)
    wait_guarded(guarded)
    traffic.settle()
    operator.stop()

    with Journal(ns, kinds.PIPELINE, kinds.ISB) as journal:
        for _ in range(2):
            assert refusals(plane, "delete", "-k", MANIFESTS) == guarded
        system = plane.api.within(SYSTEM_NAMESPACE)
        assert not system.names(kinds.DEPLOYMENT)
        assert GLOBAL_CONFIG in system.names(kinds.CONFIG_MAP)

        plane.kubectl("apply", "-k", MANIFESTS)
        plane.wait_operator_authorized()
        operator.start()
        traffic.settle()
        pipeline.wait_settled("hello-0")
    assert not journal.updates() + journal.pauses() + journal.deletions() + journal.steps(kinds.ISB)
    wait_guarded(guarded)

    [script] = re.findall(
        r"### Removing everything.*?```sh\n(.*?)```", manual.page("install.md"), re.S
    )
    *first, last = (shlex.split(line)[1:] for line in script.splitlines())
    for command in first:
        plane.kubectl(*command)
    operator.stop()
    wait_guarded(0)
    plane.kubectl(*last, "--wait=false")
    for crd in rollout_crds():
        plane.api.wait_gone(kinds.CRD, crd["metadata"]["name"])
    assert "deletionTimestamp" in plane.api.get(kinds.NAMESPACE, SYSTEM_NAMESPACE)["metadata"]
    assert not ns.get(kinds.PIPELINE, "hello-0")["metadata"].keys() & {
        "deletionTimestamp",
        "ownerReferences",
    }


def test_what_is_guarded_is_not_pruned_in_any_namespace(tmp_path: Path) -> None:
    shutil.copytree(MANIFESTS, tmp_path / "trimtab")
    (tmp_path / "kustomization.yaml").write_text("{resources: [trimtab], namespace: mine}")
    built = kustomize(tmp_path)
    rules = only(built, "ValidatingAdmissionPolicy")["spec"]["matchConstraints"]["resourceRules"]

    guarded = {name for rule in rules for name in rule["resourceNames"]}
    assert guarded == {"mine", *(crd["metadata"]["name"] for crd in rollout_crds())}
    kept = {
        obj["metadata"]["name"]
        for obj in built
        if "kustomize.toolkit.fluxcd.io/prune" in obj["metadata"].get("annotations", {})
    }
    assert kept == guarded | {"trimtab-guard"}


def selectors(objects: list[Object]) -> list[Object]:
    return [
        only(objects, "Service")["spec"]["selector"],
        only(objects, "Deployment")["spec"]["selector"]["matchLabels"],
        only(objects, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
    ]


def assert_selects_its_pods(objects: list[Object], pod: Object) -> None:
    assert all(selects(selector, pod) for selector in selectors(objects))


def words_in_rules(objects: list[Object]) -> set[str]:
    rules = (rule for obj in objects for rule in obj.get("rules", []))
    return {word for rule in rules for values in rule.values() for word in values}


def test_no_role_has_a_wildcard_or_a_secret(install: list[Object]) -> None:
    words = words_in_rules(install)
    assert "pipelines" in words
    assert not {word for word in words if "*" in word}
    assert not words & {"secrets", "pods", "roles", "bind", "escalate", "impersonate"}


def test_the_deployment_fits_the_program(install: list[Object]) -> None:
    container = container_of(install)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    usage = run(PROGRAMS / "trimtab", "run", "--help")

    assert (
        container["image"] == "localhost/trimtab:" + run(PROGRAMS / "trimtab", "version").split()[1]
    )
    assert_selects_its_pods(install, only(install, "Deployment")["spec"]["template"])
    [served] = only(install, "Service")["spec"]["ports"]
    assert f"/metrics (:{ports[served['targetPort']]})" in usage
    live, ready = (container[probe]["httpGet"] for probe in ("livenessProbe", "readinessProbe"))
    assert live["port"] == ready["port"]
    assert f"{live['path']} and {ready['path']} (:{ports[live['port']]})" in usage


@pytest.mark.usefixtures("simulator", "operator")
def test_the_argocd_example_works(ns: Namespace) -> None:
    [application] = load_objects(ARGOCD / "application.yaml")
    source = ARGOCD.parent / application["spec"]["source"]["path"]
    waves = {
        obj["kind"]: int(obj["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"])
        for obj in kustomize(source)
    }
    assert waves["ISBServiceRollout"] < waves["PipelineRollout"]

    ns.kubectl("apply", "-k", source)

    IsbRollout(ns).wait_settled()
    PipelineRollout(ns).wait_settled()
    assert PipelineRollout(ns).child_value("vertices[cat].udf.container.image").endswith(":stable")


def with_images(schema: Object, image: str) -> object:
    """The least value of this schema that has every container there can be, or None."""
    if "items" in schema:
        item = with_images(schema["items"], image)
        return [item] if item else None
    properties = schema.get("properties", {})
    if {"image", "command"} <= properties.keys():
        return {"image": image}
    members = {name: with_images(member, image) for name, member in properties.items()}
    return {name: member for name, member in members.items() if member} or None


@pytest.mark.parametrize("rollout_type", [PipelineRollout, MonoVertexRollout])
def test_kustomize_reaches_every_image_that_numaflow_knows(
    tmp_path: Path, rollout_type: type[Rollout]
) -> None:
    [crd] = (it for it in numaflow_crds("full") if kind_of(it) == rollout_type.child_kind)
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    key = rollout_type.key
    rollout = manifest(rollout_type.kind, "all", spec={key: with_images(schema, "code")})
    overlay = {
        "resources": ["rollout.yaml"],
        "components": ["component"],
        "images": [{"name": "code", "newTag": "v2"}],
    }
    shutil.copytree(MANIFESTS / "examples" / "kustomize", tmp_path / "component")
    (tmp_path / "rollout.yaml").write_text(yaml.safe_dump(rollout))
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))

    [built] = kustomize(tmp_path)

    assert "code:v2" in str(built)
    assert built["spec"][key] == with_images(schema, "code:v2")
