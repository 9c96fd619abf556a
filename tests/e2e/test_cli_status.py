"""`trimtab status`, `promote`, `suspend` and `resume`.

The views are drawn from statuses that the tests write, so that no operator moves them.
"""

import signal
from datetime import timedelta

from tests.cluster.kinds import EVENT
from tests.cluster.objects import Object, dig
from tests.e2e.harness.cli import Cli, assert_golden
from tests.e2e.harness.controllers import ControllerRollout
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import (
    SUSPEND,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
)
from tests.e2e.harness.specs import IMAGE, ISB_NAME, RPU, pipeline_spec
from tests.e2e.harness.staged import (
    DEADLINE,
    SINCE,
    condition,
    normalised,
    report,
    stage,
    stage_child,
    timestamp,
)
from tests.e2e.harness.trials import FORCE_PROMOTE, label, report_key


def stage_upgrade(ns: Namespace) -> None:
    orders = PipelineRollout.create(ns, "orders")
    since = timestamp(SINCE)
    stage(
        orders,
        "Paused",
        phase="Pending",
        message="Waiting for Numaflow to deploy generation 3 of Pipeline orders-0",
        upgradeInProgress="PipelinePauseAndDrain",
        upgrade={"step": "Deploying", "since": since, "attempt": 2},
        waiting={"reason": "Deploying", "since": since, "deadline": timestamp(DEADLINE)},
    )
    about = {"namespace": ns.name, "name": "orders", "uid": orders.get()["metadata"]["uid"]}
    events = {
        "UpgradeStarted": "Pausing Pipeline orders-0 for a change of class risky: volumes change",
        "Updated": "Text that would \x1b[2Jclear the screen",
    }
    for number, (reason, message) in enumerate(events.items()):
        event: Object = {"reason": reason, "message": message, "lastTimestamp": since}
        ns.create(EVENT, event | {"metadata": {"name": f"e{number}"}, "involvedObject": about})


