"""Which rollouts a command is about, as whom it acts, and the formats of -o."""

import json

import pytest
import yaml

from tests.cluster.crds import rollout_crds
from tests.cluster.credentials import IMPERSONATOR
from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.kinds import POLICY, ROLE
from tests.cluster.objects import dig
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli, account, manifest, stream
from tests.e2e.harness.controllers import ControllerRollout
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import (
    SUSPEND,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
)
from tests.e2e.harness.specs import RPU
from tests.e2e.harness.staged import report

GROUP = POLICY.group


def labelled(rollout: Rollout, **labels: str) -> Rollout:
    rollout.ns.patch(rollout.kind, rollout.name, {"metadata": {"labels": labels}})
    return rollout


def is_suspended(rollout: Rollout) -> bool:
    return bool(dig(rollout.get(), "metadata", "annotations", SUSPEND))


def test_a_kind_is_spelt_as_for_kubectl(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    for kind in (PipelineRollout, MonoVertexRollout, IsbRollout, ControllerRollout):
        kind.create(ns, "numaflow-controller")
    ns.create(POLICY, {"metadata": {"name": "numaflow-controller"}, "spec": {}})
    served = [it["spec"]["names"] for it in rollout_crds()]

    for names in (it for it in served if "Rollout" in it["kind"]):
        expected = ns.kubectl("get", names["plural"], "-o", "name")
        [short] = names["shortNames"]
        words = (short, names["kind"], names["plural"].upper(), f"{short}.numaplane")
        spellings = [f"{word}/numaflow-controller" for word in words] + expected.split()
        assert cli("status", *spellings, "-o", "name") == expected
        in_full = f"{names['plural']}.v1alpha1.{GROUP}"
        assert cli("status", in_full, "numaflow-controller", "-o", "name") == expected
        assert cli("status", short, "-o", "name") == expected
    assert len(cli("status", "plr,mvr", "numaflow-controller", "-o", "name").split()) == 2


def test_a_rollout_may_be_named_like_a_kind(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    other = PipelineRollout.create(ns, "other")
    assert "if that is a kind, say which" in cli.fails("suspend", "pipeline")
    MonoVertexRollout.create(ns, "pipeline")
    assert cli("status", "pipeline", "-oname") == f"monovertexrollout.{GROUP}/pipeline\n"
    assert cli("suspend", "pipeline") == "MonoVertexRollout/pipeline suspended\n"
    assert not is_suspended(other)


def test_policies_that_cannot_be_read_are_not_taken_for_none(cli: Cli, ns: Namespace) -> None:
    kubeconfig, _ = account(ns, "reader", "list")
    served = ns.kubectl("api-resources", "--no-headers", "-o", "name").split()
    others = [it.partition(".")[0] for it in served if not it.startswith(POLICY.plural)]
    rule = ns.get(ROLE, "reader")["rules"][0] | {"resources": others}
    ns.patch(ROLE, "reader", {"rules": [rule]})
    reader = cli.on(ns, kubeconfig)
    wait_until(lambda: "forbidden" in reader.attempt("status", "rop").stderr, "a refusal")
    assert reader("status").startswith("No rollouts")


def test_one_that_fails_hides_no_other(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    pipelines = [PipelineRollout.create(ns, name) for name in "ab"]
    ControllerRollout.create(ns)

    names = ("a", "absent", "numaflow-controller", "plr/a", "b")
    result = cli.run("restart", *names, "-o", "json", status=2)
    assert [it["name"] for it in json.loads(result.stdout)["rollouts"]] == ["a", "b"]
    absent, refused = result.stderr.splitlines()
    assert "no rollout absent" in absent
    assert "/numaflow-controller: " in refused
    assert all(it.get()["metadata"]["annotations"] for it in pipelines)

    result = cli.run("status", "absent", "b", "a", "--wait", status=2)
    assert all(f"PipelineRollout {ns.name}/{name}: " in result.stdout for name in "ab")
    assert "no rollout absent" in result.stderr


def test_a_selector_spares_what_it_was_hardly_meant_for(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    isb, well, ill = IsbRollout.create(ns), *(PipelineRollout.create(ns, it) for it in "ab")
    for rollout, truth in ((well, "True"), (ill, "False")):
        ready = {"type": "Ready", "status": truth, "reason": "Any", "message": ""}
        status = {
            "observedGeneration": 1,
            "specHash": "v1-0",
            "history": {"current": {"hash": "v1-0"}},
            "conditions": [ready | {"lastTransitionTime": "2025-01-02T03:04:05Z"}],
        }
        ns.patch_status(rollout.kind, rollout.name, status)

    result = cli.run("abort", "plr", "-l", "!other", "-o", "json", status=2)
    assert [it["name"] for it in json.loads(result.stdout)["rollouts"]] == ["b"]
    assert "/a is ready" in result.stderr
    assert [it["name"] for it in cli.json("restart", "-l", "!other")["rollouts"]] == ["a", "b"]
    assert "annotations" not in isb.get()["metadata"]


def test_wait_is_for_every_name(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    good, slow, *bad = (PipelineRollout.create(ns, name) for name in ("good", "slow", "x", "y"))
    report(good)
    for rollout in bad:
        report(rollout, phase="Failed")
    complaints = cli.run("status", "good", "x", "y", "--wait", status=1).stderr
    assert all(f"{name} is Failed" in complaints for name in "xy")

    with cli.in_terminal("status", "plr", "good", "slow", "--wait") as terminal:
        terminal.expect("Progressing")
        slow.delete()
        assert terminal.finish() == 1
    assert "slow has been deleted" in terminal.text


def test_a_selector_picks_what_kubectl_picks(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    labelled(PipelineRollout.create(ns, "a"), team="shop", rank="1")
    labelled(PipelineRollout.create(ns, "b"), team="bank", rank="5")
    PipelineRollout.create(ns, "c")
    for selector in ("team==shop", "team notin (shop, x),rank", "!team", "rank>2", "team!=a"):
        expected = ns.kubectl("get", "plr", "-l", selector, "-o", "name")
        assert expected
        assert cli("status", "-l", selector, "-o", "name") == expected
        assert cli("resume", "-l", selector, "-o", "name") == expected
    assert "(no rollout)" not in cli("status", "-l", "team")


def test_a_selector_acts_on_nothing_by_accident(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    kinds = (PipelineRollout, MonoVertexRollout, IsbRollout)
    rollouts = [labelled(kind.create(ns, "a"), team="shop") for kind in kinds]
    mistakes = {
        " ": "-l is empty",
        ",": "is no selector",
        "team in shop": "is no selector",
        "team=shop&a=b": "is no selector",
        "team=": "selects nothing to suspend",
    }
    for selector, complaint in mistakes.items():
        [line] = cli.fails("suspend", "-l", selector).splitlines()
        assert complaint in line
    assert "is no selector" in cli.fails("status", "-l", "a b")
    assert not any(map(is_suspended, rollouts))

    assert len(cli.json("suspend", "mvr", "-l", "team")["rollouts"]) == 1
    assert list(map(is_suspended, rollouts)) == [False, True, False]
    paused = cli.run("pause", "-l", "team").stdout
    assert paused == "PipelineRollout/a is to pause\nMonoVertexRollout/a is to pause\n"


def test_without_a_server_the_rest_is_not_tried(cli: Cli, ns: Namespace) -> None:
    with reserved_port() as port:
        kubeconfig = ns.plane.credentials.kubeconfig("a", {}, f"https://{LOOPBACK}:{port}")
        first, second = cli.on(ns, kubeconfig).fails("pause", "a", "b", "c").splitlines()
    assert "cannot reach" in first
    assert "were not tried" in second


def test_yaml_says_what_json_says(cli: Cli, ns: Namespace) -> None:
    PipelineRollout.create(ns, "yes")
    changed = manifest(PipelineRollout, "yes", {RPU: 9})
    (cli.home / "old").write_text(stream(manifest(IsbRollout), manifest(PipelineRollout, "yes")))
    (cli.home / "new").write_text(stream(manifest(IsbRollout), changed))
    plan = ("plan", "-f", "new", "--from", "old", "--fail-on", "replace")
    commands = [
        *((cli.on(ns), (it, "plr", "yes")) for it in ("status", "history", "resume")),
        *((cli, (it, "-f", "new")) for it in ("hash", "validate")),
        (cli, plan),
    ]
    for runner, command in commands:
        text = runner(*command, "-o", "yaml")
        assert not text.startswith("{")
        assert yaml.safe_load(text) == runner.json(*command)
    assert cli(*plan, "-o", "name") == f"pipelinerollout.{GROUP}/yes\n"


def test_as_has_the_rights_of_another(cli: Cli, ns: Namespace) -> None:
    rollout = PipelineRollout.create(ns)
    account(ns, "reader", "get", "list")
    cli = cli.on(ns, ns.plane.credentials.token_kubeconfig(IMPERSONATOR))
    reader = ("--as", f"system:serviceaccount:{ns.name}:reader")

    assert "hello" in cli(*reader, "status")
    assert "cannot patch" in cli.fails(*reader, "suspend", "hello")
    assert not is_suspended(rollout)
    cli("suspend", "hello", "--as", "zoë", "--as-group", "a team", "--as-group", "system:masters")
    assert is_suspended(rollout)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--as", ""], "--as needs the name"),
        (["--as", "\udcff"], "--as needs the name"),
        (["--as", " "], "must be one line"),
        (["--as", "a\r\nImpersonate-Group: b"], "must be one line"),
        (["--as", "a", "--as-group", ""], "must be one line"),
        (["--as", "a", "--as-uid", ""], "--as-uid needs"),
        (["--as-group", "b"], "need --as"),
    ],
)
def test_as_never_falls_back_on_the_users_own_rights(
    cli: Cli, ns: Namespace, flags: list[str], complaint: str
) -> None:
    assert complaint in cli.on(ns).fails("status", *flags)
