"""`trimtab status` over many rollouts: the summary, --problems, -o wide and a full screen."""

import signal

import yaml

from tests.cluster.kinds import POLICY
from tests.e2e.harness.cli import Cli, assert_golden
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.staged import (
    DEADLINE,
    SINCE,
    condition,
    normalised,
    report,
    stage,
    timestamp,
)


def test_the_summary_and_the_problems(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    stage(IsbRollout.create(ns), "Running", specHash="0123456789abcdef")
    assert cli("status", "--problems").startswith("1 rollout in 1 namespace, none with a problem")

    report(PipelineRollout.create(ns, "broken"), phase="Failed", message="The spec is not valid")
    drift = condition("Drifted", "WarnMode", "its image")
    stage(MonoVertexRollout.create(ns, "tuned"), "Running", drift)
    wait = {"reason": "Creating", "since": timestamp(SINCE)}
    in_time = wait | {"deadline": timestamp(DEADLINE)}
    report(PipelineRollout.create(ns, "late"), phase="Pending", message="Too long", waiting=wait)
    report(PipelineRollout.create(ns, "new"), phase="Pending", message="Soon", waiting=in_time)
    ns.create(POLICY, {"metadata": {"name": "fleet"}, "spec": {}})
    ns.patch_status(POLICY, "fleet", {"observedGeneration": 1, "phase": "Stopped", "message": "No"})

    views = [cli("status", "-A"), cli("status", "--problems"), cli("status", "-o", "wide")]
    assert_golden("status-problems.txt", normalised("\n".join(views), ns))
    problems = cli.json("status", "-A", "--problems")
    assert [it["name"] for it in problems["rollouts"]] == ["tuned", "broken", "late"]
    assert [it["name"] for it in problems["policies"]] == ["fleet"]


def test_watch_fits_the_screen_with_the_problems_on_top(cli: Cli, ns: Namespace) -> None:
    rollouts = [PipelineRollout.create(ns, f"p{number:02}") for number in range(30)]
    for rollout in rollouts[:-2]:
        report(rollout)

    with cli.on(ns).in_terminal("status", "-Aw") as terminal:
        terminal.resize(12, 60)
        report(rollouts[-1], phase="Failed", message="Its pods crash")
        lines = terminal.expect_screen(lambda it: len(it) < 12 and "1 Failed" in it[1])
        assert lines[:2] == [
            "30 rollouts in 1 namespace, 1 with a problem",
            "1 Failed, 1 Progressing, 28 Healthy",
        ]
        assert [line.split()[1:3] for line in lines[3:7]] == [
            ["pipeline/p29", "Failed"],
            ["pods", "crash"],
            ["pipeline/p28", "Progressing"],
            ["pipeline/p00", "Healthy"],
        ]
        assert lines[10:] == ["and 24 more"]

        for rollout in rollouts[:9]:
            report(rollout, phase="Failed", message="é" * 100)
        lines = terminal.expect_screen(lambda it: "10 Failed" in it[1])
        assert all(len(line) == 60 and line.endswith("é…") for line in lines[3:10])
        assert lines[10:] == ["and 23 more, 3 with a problem"]

        terminal.resize(3, 5)
        terminal.expect_screen(lambda it: len(it) < 3)
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 0


def test_watch_keeps_the_tree_of_a_namespace_while_that_fits(cli: Cli, ns: Namespace) -> None:
    for number in range(4):
        PipelineRollout.create(ns, f"p{number}")
    with cli.on(ns).in_terminal("status", "--watch") as terminal:
        terminal.expect_screen(lambda it: it[0] == f"namespace {ns.name}")
        terminal.resize(8, 80)
        lines = terminal.expect_screen(lambda it: it[0].startswith("4 rollouts"))
    assert [line.split()[0] for line in lines[3:]] == [f"pipeline/p{it}" for it in range(4)]


def test_watch_sees_a_child_change_and_parts_its_documents(cli: Cli, ns: Namespace) -> None:
    rollout = PipelineRollout.create(ns)
    stage(rollout, "Running")
    with cli.on(ns).in_terminal("status", "--watch", "-o", "yaml") as terminal:
        terminal.expect("phase: Running")
        ns.patch_status(rollout.child_kind, rollout.nth(0), {"phase": "Pausing"})
        terminal.expect("phase: Pausing")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 0
    phases = [it["rollouts"][0]["children"][0]["phase"] for it in yaml.safe_load_all(terminal.text)]
    assert phases == ["Running", "Pausing"]
