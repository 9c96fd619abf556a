"""Trimtab's own chart, with the real Helm."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import numaflow_crds, rollout_crds
from tests.cluster.objects import Object, dig, load_objects
from tests.cluster.paths import MANIFESTS
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness import manual
from tests.e2e.harness.cli import Cli, stream
from tests.e2e.harness.config import GLOBAL_CONFIG, set_global_config
from tests.e2e.harness.controllers import COMPONENT
from tests.e2e.harness.helm import CHART, Helm
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.manifests import container_of, kustomize, only, refusals
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import deploy
from tests.e2e.harness.traffic import Traffic

PIPELINE_CRD = f"{kinds.PIPELINE_ROLLOUT.plural}.{kinds.PIPELINE_ROLLOUT.group}"
MONITORING = {"serviceMonitor": True, "alerts": True, "dashboard": True}

# What the pod's spec takes as it is.
PLACEMENT: Object = {
    "imagePullSecrets": [{"name": "login"}],
    "priorityClassName": "high",
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    "topologySpreadConstraints": [
        {"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}
    ],
}
TUNED: Object = PLACEMENT | {
    "image": {
        "repository": "registry.example.com:5000/trimtab",
        "tag": "1.10",
        "digest": "sha256:" + "0" * 64,
        "pullPolicy": "Always",
    },
    "replicas": 0,
    "resources": {"requests": {"cpu": 1}, "limits": None},
    "watchNamespaces": ["orders", "2024"],
    "flags": {
        "daemonAccess": "proxy",
        "leaseName": "mine",
        "leaseDuration": "30s",
        "watchSilence": "1m",
    },
    "env": [{"name": "NO_PROXY", "value": "*"}],
    "extraRules": [{"apiGroups": [""], "resources": ["services/proxy"], "verbs": ["get"]}],
    "nodeSelector": {"pool": "system"},
    "podLabels": {"team": "data"},
    "podAnnotations": {"note": "{{ stays }}"},
}


@pytest.fixture
def helm(tmp_path: Path) -> Helm:
    return Helm(tmp_path)


def by_name(objects: list[Object]) -> dict[tuple[str, str], Object]:
    named = {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}
    assert len(named) == len(objects)
    return named


def overlay(directory: Path, **fields: object) -> dict[tuple[str, str], Object]:
    """What an overlay of the manifests makes, without the namespace, which is no release's."""
    (directory / "manifests").symlink_to(MANIFESTS)
    (directory / "kustomization.yaml").write_text(yaml.safe_dump(fields))
    built = [obj for obj in kustomize(directory) if obj["kind"] != "Namespace"]
    for obj in built:
        # kustomize does not know that these have no namespace. The API server ignores it.
        if obj["kind"].startswith("ValidatingAdmissionPolicy"):
            obj["metadata"].pop("namespace", None)
    return by_name(built)


class TestItIsTheKustomizeInstall:
    def test_by_default(self, helm: Helm, tmp_path: Path) -> None:
        helm("lint", "--strict", CHART)
        assert by_name(helm.render()) == overlay(tmp_path, resources=["manifests"])

    def test_with_every_part_in_another_namespace_and_from_an_archive(self, tmp_path: Path) -> None:
        helm = Helm(tmp_path, namespace="mine")
        helm("package", CHART)
        [archive] = tmp_path.glob("trimtab-*.tgz")
        rendered = helm.render(archive, monitoring=MONITORING, controllerRollouts=True)

        assert by_name(rendered) == overlay(
            tmp_path,
            namespace="mine",
            resources=["manifests", "manifests/monitoring"],
            components=[str(COMPONENT.relative_to(MANIFESTS.parent))],
        )

    def test_as_a_further_instance(self, helm: Helm, tmp_path: Path) -> None:
        shutil.copytree(MANIFESTS / "operator", tmp_path / "trimtab" / "manifests" / "operator")
        manual.write_files("install.md", tmp_path)
        rendered = helm.render(
            instance="east",
            watchNamespaces=["orders", "billing"],
            image={"repository": "registry.example.com/trimtab"},
        )
        assert by_name(rendered) == by_name(kustomize(tmp_path / "east"))


