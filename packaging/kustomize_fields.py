#!/usr/bin/env python3
"""Usage: kustomize_fields.py SCHEMAS

Prints a configuration for kustomize with every field in which a rollout names an image or another
object. kustomize knows no wildcard, so it needs each path in full. They are found in the JSON
Schemas in the directory SCHEMAS.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

GROUP = "numaplane.numaproj.io"
IMAGE = "image"

# What a field names, by the end of its path. The first that fits counts. A step with a capital
# stands for any field of that type.
TARGETS: dict[str, tuple[str, ...]] = {
    "configMap/name": ("ConfigMap",),
    "configMapKeyRef/name": ("ConfigMap",),
    "configMapRef/name": ("ConfigMap",),
    "KeyRef/name": ("Secret",),
    "NameRef/name": ("Secret",),
    "secret/name": ("Secret",),
    "secretKeyRef/name": ("Secret",),
    "secretRef/name": ("Secret",),
    "secretName": ("Secret",),
    "serviceAccountName": ("ServiceAccount",),
    "claimName": ("PersistentVolumeClaim",),
    "dataSource/name": ("PersistentVolumeClaim", "VolumeSnapshot"),
    "dataSourceRef/name": ("PersistentVolumeClaim", "VolumeSnapshot"),
    "ClaimSpec/volumeName": ("PersistentVolume",),
    "storageClassName": ("StorageClass",),
    "volumeAttributesClassName": ("VolumeAttributesClass",),
    "priorityClassName": ("PriorityClass",),
    "runtimeClassName": ("RuntimeClass",),
    "resourceClaimName": ("ResourceClaim",),
    "resourceClaimTemplateName": ("ResourceClaimTemplate",),
    "interStepBufferServiceName": ("ISBServiceRollout", "InterStepBufferService"),
    "templateName": ("AnalysisTemplate", "ClusterAnalysisTemplate"),
    "Container/image": (IMAGE,),
    "UserContainer/image": (IMAGE,),
    "ImageVolume/reference": (IMAGE,),
}

# A rider may be of any kind. These are where Deployments, Jobs and their like, and CronJobs, have
# their pod. A pod has a Vertex's fields of these names, and containers like its sidecars.
RIDER_PODS = ("spec/template/spec", "spec/jobTemplate/spec/template/spec")
POD_FIELDS = {
    "containers": "sidecars",
    "imagePullSecrets": "imagePullSecrets",
    "initContainers": "initContainers",
    "priorityClassName": "priorityClassName",
    "resourceClaims": "resourceClaims",
    "runtimeClassName": "runtimeClassName",
    "serviceAccountName": "serviceAccountName",
    "volumes": "volumes",
}


def targets_of(path: str, owner: str) -> tuple[str, ...]:
    """What the field at `path` names. `owner` is the type that it is a field of."""
    typed = f"{owner}/{path.rpartition('/')[2]}"
    fitting = (kinds for end, kinds in TARGETS.items() if end == typed or path.endswith(f"/{end}"))
    return next(fitting, ())


def references(
    node: Schema, types: Schema, path: str, owner: str = ""
) -> Iterator[tuple[str, str]]:
    """What is named at or below `path`, and where. A list is no step in a path."""
    if "items" in node:
        yield from references(node["items"], types, path, owner)
        return
    name = node.get("$ref", "").rpartition("/")[2]
    if name == "string":
        yield from ((target, path) for target in targets_of(path, owner))
    for field, member in types.get(name, node).get("properties", {}).items():
        yield from references(member, types, f"{path}/{field}", name)


def field_specs(directory: Path) -> dict[str, list[str]]:
    """kustomize's field specs, by what they name."""
    files = sorted(directory.glob("*.json"))
    schemas = {each["title"]: each for each in (json.loads(file.read_text()) for file in files)}
    specs = defaultdict(list)
    for kind, schema in schemas.items():
        for target, path in references(schema["properties"]["spec"], schema["definitions"], "spec"):
            specs[target].append(f"{{kind: {kind}, path: {path}}}")

    types = schemas["PipelineRollout"]["definitions"]
    vertex = types["Vertex"]["properties"]
    pod = {"properties": {field: vertex[like] for field, like in POD_FIELDS.items()}}
    for place in RIDER_PODS:
        for target, path in references(pod, types, f"spec/riders/definition/{place}"):
            specs[target].append(f"{{group: {GROUP}, path: {path}}}")
    return specs


def main(directory: str) -> None:
    specs = field_specs(Path(directory))
    print("# Written by `make schemas` in Trimtab's repository. Do not edit.")
    print("images:")
    for spec in specs.pop(IMAGE):
        print(f"- {spec}")
    print("nameReference:")
    for kind in sorted(specs):
        print(f"- kind: {kind}\n  fieldSpecs:")
        for spec in specs[kind]:
            print(f"  - {spec}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