def test_the_views(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    assert cli("status") == f"No rollouts in namespace {ns.name}\n"
    stage(IsbRollout.create(ns), "Running")
    stage_upgrade(ns)
    drift = f"{RPU} of Pipeline tuned-0, changed by kubectl-edit: not healed, as heal.mode is Warn"
    stage(PipelineRollout.create(ns, "tuned"), "Running", condition("Drifted", "WarnMode", drift))
    report(PipelineRollout.create(ns, "broken"), phase="Failed", message="The spec is not valid")
    PipelineRollout.create(ns, "guest", edits={ISB_NAME: "plain"})

    views = [cli("status"), cli("status", "orders"), cli("status", "isb/default")]
    assert_golden("status.txt", normalised("\n".join(views), ns))
    assert_golden("status.json", normalised(cli("status", "orders", "-o", "json"), ns))
    assert "no rollout absent" in cli.fails("status", "absent")

    other = Namespace(ns.plane)
    IsbRollout.create(other)
    everywhere = cli.json("status", "-A")["rollouts"]
    assert {it["namespace"] for it in everywhere} == {ns.name, other.name}


def stage_trial(rollout: Rollout, message: str, *conditions: Object, **assessment: object) -> None:
    """Its second child is on trial, and the record holds a spec with a secret."""
    since, trial = timestamp(SINCE), rollout.nth(1)
    secret = {"group": "", "version": "v1", "kind": "Secret"}
    held = {"hash": "h", "spec": {"env": [{"name": "TOKEN", "value": "hush"}]}}
    stage(
        rollout,
        "Running",
        *conditions,
        phase="Pending",
        message=message,
        upgradeInProgress="Progressive",
        trial={"name": trial, "since": since, "cause": "its image changes", "held": held},
        progressiveStatus={
            report_key(rollout): {"name": trial, "basicAssessmentStartTime": since} | assessment
        },
        riders=[{"groupVersionKind": secret, "name": f"token-{rollout.nth(0)}"}],
    )
    stage_child(rollout, 1, "Running", "trial")


def test_the_views_of_trials_and_the_other_kinds(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    orders, clicks = PipelineRollout.create(ns, "orders"), PipelineRollout.create(ns, "clicks")
    stage_trial(orders, "Waiting for its health", trialWindowStartTime=timestamp(SINCE))
    kept = condition("UndrainedPipelines", "DrainIncomplete", "Pipeline clicks-1 is kept")
    stage(clicks, "Running", kept)
    stage_child(clicks, 1, "Paused", "recyclable-expired")
    stage_child(clicks, 2, "Pausing", "recyclable")
    analysis = {"analysisRunName": "monovertex-judged-1", "phase": "Running"}
    stage_trial(MonoVertexRollout.create(ns, "judged"), "Waiting for its run", analysis=analysis)
    failure = {"assessmentResult": "Failure", "failureReasons": ["it has 0 of 2 pods ready"]}
    stage_trial(MonoVertexRollout.create(ns, "bad"), "Its trial has failed", **failure)
    controller = ControllerRollout.create(ns)
    stuck = condition("ChildResourcesHealthy", "Degraded") | {"status": "False"}
    report(controller, conditions=[stuck], message="Its pod has not started")

    names = ("orders", "monovertex/judged", "bad", "controller/numaflow-controller")
    views = [cli("status"), *(cli("status", name).partition("\nGraph")[0] for name in names)]
    assert_golden("status-trials.txt", normalised("\n".join(views), ns))
    assert_golden("status-trials.json", normalised(cli("status", "bad", "-o", "json"), ns))
    assert "hush" not in cli("status", "-o", "json") + "".join(views)
    assert "MonoVertexRollout bad is Failed" in cli.run("status", "--wait", status=1).stderr


def test_promote_says_why_it_cannot(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    assert "no rollout twin" in cli.fails("promote", "twin")
    pipeline, mono = PipelineRollout.create(ns, "twin"), MonoVertexRollout.create(ns, "twin")
    assert "pipelinerollouts/twin or monovertexrollouts/twin" in cli.fails("promote", "twin")
    assert "has not yet seen" in cli.fails("promote", "pipeline/twin")
    stage(pipeline, "Running")
    assert "has no trial" in cli.fails("promote", "pipeline/twin")
    assert "never has a trial" in cli.fails("promote", ControllerRollout.create(ns).name)

    stage_trial(mono, "Its trial has failed", assessmentResult="Failure")
    cli("suspend", "monovertex/twin")
    assert "is suspended" in cli.fails("promote", "monovertex/twin")
    assert not label(ns.get(mono.child_kind, "twin-1"), FORCE_PROMOTE)
    cli("resume", "monovertex/twin")
    assert cli.json("promote", "monovertex/twin")["child"] == "twin-1"
    assert label(ns.get(mono.child_kind, "twin-1"), FORCE_PROMOTE) == "true"
    # No operator runs here, so `--wait` would otherwise end on the old verdict.
    assert cli.json("status", "monovertex/twin")["rollouts"][0]["state"] == "Progressing"

    ns.delete(mono.child_kind, "twin-1")
    assert "does not exist yet" in cli.fails("promote", "monovertex/twin")


def graph(*edges: str) -> Object:
    """The spec with these edges, each written "from to"."""
    pairs = [edge.split() for edge in edges]
    starts, ends = ({pair[side] for pair in pairs} for side in (0, 1))

    def role(name: str) -> Object:
        if name not in ends:
            return {"source": {"kafka": {}}}
        return (
            {"udf": {"container": {"image": "a/b:v1"}}} if name in starts else {"sink": {"log": {}}}
        )

    names = dict.fromkeys(name for pair in pairs for name in pair)
    return {
        "vertices": [{"name": name} | role(name) for name in names],
        "edges": [{"from": start, "to": end} for start, end in pairs],
    }


def drawn(cli: Cli, ns: Namespace, name: str, spec: Object) -> str:
    PipelineRollout.create(ns, name, spec=spec)
    return cli.on(ns)("status", name).partition("Graph\n")[2]


def test_the_graphs(cli: Cli, ns: Namespace) -> None:
    specs = {
        "diamond": graph("in a", "in b", "in c", "a out", "b out", "c out"),
        "sources": graph("x a", "y a", "z b", "a out", "b out", "a audit"),
        "cycles": graph("in out", "in a", "a a", "a b", "b a", "b out"),
        "wide": graph(*(f"in sink-{number}" for number in range(18))),
    }
    assert_golden("graphs.txt", "\n".join(drawn(cli, ns, *each) for each in specs.items()))


def test_a_huge_graph_fits_the_width(cli: Cli, ns: Namespace) -> None:
    middle = [f"v{number}" for number in range(498)]
    fan = graph(*(f"in {name}" for name in middle), *(f"{name} out" for name in middle))
    for name, spec in {"fan": fan, "chain": pipeline_spec(*middle)}.items():
        picture = drawn(cli, ns, name, spec)
        assert (picture.count("●"), picture.count("○")) == (499, 1)
        assert max(map(len, picture.splitlines())) <= 80


def test_wait_fails_with_the_rollout(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)

    def complaint(*flags: str) -> str:
        return cli.run("status", "--wait", *flags, status=1).stderr

    assert "no rollouts to wait for" in cli.fails("status", "--wait")
    rollout = PipelineRollout.create(ns)
    assert "timed out" in complaint("--timeout", "0s")
    report(rollout, phase="Failed")
    assert "hello is Failed" in complaint()
    report(rollout, condition("UpgradeBlocked", "Undrained"))
    assert "hello is Blocked" in complaint()

    rollout.update({RPU: 6})  # The block was of the spec before.
    with cli.in_terminal("status", "hello", "--wait") as terminal:
        terminal.expect("Progressing")
        rollout.delete()
        assert terminal.finish() == 1
    assert "has been deleted" in terminal.text


def test_watch_redraws_until_interrupted(cli: Cli, ns: Namespace) -> None:
    rollout = PipelineRollout.create(ns)
    with cli.on(ns).in_terminal("status", "hello", "--watch") as terminal:
        terminal.expect("Progressing")
        report(rollout)
        terminal.expect("Healthy")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 0
    assert terminal.text.count("\x1b[H") >= 2


def test_a_suspension_holds_a_change_and_wait_sees_it_through(
    cli: Cli, pipeline: PipelineRollout
) -> None:
    cli = cli.on(pipeline.ns)
    assert cli("suspend", "hello") == "PipelineRollout/hello suspended\n"
    pipeline.update({IMAGE: "cat:v2"})

    with cli.in_terminal("status", "hello", "--wait") as terminal:
        terminal.expect("Suspended")
        assert cli("resume", "hello") == "PipelineRollout/hello resumed\n"
        assert terminal.finish() == 0
    assert terminal.text.endswith("hello: Healthy\r\n")
    assert pipeline.child_value(IMAGE) == "cat:v2"

    pipeline.pause()
    assert cli.json("status", "hello", "--wait")["rollouts"][0]["state"] == "Paused"


def test_suspend_for_a_while_and_never_by_a_guess(cli: Cli, ns: Namespace) -> None:
    cli = cli.on(ns)
    isb, pipeline = IsbRollout.create(ns, "twin"), PipelineRollout.create(ns, "twin")
    assert "there are two rollouts named twin" in cli.fails("suspend", "twin")
    assert "no rollout absent" in cli.fails("resume", "absent")

    earliest = timestamp(timedelta(minutes=30))
    printed = cli.json("suspend", "isb/twin", "--for", "30m")
    until = dig(isb.get(), "metadata", "annotations", SUSPEND)
    assert earliest <= until <= timestamp(timedelta(minutes=30, seconds=1))
    identity = {"kind": isb.kind.name, "namespace": ns.name, "name": "twin"}
    assert printed == identity | {"suspended": True, "until": until}
    assert "annotations" not in pipeline.get()["metadata"]