def test_each_value_reaches_its_place(helm: Helm, cli: Cli) -> None:
    labels = {"release": "prometheus"}
    rendered = helm.render(**TUNED, monitoring=MONITORING | {"labels": labels})
    deployment, container = only(rendered, "Deployment")["spec"], container_of(rendered)
    pod = deployment["template"]

    assert deployment["replicas"] == 0
    assert PLACEMENT.items() <= pod["spec"].items()
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "system"}
    assert pod["metadata"] == {
        "labels": deployment["selector"]["matchLabels"] | TUNED["podLabels"],
        "annotations": TUNED["podAnnotations"],
    }
    assert container["image"] == "{repository}:{tag}@{digest}".format(**TUNED["image"])
    assert container["imagePullPolicy"] == "Always"
    assert container["resources"] == {"requests": {"cpu": 1, "memory": "64Mi"}}
    assert [each["name"] for each in container["env"]] == ["POD_NAMESPACE", "NO_PROXY"]
    assert container["args"][3:] == [
        *("--daemon-access=proxy", "--lease-duration=30s", "--lease-name=mine"),
        *("--watch-silence=1m", "--watch-namespace=orders", "--watch-namespace=2024"),
    ]
    usage = cli("run", "--help")
    assert all(f"  {flag.partition('=')[0]}" in usage for flag in container["args"][1:])
    [rule] = TUNED["extraRules"]
    assert [name for name, obj in by_name(rendered).items() if rule in obj.get("rules", [])] == [
        ("ClusterRole", "trimtab")
    ]
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert labels.items() < only(rendered, kind)["metadata"]["labels"].items()


def keys_of(schema: Object, prefix: str = "") -> Iterator[str]:
    for key, member in schema["properties"].items():
        yield from keys_of(member, f"{key}.") if "properties" in member else [prefix + key]


def test_it_takes_every_global_setting(helm: Helm, cli: Cli) -> None:
    [example] = load_objects(MANIFESTS / "examples" / "config-global.yaml")
    settings = yaml.safe_load(example["data"]["config.yaml"])
    config = only(helm.render(settings=settings), "ConfigMap")

    assert yaml.safe_load(config["data"]["config.yaml"]) == settings
    assert cli.json("validate", "--strict", "-f", "-", stdin=stream(config))["configMaps"] == 1
    schema = json.loads((CHART / "values.schema.json").read_text())["definitions"]["settings"]
    [table] = re.findall(r"## Global settings(.*?)\n## ", manual.page("configuration.md"), re.S)
    documented = re.findall(r"`(.*?)`", "".join(re.findall(r"^\|(.*?)\|", table, re.M)))
    assert sorted(keys_of(schema)) == sorted(documented)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("replica=3", "'replica' not allowed"),
        ("image.repository=trimtab:v2", "/image/repository"),
        ("resources.limits.memory=1GB", "/resources/limits/memory"),
        ("flags.leaseDuration=1.5s", "/flags/leaseDuration"),
        ("settings.deadlines.drian=5m", "'drian' not allowed"),
        ("settings.permittedRiders=PodDisruptionBudget", "/settings/permittedRiders"),
        (r"podLabels.app\.kubernetes\.io/instance=x", "podLabels cannot set"),
        ("instance=east", "instance needs watchNamespaces"),
        ("instance=east,watchNamespaces={a},monitoring.alerts=true", "alerts holds for all"),
    ],
)
def test_a_bad_value_is_refused(helm: Helm, values: str, complaint: str) -> None:
    assert complaint in helm.fails("template", CHART, "--set", values)


def test_a_copy_without_its_links_says_so(helm: Helm, tmp_path: Path) -> None:
    shutil.copytree(CHART, tmp_path / "chart", ignore=shutil.ignore_patterns("base"))
    assert "lost its symbolic links" in helm.fails("template", "chart")


