"""The component that lets kustomize reach into rollouts."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from tests.cluster.objects import Object, dig
from tests.cluster.paths import MANIFESTS, REPOSITORY
from tests.e2e.harness import manual
from tests.e2e.harness.cli import Cli, manifest, planned, stream
from tests.e2e.harness.manifests import kustomize, only, run
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import ISB_NAME, read

COMPONENT = MANIFESTS / "examples" / "kustomize"
SCHEMAS = MANIFESTS / "schemas"

# Every string of a rollout is this, and so is the name of an object of each kind below.
NAME = "thing"

# What a field must become, by a pattern of its path. A key selector's name ends in "name+key".
FOLLOWS = {
    "configmap": r"configMap(KeyRef|Ref)?/name(\+key)?",
    "secret": r"name\+key|secretName|(secret|\w*[sS]ecretRef|imagePullSecrets)/name",
    "serviceaccount": "serviceAccountName",
    "persistentvolumeclaim": "claimName|dataSource(Ref)?/name",
    "persistentvolume": "volumeClaimTemplate/spec/volumeName",
    "storageclass": "storageClassName",
    "volumeattributesclass": "volumeAttributesClassName",
    "priorityclass": "priorityClassName",
    "runtimeclass": "runtimeClassName",
    "resourceclaim": "resourceClaimName",
    "resourceclaimtemplate": "resourceClaimTemplateName",
    "isbservicerollout": ISB_NAME,
    "analysistemplate": "templateName",
    "image": "(container|containers|initContainers|sidecars)/image|image/reference",
}
KINDS = (
    "ConfigMap Secret ServiceAccount PersistentVolumeClaim PersistentVolume StorageClass "
    "VolumeAttributesClass PriorityClass RuntimeClass ResourceClaim ResourceClaimTemplate "
    "ISBServiceRollout AnalysisTemplate"
)

# A new field that sounds like a reference has to be entered above or, if it is none, here.
SOUNDS_LIKE_ONE = r"(?i:\w*(name|image|secret|configmap|claim|account|ref|reference)s?)"
IS_NONE = (
    "(vertices|sideInputs|containers|initContainers|sidecars|env|ports|claims|resourceClaims)/name",
    "(volumes|volumeMounts|volumeDevices|httpHeaders|options|sysctls|args)/name",
    "(metadata|ownerReferences|clusterTrustBundle)/name|generateName|signerName",
    "(container|resource|runAsUser|gmsaCredentialSpec)Name",
    r"(consumer|subscription|producer|queue|session|service|master)Name|\w*[aA]ttributeNames",
    "(disk|share|dataset|pd|initiator|storagePolicy)Name|(scaleIO|storageos)/volumeName|rbd/image",
)


def ends(path: str, pattern: str) -> bool:
    return re.search(f"/(?:{pattern})$", path) is not None


def fullest(node: Object, types: Object) -> object:
    """A value of this schema with every string field that there can be, or None."""
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        return NAME if name == "string" else fullest(types[name], types)
    if "items" in node:
        return [item] if (item := fullest(node["items"], types)) else None
    members = {key: fullest(each, types) for key, each in node.get("properties", {}).items()}
    return {key: member for key, member in members.items() if member} or None


def strings(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, member in value.items():
            selects = key == "name" and "key" in value
            yield from strings(member, f"{path}/{key}" + "+key" * selects)
    elif isinstance(value, list):
        yield from strings(value[0], path)
    else:
        yield path, value


def fullest_rollouts() -> list[Object]:
    rollouts: list[Object] = []
    for path in SCHEMAS.glob("*.json"):
        schema = json.loads(path.read_text())
        spec = fullest(schema["properties"]["spec"], schema["definitions"])
        head = {key: schema["properties"][key]["const"] for key in ("apiVersion", "kind")}
        rollouts.append(head | {"metadata": {"name": "all"}, "spec": spec})

    pipeline = only(rollouts, "PipelineRollout")["spec"]
    [vertex] = pipeline["pipeline"]["spec"]["vertices"]
    shared = ("initContainers", "volumes", "imagePullSecrets", "serviceAccountName")
    pod = {key: vertex[key] for key in shared} | {"containers": vertex["sidecars"]}
    job = {"template": {"spec": pod}}
    pipeline["riders"] = [{"definition": {"spec": job | {"jobTemplate": {"spec": job}}}}]
    return rollouts


def build(directory: Path, objects: list[Object], **fields: object) -> list[Object]:
    shutil.copytree(COMPONENT, directory / "trimtab")
    (directory / "objects.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    overlay = {"resources": ["objects.yaml"], "components": ["trimtab"]} | fields
    (directory / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    return kustomize(directory)


def test_the_fields_are_current() -> None:
    fields = run(sys.executable, REPOSITORY / "packaging" / "kustomize_fields.py", SCHEMAS)
    assert (COMPONENT / "rollout-fields.yaml").read_text() == fields, "run `make schemas`"


def test_every_reference_follows_its_object_and_nothing_else_changes(tmp_path: Path) -> None:
    things: list[Object] = [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": NAME}} for kind in KINDS.split()
    ]
    renamings = [
        {
            "target": {"kind": kind, "name": NAME},
            "patch": json.dumps([{"op": "add", "path": "/metadata/name", "value": kind.lower()}]),
        }
        for kind in KINDS.split()
    ]
    images = [{"name": NAME, "newName": "image"}]

    built = build(tmp_path, things + fullest_rollouts(), patches=renamings, images=images)

    found = dict(pair for obj in built if obj.get("spec") for pair in strings(obj["spec"]))
    expected = {
        path: next((name for name, pattern in FOLLOWS.items() if ends(path, pattern)), NAME)
        for path in found
    }
    assert found == expected
    assert set(found.values()) == {NAME, *FOLLOWS}
    suspects = [path for path in found if found[path] == NAME and ends(path, SOUNDS_LIKE_ONE)]
    assert not [path for path in suspects if not ends(path, "|".join(IS_NONE))]


@pytest.mark.parametrize(("named", "becomes"), [("default", "eu-default"), ("shared", "shared")])
def test_a_prefix_reaches_an_isb_of_the_same_build(
    tmp_path: Path, named: str, becomes: str
) -> None:
    rollouts = [manifest(IsbRollout), manifest(PipelineRollout, edits={ISB_NAME: named})]
    built = build(tmp_path, rollouts, namePrefix="eu-")
    assert dig(only(built, "PipelineRollout"), "spec", "pipeline", "spec", ISB_NAME) == becomes


def test_the_manuals_example_follows_a_new_value_under_another_overlay(
    tmp_path: Path, cli: Cli
) -> None:
    shutil.copytree(COMPONENT, tmp_path / "trimtab")
    manual.write_files("kustomize.md", tmp_path)
    (tmp_path / "us").mkdir()
    generator = {"name": "enrich", "behavior": "merge", "literals": ["REGION=us"]}
    overlay = {"resources": ["../production"], "configMapGenerator": [generator]}
    (tmp_path / "us" / "kustomization.yaml").write_text(yaml.safe_dump(overlay))

    old, new = kustomize(tmp_path / "production"), kustomize(tmp_path / "us")

    for built in (old, new):
        assert read(only(built, "MonoVertexRollout"), "spec.monoVertex.spec.udf.container") == {
            "image": "registry.example.com/enrich:v2",
            "envFrom": [{"configMapRef": {"name": only(built, "ConfigMap")["metadata"]["name"]}}],
        }
    assert cli.json("validate", "--strict", "-f", "-", stdin=stream(*new))["checked"] == 1
    assert planned(cli, old, new)["class"] == "risky"
