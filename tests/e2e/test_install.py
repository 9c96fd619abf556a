"""The manifests: the install, the overlays that the manual shows, and the examples for ArgoCD."""

import re
import shutil
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import numaflow_crds
from tests.cluster.errors import ClusterError
from tests.cluster.objects import Object, load_objects
from tests.cluster.paths import MANIFESTS, PROGRAMS, REPOSITORY
from tests.cluster.wait import wait_until
from tests.e2e.harness.config import GLOBAL_CONFIG
from tests.e2e.harness.manifests import container_of, kustomize, only, run, selects
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout

ARGOCD = MANIFESTS / "examples" / "argocd"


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

    @pytest.mark.parametrize(("role", "writes"), [("view", False), ("edit", True), ("admin", True)])
    def test_the_standard_roles_cover_rollouts(
        self, installed: ControlPlane, role: str, writes: bool
    ) -> None:
        ns = Namespace(installed)
        ns.kubectl("create", "rolebinding", "kim", f"--clusterrole={role}", "--user=kim")

        def may(verb: str, resource: str, subresource: str = "") -> bool:
            attributes = {
                "namespace": ns.name,
                "verb": verb,
                "group": kinds.PIPELINE_ROLLOUT.group,
                "resource": resource,
                "subresource": subresource,
            }
            review = {"spec": {"user": "kim", "resourceAttributes": attributes}}
            return bool(installed.api.create(kinds.ACCESS_REVIEW, review)["status"]["allowed"])

        wait_until(
            lambda: may("list", "pipelinerollouts") and may("patch", "pipelinerollouts") == writes,
            f"the role {role} to be aggregated",
        )
        for resource in ("pipelinerollouts", "isbservicerollouts"):
            assert may("watch", resource)
            assert [may(verb, resource) for verb in ("create", "patch", "delete")] == [writes] * 3
            assert not may("patch", resource, "status")

    def test_the_manuals_overlays_apply(self, installed: ControlPlane, tmp_path: Path) -> None:
        shutil.copytree(MANIFESTS, tmp_path / "trimtab" / "manifests")
        manual = (REPOSITORY / "docs" / "install.md").read_text()
        built = {}
        for name, text in re.findall(
            r"```yaml\n# (\w+)/kustomization.yaml\n(.*?)```", manual, re.S
        ):
            (tmp_path / name).mkdir()
            (tmp_path / name / "kustomization.yaml").write_text(text)
            installed.kubectl("apply", "--dry-run=server", "-k", tmp_path / name)
            built[name] = kustomize(tmp_path / name)

        own, east = built["mine"], built["east"]
        assert container_of(own)["image"].startswith("registry.example.com/")
        assert only(own, "ConfigMap")["metadata"]["name"] == GLOBAL_CONFIG
        assert only(own, "ConfigMap")["metadata"]["namespace"] == SYSTEM_NAMESPACE
        assert "--lease-name=trimtab-east" in container_of(east)["args"]
        for one, other in ((own, east), (east, own)):
            assert_selects_its_pods(one, only(one, "Deployment")["spec"]["template"])
            pod = only(other, "Deployment")["spec"]["template"]
            assert not any(selects(selector, pod) for selector in selectors(one))


def selectors(objects: list[Object]) -> list[Object]:
    return [
        only(objects, "Service")["spec"]["selector"],
        only(objects, "Deployment")["spec"]["selector"]["matchLabels"],
        only(objects, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
    ]


def assert_selects_its_pods(objects: list[Object], pod: Object) -> None:
    assert all(selects(selector, pod) for selector in selectors(objects))


def test_no_role_has_a_wildcard_or_a_secret(install: list[Object]) -> None:
    words = {
        word
        for obj in install
        for rule in obj.get("rules", [])
        for values in rule.values()
        for word in values
    }
    assert "pipelines" in words
    assert not {word for word in words if "*" in word}
    assert not words & {"secrets", "pods", "bind", "escalate", "impersonate"}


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


def test_kustomize_reaches_every_image_that_numaflow_knows(tmp_path: Path) -> None:
    [crd] = (it for it in numaflow_crds("full") if it["spec"]["names"]["kind"] == "Pipeline")
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    rollout = {
        "apiVersion": kinds.NUMAPLANE,
        "kind": "PipelineRollout",
        "metadata": {"name": "all"},
        "spec": {"pipeline": with_images(schema, "code")},
    }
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
    assert built["spec"]["pipeline"] == with_images(schema, "code:v2")
