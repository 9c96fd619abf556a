"""Completion: what is offered, and that bash, zsh and kubectl take it."""

import os
import shlex
import socket

import pytest
import yaml

from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.paths import PROGRAMS, TOOLS
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.manifests import run
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout

ODD_CONTEXT = "arn:eks:it's $(here)"


def offers(cli: Cli, line: str) -> str:
    """What could stand for the last word, but for the usual last line that rules files out."""
    return " ".join(cli("__complete", *shlex.split(line)).removesuffix(":4\n").split())


@pytest.fixture
def at_home(cli: Cli, ns: Namespace) -> Cli:
    """With `ns` as the default of ~/.kube/config, a few rollouts there, and all on the PATH."""
    config = yaml.safe_load(ns.plane.kubeconfig.read_text())
    [context] = config["contexts"]
    context["context"]["namespace"] = ns.name
    config["contexts"] += [context | {"name": name} for name in (ODD_CONTEXT, "\x1b[2J")]
    (cli.home / ".kube").mkdir()
    (cli.home / ".kube" / "config").write_text(yaml.safe_dump(config))
    for name in ("trimtab", "kubectl-trimtab", "kubectl_complete-trimtab"):
        (cli.home / name).symlink_to(PROGRAMS / "trimtab")
    cli.environment["PATH"] = f"{cli.home}:{os.environ['PATH']}"
    for name in ("orders", "twin"):
        PipelineRollout.create(ns, name)
    MonoVertexRollout.create(ns, "twin")
    IsbRollout.create(ns)
    return cli


def test_what_needs_no_cluster(cli: Cli) -> None:
    expected = {
        "s": "status suspend schema",
        "-n shop st": "status",
        "help va": "validate",
        "status --wa": "--watch --wait",
        "plan -o ''": "json yaml markdown name",
        "status --output=w": "wide",
        "status -Aoy": "-Aoyaml",
        "plan --fail-on d": "direct destructive",
        "plan -f ''": ":0",
        "plan -k ''": ":16",
        "completion ''": "bash zsh",
        "completion bash ''": "",
        "status mono": "monovertex",
        "status ''": "",
        "status -n ''": "",
        "status --context ''": "",
        "walk ''": "",
    }
    assert {line: offers(cli, line) for line in expected} == expected


def test_names_come_from_where_the_flags_say(at_home: Cli, ns: Namespace) -> None:
    other = Namespace(ns.plane)
    PipelineRollout.create(other, "elsewhere")
    expected = {
        "status ''": "orders pipeline/twin monovertex/twin default",
        "pause orders ''": "pipeline/twin monovertex/twin",
        "pause PLR ''": "orders twin",
        "status mvr/": "mvr/twin",
        "history orders ''": "",
        f"-n {other.name} retry ''": "elsewhere",
        f"retry -n{other.name} e": "elsewhere",
        f"status -n {other.name}": other.name,
        "status --context ''": f"local {ODD_CONTEXT}",
        "status --context absent ''": "",
    }
    assert {line: offers(at_home, line) for line in expected} == expected


def test_it_is_silent_and_gives_up_without_an_answer(cli: Cli, ns: Namespace) -> None:
    credentials = ns.plane.credentials
    login = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "sh",
        "args": ["-c", "echo Log in >&2; exec sleep 600"],
    }
    with reserved_port() as closed, socket.create_server((LOOPBACK, 0)) as mute:
        kubeconfigs = [
            credentials.kubeconfig("a", {}, f"https://{LOOPBACK}:{closed}"),
            credentials.kubeconfig("a", {}, f"http://{LOOPBACK}:{mute.getsockname()[1]}"),
            credentials.kubeconfig("a", {"exec": login}),
        ]
        for kubeconfig in kubeconfigs:
            assert offers(cli, f"--kubeconfig {kubeconfig} status ''") == ""


@pytest.mark.parametrize("shell", ["bash --norc", "zsh -f"])
def test_the_tab_key(at_home: Cli, shell: str) -> None:
    (at_home.home / "overlay").mkdir()
    (at_home.home / "overview.yaml").touch()
    completed = {
        "stat\tor": "<status><orders>",
        "--kubeconfig ~/.kube/config pause plr/t": "<pause><plr/twin>",
        "status --output=y": "<--output=yaml>",
        "status --context arn:e": f"<{ODD_CONTEXT}>",
        "status --context=arn:": f"<--context={ODD_CONTEXT}>",
        "hash -f overv": "<overview.yaml>",
        "hash -k over": "<-k><overlay",
    }
    at_home.environment |= {"EDITOR": "", "VISUAL": ""}  # Or zsh might take the keys of vi.
    with at_home.in_shell(*shell.split()) as terminal:
        terminal.enter(f"source <(trimtab completion {shell.split()[0]}); echo $((6 * 7))!")
        terminal.expect("42!")
        for typed, words in completed.items():
            # Ctrl-A goes to the start of the line, to print its words instead of running it.
            terminal.enter(f"trimtab {typed}\t\x01printf '<%s>' ")
            terminal.expect(words)


def test_kubectl_completes_its_plugin(at_home: Cli) -> None:
    def by_kubectl(*words: str) -> list[str]:
        kubectl = TOOLS / "kubectl"
        return run(kubectl, "__complete", "trimtab", *words, env=at_home.environment).split()

    assert by_kubectl("pause", "or") == ["orders", ":4"]
    assert by_kubectl("status", "-o", "w") == ["wide", ":4"]
    assert by_kubectl("status", "--output=w") == ["wide", ":4"]
    assert by_kubectl("hash", "-k", "") == [":16"]