class User:
    """Follows docs/helm.md, in a copy of the manifests whose CRD is an older one."""

    def __init__(self, plane: ControlPlane, home: Path) -> None:
        self.plane = plane
        self.helm = Helm(home, plane)
        self.system = plane.api.within(SYSTEM_NAMESPACE)
        self.manifests = shutil.copytree(MANIFESTS, home / "manifests", symlinks=True)
        manual.write_files("helm.md", home)
        path = self.manifests / "crds" / "pipelinerollouts.yaml"
        [crd] = load_objects(path)
        del crd["spec"]["versions"][0]["additionalPrinterColumns"]
        path.write_text(yaml.safe_dump(crd))

    def pull(self) -> None:
        shutil.copytree(MANIFESTS / "crds", self.manifests / "crds", dirs_exist_ok=True)

    def run(self, command: str, *more: str) -> None:
        [line] = re.findall(rf"^helm ({command} trimtab .*)", manual.page("helm.md"), re.M)
        self.helm(*shlex.split(line), *more)

    def has_the_new_crd(self) -> bool:
        [version] = self.plane.api.get(kinds.CRD, PIPELINE_CRD)["spec"]["versions"]
        return "additionalPrinterColumns" in version


@pytest.fixture
def user(tmp_path: Path) -> Iterator[User]:
    """On a cluster that has Numaflow, and nothing of Trimtab's."""
    with ControlPlane(numaflow_crds()) as plane:
        yield User(plane, tmp_path)


def test_it_installs_upgrades_and_uninstalls_around_a_running_pipeline(user: User) -> None:
    plane, traffic = user.plane, Traffic(user.plane.audit)
    user.run("upgrade --install")
    assert not user.has_the_new_crd()
    plane.wait_operator_authorized()
    ns = Namespace(plane)

    with Simulator(plane) as simulator, Operator(plane) as operator:
        simulator.start()
        operator.start()
        pipeline = deploy(ns)
        traffic.settle()
        with Journal(ns, kinds.PIPELINE, kinds.ISB) as journal:
            user.pull()
            (user.helm.home / "tuned.yaml").write_text(yaml.safe_dump(TUNED))
            user.run("upgrade --install", "-f", "tuned.yaml")
            assert user.has_the_new_crd()
            assert user.system.get(kinds.DEPLOYMENT, "trimtab")["spec"]["replicas"] == 0

            operator.stop()
            user.run("uninstall")
            assert not user.system.names(kinds.DEPLOYMENT) + user.system.names(kinds.CONFIG_MAP)
            assert not plane.api.find(kinds.CLUSTER_ROLE, "trimtab")
            trial = ("delete", "-k", MANIFESTS, "--dry-run=server", "--ignore-not-found")
            guarded = len(rollout_crds()) + 1
            wait_until(lambda: refusals(plane, *trial) == guarded, "the guard to hold")

            user.run("upgrade --install")
            plane.wait_operator_authorized()
            operator.start()
            traffic.settle()
            pipeline.wait_settled("hello-0")
    assert not journal.updates() + journal.pauses() + journal.deletions() + journal.steps(kinds.ISB)


def test_it_takes_over_a_kustomize_install(user: User) -> None:
    user.plane.kubectl("apply", "-k", user.manifests)
    set_global_config(user.plane, {"logLevel": "warn"})
    config = user.system.get(kinds.CONFIG_MAP, GLOBAL_CONFIG)
    before = user.system.get(kinds.DEPLOYMENT, "trimtab")
    (user.helm.home / "values.yaml").write_text("")
    user.pull()

    user.run("install")
    assert user.has_the_new_crd()
    assert user.system.get(kinds.DEPLOYMENT, "trimtab")["spec"] == before["spec"]

    user.run("upgrade --install", "--set", "image.tag=next,resources.limits=null")
    after = user.system.get(kinds.DEPLOYMENT, "trimtab")
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert container_of([after])["image"] == "localhost/trimtab:next"
    assert not dig(container_of([after]), "resources", "limits")
    assert user.system.get(kinds.CONFIG_MAP, GLOBAL_CONFIG) == config
