"""What kustomize makes of the manifests, and the tools that tests of them run."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

import yaml

from tests.cluster.objects import Object
from tests.cluster.paths import TOOLS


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
    return list(yaml.safe_load_all(text))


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
