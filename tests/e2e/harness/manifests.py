"""What kustomize makes of the manifests, and the tools that tests of them run."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import ACCESS_REVIEW, Kind
from tests.cluster.objects import Object, load_objects, parse_objects
from tests.cluster.paths import TOOLS, numaplane_file


def manifest(kind: Kind, name: str, **body: object) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}} | body


def numaplane_objects(*path: str) -> list[Object]:
    """The objects in one of Numaplane's own files."""
    return load_objects(numaplane_file(*path))


def reference_to(owner: Object, *, controls: bool = False) -> Object:
    """An entry of `ownerReferences`."""
    return {
        **{key: owner[key] for key in ("apiVersion", "kind")},
        **{key: owner["metadata"][key] for key in ("name", "uid")},
        **dict.fromkeys(("controller", "blockOwnerDeletion") if controls else (), True),
    }


def may(api: Api, user: str, verb: str, kind: Kind, subresource: str = "") -> bool:
    """Whether the roles allow this in the namespace of `api`, or with none, in all."""
    target = {"namespace": api.namespace, "group": kind.group, "resource": kind.plural}
    attributes = target | {"verb": verb, "subresource": subresource}
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    return bool(Api(api.transport).create(ACCESS_REVIEW, review)["status"]["allowed"])


def run(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> str:
    """The output of a command that must succeed."""
    __tracebackhide__ = True
    result = subprocess.run(
        command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def kustomize(directory: Path) -> list[Object]:
    text = run(TOOLS / "kubectl", "--kubeconfig", "/dev/null", "kustomize", directory)
    return parse_objects(text)


def refusals(plane: ControlPlane, *arguments: str | Path) -> int:
    """How many objects the guard keeps from this command of kubectl's."""
    try:
        plane.kubectl(*arguments)
    except ClusterError as error:
        return str(error).count("kept on purpose")
    return 0


def only(objects: list[Object], kind: str) -> Object:
    [found] = (obj for obj in objects if obj["kind"] == kind)
    return found


def container_of(objects: list[Object]) -> Object:
    """The operator's container."""
    containers: list[Object] = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    [container] = containers
    return container


def selects(selector: Object, obj: Object) -> bool:
    return bool(selector) and selector.items() <= obj["metadata"]["labels"].items()
