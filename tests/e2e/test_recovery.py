"""History, undo, rollback, approval and restart, by the command line and by ArgoCD's buttons."""

import pytest
import yaml

from tests.cluster.objects import Object, dig
from tests.e2e.harness import lua
from tests.e2e.harness.cli import Cli, manifest, steps, stream
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import DESIRED_PHASE, IMAGE, RPU, pipeline_spec

ENV = "vertices[cat].udf.container.env"
RESTARTED = "numaplane.numaproj.io/restarted-at"


def declared(rollout: Rollout) -> Object:
    return dict(rollout.get()["spec"][rollout.key]["spec"])


def press(rollout: Rollout, button: str) -> None:
    assert button in lua.offered(rollout.get())
    for key, value in lua.annotations_after(button, rollout.get()).items():
        rollout.annotate(key, value)


@pytest.mark.parametrize("crds", ["builtin", "full"])
def test_undo_puts_back_the_first_spec_as_it_was_written(cli: Cli, isb: IsbRollout) -> None:
    cli = cli.on(isb.ns)
    env = [{"name": "ME", "value": "{{.pipeline-name}}"}]
    pipeline = PipelineRollout.settled(isb.ns, edits={ENV: env})
    first = declared(pipeline)
    assert [it["outcome"] for it in cli.json("history", "hello")["revisions"]] == ["Healthy"]
    assert "no earlier spec" in cli.fails("undo", "hello")

    pipeline.annotate("kubernetes.io/change-cause", "try \x1b[2Jv2")
    pipeline.update({IMAGE: "cat:v2", ENV: [*env, {"name": "TOKEN", "value": "hush"}]})
    pipeline.wait_settled()
    old, new = cli.json("history", "hello")["revisions"]
    assert (old["lastGood"], old["outcome"], old["ended"]) == (True, "Healthy", new["began"])
    assert (new["current"], new["class"], new["outcome"]) == (True, "risky", "Healthy")
    assert "try \\x1b[2Jv2" in cli("history", "hello")
    difference = cli("history", "hello", "--from", "1", "--to", "2")
    assert '+ "cat:v2"' in difference
    assert "hush" not in difference
    assert 'no revision "9"' in cli.fails("undo", "hello", "--to", "9")

    printed = yaml.safe_load(cli("undo", "hello", "-o", "yaml"))
    assert printed["spec"]["pipeline"]["spec"] == first
    assert "Pausing" in steps(cli.json("undo", "hello", "--dry-run")["plan"]["rollouts"][0])
    assert declared(pipeline) != first

    pipeline.annotate("argocd.argoproj.io/tracking-id", "app")
    assert "ArgoCD owns PipelineRollout/hello, so Git will" in cli.run("undo", "hello").stderr
    assert declared(pipeline) == first
    pipeline.wait_settled("hello-0")
    assert pipeline.status()["specHash"] == old["hash"]


def test_a_change_is_approved_aborted_and_retried_by_commands(cli: Cli, isb: IsbRollout) -> None:
    cli = cli.on(isb.ns)
    pipeline = PipelineRollout.settled(isb.ns, strategy={"approveFrom": "direct"})
    assert "nothing that awaits approval" in cli.fails("approve", "hello")
    assert "no change to abort" in cli.fails("abort", "hello")
    assert "no change that is blocked" in cli.fails("retry", "hello")
    before = pipeline.child_value(RPU)

    pipeline.update({RPU: 77})
    command = pipeline.wait_condition("AwaitingApproval").partition("trimtab ")[2].split()
    assert "has another spec by now" in cli.fails("approve", "hello", "--hash", "v1-0")
    assert pipeline.child_value(RPU) == before
    cli(*command)
    pipeline.wait_settled()

    cli("abort", "hello")
    assert command[-1] in pipeline.wait_phase("Failed")["message"]
    assert pipeline.child_value(RPU) == before
    files = stream(manifest(PipelineRollout, edits={RPU: 77}, strategy={"approveFrom": "direct"}))
    assert "taken back, as it was aborted" in cli.run("plan", "-f", "-", stdin=files).stderr

    cli("retry", "hello")
    pipeline.wait_condition("AwaitingApproval")
    cli("approve", "hello")
    pipeline.wait_child_value(RPU, 77)
    outcomes = [it["outcome"] for it in cli.json("history", "hello")["revisions"]]
    assert (len(outcomes), outcomes[1]) == (4, "Aborted")


def test_the_same_by_buttons(isb: IsbRollout) -> None:
    pipeline = PipelineRollout.settled(isb.ns, strategy={"approveFrom": "risky"})
    assert lua.offered(pipeline.get()) == {"restart"}
    assert lua.health(pipeline.get())[0] == "Healthy"

    pipeline.update({IMAGE: "cat:v2"})
    pipeline.wait_condition("AwaitingApproval")
    assert lua.health(pipeline.get()) == ("Suspended", "AwaitingApproval")
    press(pipeline, "approve")
    pipeline.wait_settled()

    press(pipeline, "abort")
    pipeline.wait_phase("Failed")
    assert lua.health(pipeline.get()) == ("Degraded", "RolledBack")
    press(pipeline, "retry")
    pipeline.wait_condition("AwaitingApproval")

    pipeline.update(pipeline_spec() | {"edges": []})
    pipeline.wait_phase("Failed")
    assert lua.health(pipeline.get()) == ("Degraded", "Failed")


def test_restart_and_pause(cli: Cli, isb: IsbRollout) -> None:
    cli = cli.on(isb.ns)
    mono = MonoVertexRollout.settled(isb.ns, "mono")
    spec_hash = mono.status()["specHash"]
    by_button = lua.annotations_after("restart", mono.get())

    when = cli.json("restart", "mono")["value"]
    mono.wait_child(lambda it: dig(it, "spec", "metadata", "annotations", RESTARTED) == when, when)
    assert mono.status()["specHash"] == spec_hash
    assert [(len(it), it[:2], it[-1]) for it in by_button.values()] == [(len(when), "20", "Z")]

    assert cli.json("pause", "mono")["paused"]
    mono.wait_child_value(DESIRED_PHASE, "Paused")
    assert "is still paused" in cli.run("resume", "mono").stderr
    assert cli("unpause", "mono") == "MonoVertexRollout/mono is to run\n"
    mono.wait_child_value(DESIRED_PHASE, "Running")
    assert "only a pipeline or a MonoVertex" in cli.fails("pause", "isb/default")
