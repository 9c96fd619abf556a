"""The command line as a whole, and that of `trimtab run`."""

import re
from http import HTTPStatus
from pathlib import Path

import pytest
import yaml

from tests.cluster.kinds import ISB
from tests.cluster.paths import PROGRAMS, TOOLS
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
        ("-n shop status", "the command comes before its flags"),
        ("run --kubeconfg x", "unknown flag --kubeconfg"),
        ("status", "kubeconfig"),
        ("status a b", 'unexpected argument "b"'),
        ("status job/a", "names no kind of rollout"),
        ("status --timeout 1m", "--timeout needs --wait"),
        ("suspend", "usage: trimtab suspend"),
        ("suspend a --for 0s", "at least 1s"),
        ("hash", "say what to read"),
        ("hash -f absent.yaml", "absent.yaml"),
        ("validate -f -", "there are no objects"),
        ("hash -f - -o yaml", "-o takes json"),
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


def test_bash_completes(cli: Cli) -> None:
    offers = {
        "s": "status suspend schema",
        "help va": "validate",
        "status --wa": "--watch --wait",
        "status -n ''": "",
        "plan -o ''": "json markdown",
        "plan --fail-on = d": "direct destructive",
        "plan --output=m": "--output=markdown",
        "completion ''": "bash zsh",
    }
    press_tab = 'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _trimtab; echo "${COMPREPLY[*]}"\n'
    script = cli("completion", "bash") + "".join(
        f"COMP_WORDS=(trimtab {words}); {press_tab}" for words in offers
    )
    assert run("bash", "-u", stdin=script).splitlines() == list(offers.values())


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
