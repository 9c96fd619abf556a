"""`trimtab plan` on trials, riders, MonoVertices and controllers, with and without a cluster."""

import json

import pytest

from tests.cluster import kinds
from tests.cluster.objects import Object
from tests.cluster.programs import Operator
from tests.e2e.harness.cli import (
    FILES,
    Cli,
    account,
    assert_golden,
    declare,
    global_config,
    manifest,
    planned,
    steps,
    stream,
)
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.controllers import NEW_VERSION, ControllerRollout, controllers_enabled
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.riders import autoscaler, budget, permit, rider
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout, deploy
from tests.e2e.harness.specs import IMAGE, SINK_IMAGE, TO_REDUCE, VERSION, Edits, pipeline_spec
from tests.e2e.harness.trials import (
    ENDLESS,
    fail_trial,
    progressive,
    set_image,
    wait_trial,
    wait_unready_promotion,
)

PLAN = ("plan", "-f", "-")
TRIAL = ["Trial", "Assess", "Promote"]
NEW_SINK: Edits = {SINK_IMAGE: "sink:v2"}


def tried(name: str, edits: Edits | None = None, **fields: object) -> Object:
    return manifest(PipelineRollout, name, edits, strategy=progressive("10,200,60,10"), **fields)


def mono(edits: Edits | None = None, **fields: object) -> Object:
    return manifest(MonoVertexRollout, None, edits, **fields)


def secret(value: str, name: str = "token") -> Object:
    return rider(kinds.SECRET, name, stringData={"key": value})


def messages(entry: Object) -> list[str]:
    return [each["message"] for each in entry["steps"]]


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_every_kind_and_strategy(cli: Cli, output: str) -> None:
    each = budget("each") | {"perVertex": True}
    scaler = autoscaler(PipelineRollout)
    old = [
        manifest(ControllerRollout),
        tried("renamed", riders=[budget(), scaler]),
        tried("reduce", TO_REDUCE),
        tried("ridden", riders=[budget(), budget("gone"), secret("a")]),
        manifest(PipelineRollout, "longer", riders=[each]),
        mono(),
        manifest(MonoVertexRollout, "gone"),
    ]
    new = [
        old[0],
        tried("renamed", pipeline_spec("end"), riders=[budget(), scaler]),
        tried("reduce", {**TO_REDUCE, IMAGE: "cat:v2"}),
        tried("ridden", riders=[budget(unavailable=2), secret("a"), each]),
        manifest(PipelineRollout, "longer", pipeline_spec("cat", "dog"), riders=[each]),
        mono(NEW_SINK),
        manifest(MonoVertexRollout, "fresh", riders=[secret("a")]),
    ]
    declare(cli, old, new)
    flags = ["-o", output] if output == "markdown" else []
    assert_golden("plan-trials.md" if flags else "plan-trials.txt", cli(*FILES, *flags, status=1))


def test_a_trial_loses_no_buffer(cli: Cli) -> None:
    entry = planned(cli, [tried("a")], [tried("a", pipeline_spec())])
    assert (entry["class"], steps(entry), entry["deletedBuffers"]) == ("destructive", TRIAL, [])


def test_an_isbs_trial_moves_each_pipeline_by_its_own_strategy(cli: Cli) -> None:
    pipelines = [tried("tried"), manifest(PipelineRollout, "drained")]
    old, new = (
        manifest(IsbRollout, None, edits, strategy=progressive())
        for edits in (None, {VERSION: "2.10.11"})
    )
    declare(cli, [old, *pipelines], [new, *pipelines])
    isb, on_trial, drained = cli.json(*FILES, status=1)["rollouts"]
    assert steps(isb) == steps(on_trial) == TRIAL
    assert isb["deletedBuffers"] == on_trial["deletedBuffers"] == isb["pausedPipelines"] == []
    assert steps(drained) == ["Pausing", "Replace", "Deploying", "Resuming"]


def test_a_controller_pauses_pipelines_unless_the_strategy_is_progressive(cli: Cli) -> None:
    old = [manifest(ControllerRollout), manifest(PipelineRollout, "a"), mono()]
    new = [manifest(ControllerRollout, None, {"version": NEW_VERSION}), *old[1:]]
    declare(cli, old, new)
    controller, *others = cli.json(*FILES, status=1)["rollouts"]
    assert (controller["class"], controller["pausedPipelines"]) == ("risky", ["a"])
    assert steps(controller) == ["Pausing", "Update", "Deploying"]
    assert [it["action"] for it in others] == ["none", "none"]

    declare(cli, old, [global_config(defaultUpgradeStrategy="progressive"), *new])
    assert cli.json(*FILES, status=1)["rollouts"][0]["pausedPipelines"] == []


def test_only_a_progressive_rider_starts_a_trial(cli: Cli) -> None:
    def plan(**switches: bool) -> Object:
        old, new = (tried("a", riders=[it | switches]) for it in (budget(selector={}), budget()))
        return planned(cli, [old], [new])

    assert steps(plan(progressive=True)) == ["Trial", "Rider", "Assess", "Promote"]
    entry = plan()
    assert messages(entry) == ["Update PodDisruptionBudget budget-a-0"]
    assert [(it["change"], it["paths"]) for it in entry["riders"]] == [
        ("changed", ["spec.selector"])
    ]


