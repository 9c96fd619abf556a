"""`trimtab plan --from`, which needs no cluster."""

import json

import pytest

from tests.cluster.objects import Object
from tests.cluster.paths import MANIFESTS, REPOSITORY
from tests.e2e.harness.cli import (
    FILES,
    Cli,
    assert_golden,
    declare,
    global_config,
    manifest,
    planned,
    steps,
)
from tests.e2e.harness.rollouts import ALLOW_DATA_LOSS, INSTANCE, IsbRollout, PipelineRollout
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    GRACE,
    IMAGE,
    ISB_NAME,
    REPLICAS,
    RPU,
    TO_REDUCE,
    VERSION,
    Edits,
    pipeline_spec,
)

ENV = "vertices[cat].udf.container.env"


def pipeline(name: str, edits: Edits | None = None, **fields: object) -> Object:
    return manifest(PipelineRollout, name, edits, **fields)


def isb(name: str, edits: Edits | None = None) -> Object:
    return manifest(IsbRollout, name, edits)


def everything(cli: Cli, *flags: str) -> str:
    """The plan and its warnings."""
    result = cli.run(*FILES, *flags, status=1)
    return result.stdout + result.stderr


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_every_class_of_change(cli: Cli, output: str) -> None:
    names = ("same", "rate", "image", "renamed", "reduce", "grace", "policy", "gone")
    on_spare = pipeline("guest", {ISB_NAME: "spare"})
    resources = {"vertices[cat].udf.container.resources.limits.cpu": 0.1}
    new = [
        *(isb("default"), isb("spare", {REPLICAS: 5}), on_spare, pipeline("same")),
        pipeline("rate", {RPU: 6, **resources}),
        pipeline("image", {IMAGE: "\x1b[2J`@all`|<b>"}),
        pipeline("renamed", pipeline_spec("end")),
        pipeline("reduce", TO_REDUCE, strategy={"ppnd": {"onUndrained": "Proceed"}}),
        pipeline("grace", {GRACE: 60}),
        pipeline("policy", heal={"mode": "Warn"}),
        pipeline("fresh"),
    ]
    declare(cli, [isb("default"), isb("spare"), on_spare, *map(pipeline, names)], new)
    flags = ["-o", output] if output == "markdown" else []
    assert_golden("plan.md" if flags else "plan.txt", cli(*FILES, *flags, status=1))


def test_the_json(cli: Cli) -> None:
    old = [isb("default"), pipeline("hello")]
    declare(cli, old, [isb("default", {VERSION: "2.10.11"}), pipeline("hello", pipeline_spec())])
    assert_golden("plan.json", cli(*FILES, "-o", "json", status=1))


def test_the_readme_shows_real_output(cli: Cli) -> None:
    old = MANIFESTS / "examples" / "pipelinerollout.yaml"
    new = old.read_text().replace(":stable", ":v2")
    output = cli("plan", "-f", "-", "--from", old, stdin=new, status=1)
    assert output in (REPOSITORY / "README.md").read_text()


def test_the_exit_codes(cli: Cli) -> None:
    declare(cli, [pipeline("a")], [pipeline("a", {IMAGE: "cat:v2"})])
    for flags, status in {"": 1, "--fail-on risky": 1, "--fail-on destructive": 0}.items():
        assert cli(*FILES, *flags.split(), status=status).startswith("1 rollout: 1 risky\n")
    assert cli("plan", "-f", "old.json", "--from", "old.json") == "1 rollout: 1 unchanged\n"
    declare(cli, [pipeline("a")], [pipeline("a", {RPU: 5.0, DESIRED_PHASE: "Running"})])
    assert cli(*FILES) == "1 rollout: 1 unchanged\n"

    declare(cli, [pipeline("a")], [])
    assert cli(*FILES, status=1).startswith("1 rollout: 1 deleted\n")

    declare(cli, [], [pipeline("a", {RPU: "many"})])
    assert "new.json:1: PipelineRollout a: " in cli.fails(*FILES)
    declare(cli, [], [pipeline("a"), pipeline("a")])
    assert "new.json:2: PipelineRollout a: metadata.name: is declared twice" in cli.fails(*FILES)


