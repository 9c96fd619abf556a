"""-k, with the real kubectl."""

import json
from pathlib import Path

import pytest

from tests.cluster.paths import TOOLS
from tests.e2e.harness.cli import Cli, manifest
from tests.e2e.harness.manifests import run
from tests.e2e.harness.rollouts import PipelineRollout
from tests.e2e.harness.specs import RPU


@pytest.fixture(autouse=True)
def _kubectl_alone(cli: Cli) -> None:
    cli.environment["PATH"] = str(TOOLS)


def overlay(directory: Path, rate: object) -> Path:
    """A kustomization whose patch sets the source's rate."""
    path = "/spec/pipeline/spec/vertices/0/source/generator/rpu"
    patch = json.dumps([{"op": "replace", "path": path, "value": rate}])
    kustomization = {
        "namespace": "shop",
        "resources": ["hello.json"],
        "patches": [{"target": {"name": "hello"}, "patch": patch}],
    }
    directory.mkdir()
    (directory / "hello.json").write_text(json.dumps(manifest(PipelineRollout, edits={RPU: 1})))
    (directory / "kustomization.yaml").write_text(json.dumps(kustomization))
    return directory


def test_it_reads_what_kubectl_renders(cli: Cli) -> None:
    directory = overlay(cli.home / "-a $(b); c", 7)
    rendered = run(TOOLS / "kubectl", "kustomize", directory)
    expected = cli("hash", "-f", "-", stdin=rendered)
    assert cli("hash", "-k", directory.name) == expected != cli("hash", "-f", directory)


def test_plan_renders_both_sides(cli: Cli) -> None:
    overlay(cli.home / "old", 7)
    overlay(cli.home / "new", 8)
    [entry] = cli.json("plan", "-k", "new", "--from", "old", status=1)["rollouts"]
    assert [(it["before"], it["after"]) for it in entry["changes"]] == [(7, 8)]


def test_a_problem_is_not_pinned_on_a_file(cli: Cli) -> None:
    overlay(cli.home / "bad", "many")
    cli.environment["GITHUB_ACTIONS"] = "true"
    result = cli.run("validate", "-k", "bad", status=1)
    assert result.stdout.startswith("<kustomize bad>:")
    assert result.stderr.startswith("::error title=Trimtab::")


def test_what_cannot_be_rendered_is_not_taken_for_nothing(cli: Cli) -> None:
    overlay(cli.home / "new", 7)
    (overlay(cli.home / "old", 7) / "hello.json").unlink()
    complaint = cli.fails("plan", "-k", "new", "--from", "old")
    assert "hello.json" in complaint
    assert complaint.endswith("cannot render old: 'kubectl kustomize' has failed\n")


def test_kustomize_will_do_without_kubectl(cli: Cli) -> None:
    overlay(cli.home / "new", 7)
    expected = cli("hash", "-k", "new")
    cli.environment["PATH"] = str(cli.home)
    assert "needs kubectl or kustomize" in cli.fails("hash", "-k", "new")

    stand_in = cli.home / "kustomize"
    stand_in.write_text(f'#!/bin/sh\n[ "$1" = build ] && exec "{TOOLS}/kubectl" kustomize "$2"\n')
    stand_in.chmod(0o700)
    assert cli("hash", "-k", "new") == expected
