"""The command line of `trimtab` and `trimtab run`."""

import re
import subprocess
from http import HTTPStatus
from pathlib import Path

import pytest
import yaml

from tests.cluster.host import isolated_environment
from tests.cluster.kinds import ISB
from tests.cluster.paths import PROGRAMS
from tests.cluster.probe import answers_ok
from tests.cluster.programs import Operator
from tests.cluster.wait import TIMEOUT
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout

RUN_FLAGS = (
    "--kubeconfig",
    "--context",
    "--system-namespace",
    "--metrics-bind-address",
    "--health-probe-bind-address",
)
NO_LISTENERS = ("--metrics-bind-address", "0", "--health-probe-bind-address", "0")


def trimtab(home: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run it with an empty home and no way to a cluster."""
    return subprocess.run(
        [PROGRAMS / "trimtab", *arguments],
        env=isolated_environment(home),
        cwd=home,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )


@pytest.mark.parametrize(
    ("arguments", "patterns"),
    [
        (["--help"], ["run", "version"]),
        (["run", "--help"], RUN_FLAGS),
        (["version"], [r"\d+\.\d+\.\d+"]),
    ],
    ids=["help", "help of run", "version"],
)
def test_it_describes_itself(tmp_path: Path, arguments: list[str], patterns: list[str]) -> None:
    result = trimtab(tmp_path, *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert not [pattern for pattern in patterns if not re.search(pattern, result.stdout)]


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["walk"], "walk"),
        (["run", "--kubeconfg", "x"], "kubeconfg"),
        (["run", *NO_LISTENERS, "--kubeconfig", "absent.yaml"], "absent.yaml"),
        (["run", *NO_LISTENERS], "kubeconfig"),
    ],
    ids=["unknown command", "unknown flag", "absent kubeconfig", "no kubeconfig"],
)
def test_a_mistake_is_named_in_one_line(tmp_path: Path, arguments: list[str], culprit: str) -> None:
    result = trimtab(tmp_path, *arguments)
    assert result.returncode > 0
    assert len(result.stderr.splitlines()) == 1
    assert culprit in result.stderr


def test_context_chooses_among_several(ns: Namespace, idle_operator: Operator) -> None:
    assert idle_operator.kubeconfig
    config = yaml.safe_load(idle_operator.kubeconfig.read_text())
    config["contexts"].append({"name": "other", "context": {"cluster": "absent", "user": "absent"}})
    idle_operator.kubeconfig.write_text(yaml.safe_dump(config | {"current-context": "other"}))

    idle_operator.start(wait=False)
    assert idle_operator.wait_exit() > 0
    assert "absent" in idle_operator.log.text()

    idle_operator.start("--context", "local")
    IsbRollout.create(ns)
    ns.wait_for(ISB, "default-0")


def test_the_listeners_answer(operator: Operator) -> None:
    assert operator.probe("/healthz")[0] == HTTPStatus.OK
    assert operator.probe("/absent")[0] == HTTPStatus.NOT_FOUND
    assert answers_ok(operator.metrics_port, "/metrics")


def test_zero_turns_the_listeners_off(ns: Namespace, idle_operator: Operator) -> None:
    idle_operator.start(*NO_LISTENERS, wait=False)
    IsbRollout.create(ns)
    ns.wait_for(ISB, "default-0")
    assert not answers_ok(idle_operator.probe_port, "/healthz")
    assert not answers_ok(idle_operator.metrics_port, "/metrics")