def test_a_new_pipeline_waits_only_for_a_new_isb(cli: Cli) -> None:
    assert steps(planned(cli, [], [pipeline("a")])) == ["Create"]
    assert steps(planned(cli, [isb("default")], [isb("default"), pipeline("a")])) == ["Create"]
    entry = planned(cli, [], [pipeline("a"), isb("default")])
    assert steps(entry) == ["Wait", "Create"]
    assert entry["steps"][0]["message"] == "Wait for ISB default-0 to be healthy"


def test_a_pipeline_that_was_paused_may_still_hold_messages(cli: Cli) -> None:
    paused = {DESIRED_PHASE: "Paused"}
    entry = planned(cli, [pipeline("a", paused)], [pipeline("a", paused | pipeline_spec())])
    assert steps(entry) == ["Pausing", "Update", "Deploying"]
    assert entry["steps"][0]["message"].endswith("If it has not, block")


def test_consent_to_loss_is_a_change(cli: Cli) -> None:
    consenting = pipeline("a")
    consenting["metadata"]["annotations"] = {ALLOW_DATA_LOSS: "true"}
    [change] = planned(cli, [pipeline("a")], [consenting])["changes"]
    assert (change["class"], change["after"]) == ("none", "true")
    assert "Pausing" in steps(planned(cli, [consenting], [pipeline("a", pipeline_spec())]))


def test_a_shorter_history_is_a_change_that_reaches_no_child(cli: Cli) -> None:
    shorter = pipeline("a")
    shorter["spec"]["revisionHistoryLimit"] = 2
    [change] = planned(cli, [pipeline("a")], [shorter])["changes"]
    assert change["path"].endswith("revisionHistoryLimit")
    assert (change["class"], change["after"]) == ("none", 2)


def test_another_instance_is_not_called_safe(cli: Cli) -> None:
    moved = pipeline("a")
    moved["spec"]["pipeline"]["metadata"] = {"annotations": {INSTANCE: "1"}}
    entry = planned(cli, [pipeline("a")], [moved])
    assert [entry["class"], *(it["class"] for it in entry["changes"])] == ["replace", "replace"]


def test_config_maps_among_the_files_count(cli: Cli) -> None:
    config = global_config(defaultUpgradeStrategy="no-strategy")
    entry = planned(cli, [pipeline("a")], [config, pipeline("a", {IMAGE: "cat:v2"})])
    assert steps(entry) == ["Undrained", "Update"]


@pytest.mark.parametrize("flags", ["", "-o json", "-o markdown"])
def test_env_values_are_hidden_unless_asked_for(cli: Cli, flags: str) -> None:
    def env(value: str) -> Edits:
        return {ENV: [{"name": "TOKEN", "value": value}], "extra.env": {"KEY": value}}

    old = [pipeline("edited", env("hush-1")), pipeline("added"), pipeline("cut", env("hush-2"))]
    new = [
        pipeline("edited", env("hush-3")),
        pipeline("added", env("hush-4")),
        pipeline("cut", pipeline_spec()),
        pipeline("fresh", env("hush-5")),
    ]
    declare(cli, old, new)
    hidden = everything(cli, *flags.split())
    assert "TOKEN" in hidden
    assert "hush" not in hidden
    shown = everything(cli, *flags.split(), "--show-env")
    assert all(f"hush-{number}" in shown for number in (1, 2, 3, 4))


@pytest.mark.parametrize("flags", ["", "-o json", "-o markdown"])
def test_no_format_shows_a_secret_or_turns_text_round(cli: Cli, flags: str) -> None:
    def version(value: str) -> Object:
        pair = [{"name": "TOKEN", "value": f"hush-{value}"}]
        rollout = pipeline("a", strategy={"analysis": {"args": pair}})
        spec = rollout["spec"]["pipeline"]["spec"]
        container = {"settings": {"Env": pair}, "args": [f"\u202e{value}"]}
        spec["vertices"][1]["udf"]["container"] |= container
        spec["novelty"] = {f"\u2066{value}": 1}
        copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"env": pair})}
        rollout["spec"]["pipeline"]["metadata"] = {"annotations": copy}
        return rollout

    declare(cli, [version("old")], [version("new")])
    hidden = everything(cli, *flags.split())
    assert hidden.count("(hidden)") == 6
    assert not [each for each in ("hush", "\u202e", "\u2066") if each in hidden]
    assert everything(cli, *flags.split(), "--show-env").count("hush") == 6


