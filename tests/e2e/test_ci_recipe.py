"""The workflow in docs/ci.md, run step by step on a repository of two commits."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cluster.paths import MANIFESTS, PROGRAMS, REPOSITORY, TOOLS
from tests.e2e.harness.cli import Cli

PAGE = (REPOSITORY / "docs" / "ci.md").read_text()
JOB = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[0])["jobs"]["plan"]
ROLLOUT = (MANIFESTS / "examples" / "pipelinerollout.yaml").read_text()
LAYOUTS = {
    "kustomize": {"kustomization.yaml": "resources: [rollout.yaml]", "rollout.yaml": ROLLOUT},
    "helm": {
        "Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
        "templates/rollout.yaml": ROLLOUT,
    },
}


class Runner:
    """Stands in for GitHub's runner. Its `gh` keeps the comment in a file."""

    def __init__(self, cli: Cli, tool: str) -> None:
        if tool == "helm" and not (TOOLS / "helm").exists():
            pytest.skip("helm is not installed")
        self.checkout, self.comment = cli.home / "checkout", cli.home / "comment"
        self._files = LAYOUTS[tool]
        gh = cli.home / "gh"
        gh.write_text(f'#!/bin/sh\nfor last; do :; done\ncp "$last" {self.comment}\n')
        gh.chmod(0o755)
        (render,) = set(re.findall(rf"RENDER: ([^`\n]*{tool}[^`\n]*)", PAGE))
        self._environment = cli.environment | JOB["env"] | {"RENDER": render}
        self._environment |= {
            "PATH": os.pathsep.join(map(str, (cli.home, PROGRAMS, TOOLS, os.defpath))),
            "RUNNER_TEMP": str(cli.home),
            "GITHUB_ACTIONS": "true",
        }
        self.checkout.mkdir()
        self._shell("git init -q && git config user.name t && git config user.email t@example.com")

    def commit(self, old: str = "", new: str = "", *, empty: bool = False) -> None:
        for name, text in {} if empty else self._files.items():
            path = Path(self.checkout, JOB["env"]["DIRECTORY"], name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(old, new))
        self._shell("git add -A && git commit -q --allow-empty -m change")

    def run(self) -> subprocess.CompletedProcess[str]:
        """The last step that ran."""
        for step in JOB["steps"]:
            if "run" in step and (result := self._shell(step["run"])).returncode != 0:
                break
        return result

    def _shell(self, script: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=self.checkout,
            env=self._environment,
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.mark.parametrize("tool", LAYOUTS)
def test_a_risky_change_is_commented_and_passes(cli: Cli, tool: str) -> None:
    runner = Runner(cli, tool)
    runner.commit()
    runner.commit(":stable", ":v2")
    result = runner.run()
    assert result.returncode == 0, result.stderr
    assert "1 rollout: 1 risky" in runner.comment.read_text()


def test_a_destructive_change_is_commented_and_fails(cli: Cli) -> None:
    runner = Runner(cli, "kustomize")
    runner.commit()
    runner.commit(": cat", ": dog")
    assert runner.run().returncode == 1
    assert "1 rollout: 1 destructive" in runner.comment.read_text()


def test_the_first_commit_has_nothing_to_compare_with(cli: Cli) -> None:
    runner = Runner(cli, "kustomize")
    runner.commit(empty=True)
    runner.commit()
    assert runner.run().returncode == 0
    assert "1 rollout: 1 new" in runner.comment.read_text()


def test_a_slip_is_annotated_and_nothing_is_commented(cli: Cli) -> None:
    runner = Runner(cli, "kustomize")
    runner.commit()
    runner.commit("edges:", "egdes:")
    assert "::error title=Trimtab::PipelineRollout hello: " in runner.run().stderr
    assert not runner.comment.exists()
