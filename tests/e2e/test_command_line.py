"""The command line as a whole, and that of `trimtab run`."""

import re
from http import HTTPStatus
from pathlib import Path

import pytest
import yaml

from tests.cluster.kinds import ISB
from tests.cluster.paths import MANIFESTS, PROGRAMS, TOOLS
from tests.cluster.probe import answers_ok
from tests.cluster.programs import Operator
from tests.e2e.harness.cli import Cli, assert_golden
from tests.e2e.harness.manifests import run
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout

NO_LISTENERS = ("--metrics-bind-address", "0", "--health-probe-bind-address", "0")
COMMANDS = ("plan", "status", "validate", "hash", "suspend", "resume", "wrap", "run", "completion")


def test_the_help(cli: Cli) -> None:
    pages = [cli("--help"), *(cli(command, "--help") for command in COMMANDS)]
    assert_golden("help.txt", "\n".join(pages))
    assert max(len(line) for page in pages for line in page.splitlines()) <= 80
    assert cli("help", "plan") == cli("plan", "-h") == pages[1]


def test_the_version(cli: Cli) -> None:
    assert re.fullmatch(r"trimtab \d+\.\d+\.\d+\n", cli("version"))


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("walk", 'unknown command "walk"'),
        ("stauts", 'did you mean "status"?'),
        ("--namespce shop status", "unknown flag --namespce"),
        ("-A hash", "unknown flag -A; try 'trimtab hash --help'"),
        ("run --kubeconfg x", "unknown flag --kubeconfg"),
        ("status", "kubeconfig"),
        ("version a", 'unexpected argument "a"'),
        ("history a b", "takes one rollout"),
        ("status pipelines.tekton.dev/a", "names no kind of rollout"),
        ("status plr a isb/b", "write each as KIND/NAME"),
        ("status plr/", "is not the name of a rollout"),
        ("status a -l b", "names or -l, but not both"),
        ("status --problems --wait", "does not go with --wait"),
        ("status -wo name", "does not go with --watch"),
        ("restart -l=", "-l is empty"),
        ("restart plr,mvr", "usage: trimtab restart"),
        ("pause rop/a", "a RolloutPolicy is none"),
        ("hash -k .", "a directory with a kustomization.yaml"),
        ("status job/a", "names no kind of rollout"),
        ("status --timeout 1m", "--timeout needs --wait"),
        ("suspend", "usage: trimtab suspend"),
        ("suspend a --for 0s", "at least 1s"),
        ("hash", "say what to read"),
        ("hash -f absent.yaml", "absent.yaml"),
        ("validate -f -", "there are no objects"),
        ("hash -f - -o wide", "-o takes json or yaml"),
        ("plan -f - --from -", "only one of"),
        ("plan -f - --fail-on bad", "--fail-on takes"),
        ("completion fish", "bash and zsh"),
    ],
)
def test_a_mistake_is_named_in_one_line(cli: Cli, arguments: str, culprit: str) -> None:
    [line] = cli.fails(*arguments.split()).splitlines()
    assert culprit in line


@pytest.mark.parametrize("flags", [["--kubeconfig", "absent.yaml"], []], ids=["absent", "none"])
def test_the_operator_needs_a_kubeconfig(cli: Cli, flags: list[str]) -> None:
    [line] = cli.run("run", *NO_LISTENERS, *flags, status=1).stderr.splitlines()
    assert (flags[-1] if flags else "kubeconfig") in line


def test_flags_may_come_before_the_command(cli: Cli) -> None:
    examples = MANIFESTS / "examples"
    expected = cli("hash", "-R", "-f", examples, "-o", "json")
    assert cli("-ojson", "-Rf", examples, "hash") == expected
    assert cli("-o=json", "hash", "-R", f"--filename={examples}") == expected
    assert cli("-n", "hash", "status", "--help") == cli("help", "status")


def test_kubectl_takes_it_as_a_plugin(cli: Cli, tmp_path: Path) -> None:
    (tmp_path / "kubectl-trimtab").symlink_to(PROGRAMS / "trimtab")
    environment = cli.environment | {"PATH": str(tmp_path)}
    assert run(TOOLS / "kubectl", "trimtab", "version", env=environment) == cli("version")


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