@pytest.mark.parametrize("env", ["A=hush", ["A=hush"], [{"name": "A", "value": ["hush"]}]])
def test_an_ill_typed_env_is_not_quoted(cli: Cli, env: object) -> None:
    declare(cli, [], [pipeline("a", {ENV: env})])
    complaint = cli.fails(*FILES)
    assert ".env" in complaint
    assert "hush" not in complaint


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_consent(cli: Cli, no_color: str, coloured: bool) -> None:
    declare(cli, [], [pipeline("a")])
    cli.environment["NO_COLOR"] = no_color
    with cli.in_terminal(*FILES) as terminal:
        assert terminal.finish() == 1
    assert ("\x1b[" in terminal.text) == coloured


def test_equal_changes_are_told_once_and_the_worst_first(cli: Cli) -> None:
    names = [f"p{number}" for number in range(30)]
    old = [*map(pipeline, names), pipeline("z")]
    new = [*(pipeline(name, {IMAGE: "cat:v2"}) for name in names), pipeline("z", pipeline_spec())]
    declare(cli, old, new)
    for flags in ([], ["-o", "markdown"]):
        text = cli(*FILES, *flags, status=1)
        assert text.count("cat:v2") == 1
        assert text.index("31 rollouts") < text.index(": destructive") < text.index(": risky")
        assert all(f"default/{name}" in text for name in names)
    assert len(cli(*FILES, status=1).splitlines()) < 65


def test_a_change_that_would_lose_messages_is_not_told_with_one_that_would_not(cli: Cli) -> None:
    proceeds = {"ppnd": {"onUndrained": "Proceed"}}
    old = [pipeline("a"), pipeline("b", strategy=proceeds)]
    new = [pipeline("a", pipeline_spec()), pipeline("b", pipeline_spec(), strategy=proceeds)]
    declare(cli, old, new)
    assert "lose what is in the buffers" in " ".join(cli(*FILES, status=1).split())


def test_an_invalid_rollout_may_still_run_something(cli: Cli) -> None:
    declare(cli, [pipeline("a", {RPU: "many"})], [])
    assert "Deleted: default/a" in cli.run(*FILES, "--fail-on", "destructive", status=1).stdout