def test_riders_are_permitted_unless_the_files_say_otherwise(cli: Cli) -> None:
    old = [mono(riders=[secret("a")])]
    config = global_config(permittedRiders=permit(kinds.DISRUPTION_BUDGET))
    entry = planned(cli, old, [config, mono(riders=[budget()])])
    assert messages(entry) == [
        "Create PodDisruptionBudget budget-mono-0",
        "Delete Secret token-mono-0",
    ]
    declare(cli, [], [config, *old])
    assert "kind Secret is not permitted" in cli.fails(*FILES)


@pytest.mark.parametrize("flags", ["", "-o json", "-o markdown"])
def test_no_value_of_a_rider_is_ever_shown(cli: Cli, flags: str) -> None:
    old = mono(riders=[secret("hush-1"), secret("hush-2", "gone")])
    new = mono(riders=[secret("hush-3"), secret("hush-4", "fresh")], extras=[secret("hush-6")])
    others = [tried(name, riders=[secret("hush-5")]) for name in ("deleted", "created")]
    declare(cli, [old, others[0]], [new, others[1]])
    result = cli.run(*FILES, *flags.split(), "--show-env", status=1)
    output = result.stdout + result.stderr
    assert "stringData.key" in output
    assert "hush" not in output
    assert "aHVzaC" not in output, "in base64"


@pytest.mark.usefixtures("simulator", "operator")
def test_a_standing_trial_goes_on_or_ends(cli: Cli, ns: Namespace) -> None:
    strategy = progressive(ENDLESS)
    rollout = MonoVertexRollout.settled(ns, strategy=strategy)

    def plan(edits: Edits | None = None) -> Object:
        files = stream(mono(edits, strategy=strategy))
        return dict(cli.on(ns).json(*PLAN, stdin=files, status=1)["rollouts"][0])

    assert messages(plan(NEW_SINK))[0].startswith("Beside MonoVertex mono-0, create mono-1")
    set_image(rollout, "sink:v2")
    wait_trial(rollout, "mono-1")
    entry = plan(NEW_SINK)
    assert messages(entry) == ["Go on with the trial of mono-1"]
    assert [it["path"] for it in entry["changes"]] == [SINK_IMAGE], "temporary scale is no change"
    assert steps(plan({SINK_IMAGE: "sink:v3"})) == ["Retire", *TRIAL]
    assert steps(plan()) == ["Retire"]

    set_image(rollout, "sink:v1")
    rollout.wait_settled("mono-0")
    fail_trial(rollout, "mono-2", "pending:v2")
    entry = plan({SINK_IMAGE: "pending:v2"})
    assert messages(entry) == ["Leave the failed trial of mono-2 as it is"]
    cli.on(ns)("promote", "mono")
    wait_unready_promotion(rollout, "mono-2")


@pytest.mark.usefixtures("simulator")
def test_live_riders_and_controllers(cli: Cli, ns: Namespace, idle_operator: Operator) -> None:
    set_global_config(ns.plane, {"permittedRiders": permit(kinds.SECRET, kinds.DISRUPTION_BUDGET)})
    with controllers_enabled(ns.plane):  # That also gives the rights for Secrets.
        idle_operator.start()
        ControllerRollout.settled(ns)
        riders = [secret("hush-1"), budget()]
        deploy(ns, riders=riders)
        idle_operator.stop()

    same = stream(manifest(ControllerRollout), manifest(PipelineRollout, riders=riders))
    assert cli.on(ns)(*PLAN, stdin=same) == "2 rollouts: 2 unchanged\n"
    files = stream(
        manifest(ControllerRollout, None, {"version": NEW_VERSION}),
        manifest(PipelineRollout, riders=[secret("hush-2"), budget("other")]),
    )
    report = cli.on(ns).json(*PLAN, stdin=files, status=1)
    controller, pipeline = report["rollouts"]
    assert controller["pausedPipelines"] == ["hello"]
    assert messages(pipeline) == [
        "Update Secret token-hello-0",
        "Create PodDisruptionBudget other-hello-0",
        "Delete PodDisruptionBudget budget-hello-0",
    ]
    assert "hush" not in str(report)

    reader, _ = account(ns, "reader", "get", "list")
    limited = cli.on(ns, reader).run(*PLAN, "-o", "json", stdin=files, status=1)
    assert json.loads(limited.stdout) == report
    assert limited.stderr.count("riders which cannot be read") == 1

    unknown = manifest(ControllerRollout, None, {"version": "9"})
    assert "Version 9 has no definition" in cli.on(ns).fails(*PLAN, stdin=stream(unknown))
    forbidden = mono(riders=[rider(kinds.CONFIG_MAP, "settings")])
    assert "ConfigMap is not permitted" in cli.on(ns).fails(*PLAN, stdin=stream(forbidden))
