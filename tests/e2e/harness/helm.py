"""The real Helm."""

import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cluster.control_plane import ControlPlane
from tests.cluster.host import isolated_environment
from tests.cluster.objects import Object, parse_objects
from tests.cluster.paths import MANIFESTS, TOOLS
from tests.e2e.harness.manifests import run
from tests.e2e.harness.planes import SYSTEM_NAMESPACE

CHART = MANIFESTS / "chart"


class Helm:
    """Runs `helm` in `home`. Without a plane it has no way to a cluster."""

    def __init__(
        self, home: Path, plane: ControlPlane | None = None, namespace: str = SYSTEM_NAMESPACE
    ) -> None:
        if not (TOOLS / "helm").exists():
            pytest.skip("helm is not installed")
        kubeconfig = str(plane.kubeconfig) if plane else "/dev/null"
        self.home = home
        self._environment = isolated_environment(home)
        self._environment |= {"KUBECONFIG": kubeconfig, "HELM_NAMESPACE": namespace}

    def __call__(self, *arguments: str | Path, stdin: str = "") -> str:
        """The output of a run that must succeed."""
        __tracebackhide__ = True
        return run(TOOLS / "helm", *arguments, cwd=self.home, env=self._environment, stdin=stdin)

    def fails(self, *arguments: str | Path) -> str:
        """The complaint of a run that must fail."""
        __tracebackhide__ = True
        with self.start(*arguments) as process:
            _, complaint = process.communicate()
        assert process.returncode == 1, complaint
        return complaint

    def start(self, *arguments: str | Path) -> subprocess.Popen[str]:
        """A run of which only `stderr` is kept."""
        return subprocess.Popen(
            [TOOLS / "helm", *arguments],
            cwd=self.home,
            env=self._environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def render(self, chart: Path = CHART, **values: object) -> list[Object]:
        __tracebackhide__ = True
        return parse_objects(self("template", "any", chart, "-f-", stdin=yaml.safe_dump(values)))