def config_map(role: str, **data: str) -> Object:
    metadata = {"name": role, "labels": {"numaplane.numaproj.io/config": role}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def test_rules_in_a_namespace_where_trimtab_may_not_run_are_named(cli: Cli) -> None:
    rules = config_map("usde-config", pipeline="dataLoss: []")
    rules["metadata"]["namespace"] = "team"
    declare(cli, [pipeline("a")], [pipeline("a"), rules])
    assert "as if Trimtab ran in team" in cli.run(*FILES, status=1).stderr
    cli(*FILES, "--system-namespace", "team", status=1)


def test_to_remove_a_protection_is_a_consent_too(cli: Cli) -> None:
    careless = global_config(defaultUpgradeStrategy="no-strategy")
    careful = config_map("namespace-level-config", upgradeStrategy="pause-and-drain")
    own = pipeline("a", strategy={"upgradeStrategy": "progressive"})
    for old, new in (([careful], []), ([own], [pipeline("a")])):
        declare(cli, [careless, *old], [careless, *new])
        assert len(cli.json(*FILES, "--fail-on", "destructive", status=1)["consents"]) == 1


def allowing_loss(rollout: Object) -> Object:
    rollout["metadata"]["annotations"] = {ALLOW_DATA_LOSS: "true"}
    return rollout


@pytest.mark.parametrize(
    "consenting",
    [
        [allowing_loss(pipeline("a"))],
        [pipeline("a", strategy={"ppnd": {"onUndrained": "Proceed"}})],
        [pipeline("a", strategy={"upgradeStrategy": "no-strategy"})],
        [pipeline("a"), global_config(defaultUpgradeStrategy="no-strategy")],
        [pipeline("a"), config_map("usde-config", pipeline="dataLoss: []")],
    ],
)
def test_a_new_consent_counts_as_destructive(cli: Cli, consenting: list[Object]) -> None:
    declare(cli, [pipeline("a")], consenting)
    assert "Consent to losing messages" in cli(*FILES, "--fail-on", "risky", status=1)
    assert len(cli.json(*FILES, "--fail-on", "destructive", status=1)["consents"]) == 1
    declare(cli, consenting, consenting)
    assert cli.json(*FILES)["consents"] == []


def test_the_consent_of_an_isb_shows_in_the_plans_of_its_pipelines(cli: Cli) -> None:
    replaced = isb("default", {REPLICAS: 5})
    for consent, otherwise in [({}, "block"), ({ALLOW_DATA_LOSS: "true"}, "in the buffers")]:
        replaced["metadata"]["annotations"] = consent
        declare(cli, [isb("default"), pipeline("a")], [replaced, pipeline("a")])
        entries = {it["name"]: it for it in cli.json(*FILES, status=1)["rollouts"]}
        assert entries["a"]["route"] == "drain"
        assert entries["a"]["steps"][0]["message"].endswith(otherwise)


def test_a_pipeline_that_resumes_while_its_isb_is_replaced_opens_windows(cli: Cli) -> None:
    before = [isb("default"), pipeline("a", {**TO_REDUCE, DESIRED_PHASE: "Paused"})]
    declare(cli, before, [isb("default", {REPLICAS: 5}), pipeline("a", TO_REDUCE)])
    entries = {it["name"]: it for it in cli.json(*FILES, status=1)["rollouts"]}
    assert entries["a"]["route"] == "blocked"


@pytest.mark.parametrize("home", ["default", "spare"])
def test_a_pipeline_that_cannot_move_holds_the_trial_of_the_isb_that_it_names(
    cli: Cli, home: str
) -> None:
    strategy = {"upgradeStrategy": "progressive"}
    tried = manifest(IsbRollout, "default", {VERSION: "2.10.11"}, strategy=strategy)
    before = [isb("default"), isb("spare"), pipeline("a", {**TO_REDUCE, ISB_NAME: home})]
    declare(cli, before, [tried, isb("spare"), pipeline("a", {**TO_REDUCE, ISB_NAME: "default"})])
    entries = {it["name"]: it for it in cli.json(*FILES, status=1)["rollouts"]}
    assert entries["a"]["route"] == "blocked"
    assert not entries["default"]["replaced"]
    assert "Wait for PipelineRollout a," in entries["default"]["steps"][-2]["message"]


def test_a_removed_file_shows_what_would_go(cli: Cli) -> None:
    declare(cli, [isb("default"), pipeline("a"), pipeline("b")], [pipeline("b")])
    entries = {it["name"]: it for it in cli.json(*FILES, status=1)["rollouts"]}
    assert (entries["a"]["route"], entries["a"]["deletedChildren"]) == ("drain", ["a-0"])
    assert entries["a"]["deletedBuffers"] == ["default-a-0-cat-0", "default-a-0-out-0"]
    assert steps(entries["default"]) == ["Blocked", "Delete"]
    assert "in use by Pipeline b-0." in entries["default"]["steps"][0]["message"]

    declare(cli, [isb("default"), pipeline("a")], [])
    assert [it["route"] for it in cli.json(*FILES, status=1)["rollouts"]] == ["drain", "direct"]


def test_a_slip_is_refused_unless_it_is_deployed(cli: Cli) -> None:
    slip: Edits = {"vertices[cat].scael": {"max": 2}}
    declare(cli, [pipeline("a")], [pipeline("a", slip)])
    assert cli.fails(*FILES).startswith("new.json:1: PipelineRollout a: spec.pipeline.spec.vert")
    declare(cli, [pipeline("a", slip)], [pipeline("a", {**slip, DESIRED_PHASE: "Paused"})])
    assert cli.run(*FILES, status=1).stderr.startswith("new.json:1: warning: ")
    paused = pipeline("a", {DESIRED_PHASE: "Paused"}, heals={})
    declare(cli, [pipeline("a", heals={})], [paused])
    assert "Paused: default/a" in cli.run(*FILES, status=1).stdout
    declare(cli, [pipeline("a", slip)], [pipeline("a")])
    assert cli.json(*FILES, status=1)["rollouts"][0]["action"] == "update"
