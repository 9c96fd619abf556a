"""`trimtab plan` against a cluster: what it says is what the operator then does."""

import json
import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, ISB_ROLLOUT, PIPELINE, PIPELINE_ROLLOUT, VERTEX, Kind
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli, account, manifest, steps, stream
from tests.e2e.harness.config import set_change_rules, set_namespace_strategy
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    PARENT,
    IsbRollout,
    PipelineRollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    IMAGE,
    ISB_NAME,
    REPLICAS,
    RPU,
    TO_REDUCE,
    VERSION,
    Edits,
    pipeline_spec,
)
from tests.e2e.harness.webhook import DeniedError, mutating_webhook

PLAN = ("plan", "-f", "-")
RISKY: Edits = {IMAGE: "cat:v2"}
TRIED = {"strategy": {"upgradeStrategy": "progressive"}}
WRITES = {"Create", "Update", "Replace"}

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def hello(edits: Edits | None = None, **fields: object) -> str:
    return stream(manifest(PipelineRollout, None, edits, **fields))


def namespace_strategy(name: str) -> Object:
    labels = {"numaplane.numaproj.io/config": "namespace-level-config"}
    metadata = {"name": "strategy", "labels": labels}
    head = {"apiVersion": "v1", "kind": "ConfigMap"}
    return head | {"metadata": metadata, "data": {"upgradeStrategy": name}}


@dataclass(frozen=True)
class Case:
    classes: tuple[str, str]  # Of the ISB's change and the pipeline's.
    isb: Edits = field(default_factory=dict)
    pipeline: Edits = field(default_factory=dict)


CASES = {
    "direct": Case(("none", "direct"), pipeline={RPU: 6}),
    "risky": Case(("none", "risky"), pipeline=RISKY),
    "destructive": Case(("none", "destructive"), pipeline=pipeline_spec("dog")),
    "replace": Case(("none", "replace"), pipeline=TO_REDUCE),
    "ISB, risky": Case(("risky", "none"), isb={VERSION: "2.10.11"}),
}


def buffers(ns: Namespace) -> set[str]:
    """By the Vertices that the simulator has made. Each has one partition, and `in` no buffer."""
    return {f"{ns.name}-{name}-0" for name in ns.names(VERTEX) if not name.endswith("-in")}


def assert_steps_taken(entry: Object, journal: Journal, kind: Kind, child_kind: Kind) -> None:
    recorded = [dig(it, "status", "upgrade", "step") for it in journal.states(kind)]
    taken = [step for step, _ in groupby(filter(None, recorded))]
    planned = [step for step in steps(entry) if step not in WRITES]
    # A replacement is born running, so it may be healthy by the time that it is deployed.
    if "Replace" in steps(entry) and taken[-1] == "Deploying":
        taken.append("Resuming")
    assert taken == planned

    done = {"Update": journal.updates(child_kind), "Replace": journal.deletions(child_kind)}
    assert {write for write, made in done.items() if made} == WRITES.intersection(steps(entry))


def assert_done_as_planned(
    ns: Namespace, journal: Journal, of_isb: Object, of_pipeline: Object
) -> None:
    for entry, rollout in ((of_isb, IsbRollout), (of_pipeline, PipelineRollout)):
        if entry["action"] != "none":
            assert_steps_taken(entry, journal, rollout.kind, rollout.child_kind)
        for event in rollout(ns).events("UpgradeStarted"):
            assert entry["action"] == "none" or f"class {entry['class']}" in event["message"]
    paused = {it.after["metadata"]["labels"][PARENT] for it in journal.pauses()}
    own = {of_pipeline["name"]} if "Pausing" in steps(of_pipeline) else set()
    assert paused == own.union(of_isb["pausedPipelines"])


def check(cli: Cli, ns: Namespace, case: Case, apply: Callable[[str], object]) -> None:
    pipeline, isb = deploy(ns), IsbRollout(ns)
    files = stream(manifest(IsbRollout, None, case.isb)) + hello(case.pipeline)
    of_isb, of_pipeline = cli.json(*PLAN, stdin=files, status=1)["rollouts"]
    assert (of_isb["class"], of_pipeline["class"]) == case.classes
    before = buffers(ns)

    with Journal(ns, PIPELINE, ISB, PIPELINE_ROLLOUT, ISB_ROLLOUT) as journal:
        apply(files)
        isb.wait_settled()
        pipeline.wait_settled()

    assert_done_as_planned(ns, journal, of_isb, of_pipeline)
    foretold = {*of_isb["deletedBuffers"], *of_pipeline["deletedBuffers"]}
    wait_until(lambda: before - buffers(ns) == foretold, f"exactly {foretold} to go")
    assert not cli.json(*PLAN, stdin=files)["changed"]


def test_the_operator_does_as_planned(cli: Cli, plane: ControlPlane) -> None:
    def run(ns: Namespace, case: Case) -> None:
        check(cli.on(ns), ns, case, lambda files: ns.kubectl("apply", "-f", "-", stdin=files))

    in_namespaces(plane, CASES, run)


def test_a_pipeline_that_changes_with_its_isb_waits_for_it(
    cli: Cli, ns: Namespace, simulator: Simulator
) -> None:
    case = Case(("replace", "replace"), {REPLICAS: 5}, RISKY)

    def apply(_: str) -> None:
        """With the simulator frozen, the ISB cannot be done before the second change arrives."""
        simulator.process.send(signal.SIGSTOP)
        try:
            IsbRollout(ns).update(case.isb)
            ns.wait_for(ISB, IsbRollout(ns).nth(1))
            PipelineRollout(ns).update(case.pipeline)
            PipelineRollout(ns).wait_status(lambda it: it["observedGeneration"] == 2, "observed")
        finally:
            simulator.process.send(signal.SIGCONT)

    check(cli.on(ns), ns, case, apply)


def test_all_that_is_new_is_created_as_planned(cli: Cli, ns: Namespace) -> None:
    [alone] = cli.on(ns).json(*PLAN, stdin=hello(), status=1)["rollouts"]
    assert "there is no ISBServiceRollout" in alone["steps"][0]["message"]

    files = hello() + stream(manifest(IsbRollout))
    entries = cli.on(ns).json(*PLAN, stdin=files, status=1)["rollouts"]
    ns.kubectl("apply", "-f", "-", stdin=files)
    isb, pipeline = (name_of(it(ns).wait_settled()) for it in (IsbRollout, PipelineRollout))
    assert [step["message"] for entry in entries for step in entry["steps"]] == [
        f"Create ISB {isb}",
        f"Wait for ISB {isb} to be healthy",
        f"Create Pipeline {pipeline}",
    ]


def test_drift_counts_where_it_would_be_healed(
    cli: Cli, pipeline: PipelineRollout, operator: Operator
) -> None:
    cli = cli.on(pipeline.ns)
    operator.stop()
    pipeline.edit_child({RPU: 500})

    [entry] = cli.json(*PLAN, stdin=hello(), status=1)["rollouts"]
    assert entry["action"] == "heal"
    assert [(it["before"], it["after"]) for it in entry["changes"]] == [(500, 5)]

    warn = {"mode": "Warn"}
    pipeline.configure(heal=warn)
    assert cli(*PLAN, stdin=hello(heal=warn)) == "1 rollout: 1 unchanged\n"
    [entry] = cli.json(*PLAN, stdin=hello(RISKY, heal=warn), status=1)["rollouts"]
    assert {it["path"] for it in entry["changes"]} == {RPU, IMAGE}


def test_it_follows_the_clusters_config_and_annotations(
    cli: Cli, pipeline: PipelineRollout
) -> None:
    ns = pipeline.ns

    def steps_of(edits: Edits) -> list[str]:
        return steps(cli.on(ns).json(*PLAN, stdin=hello(edits), status=1)["rollouts"][0])

    pipeline.annotate(ALLOW_DATA_LOSS)
    assert steps_of(RISKY) == ["Undrained", "Update"]
    declared = manifest(PipelineRollout)
    declared["metadata"]["annotations"] = {ALLOW_DATA_LOSS: "true"}
    ns.kubectl("apply", "-f", "-", stdin=stream(declared))
    assert "Pausing" in steps_of(RISKY)  # An apply now takes the annotation away.

    set_change_rules(ns.plane, pipeline={"recreate": [{"path": "spec.limits"}]})
    set_namespace_strategy(ns, "no-strategy")
    assert steps_of({"limits.readBatchSize": 1}) == ["Undrained", "Replace"]


def test_it_writes_nothing_and_needs_only_to_read(cli: Cli, pipeline: PipelineRollout) -> None:
    ns = pipeline.ns
    files = stream(
        manifest(IsbRollout, None, {VERSION: "2.10.11"}),
        manifest(PipelineRollout, None, TO_REDUCE),
        manifest(PipelineRollout, "fresh"),
    )
    writer, traffic = account(ns, "writer", "*")
    full = cli.on(ns, writer).run(*PLAN, "-o", "json", stdin=files, status=1)
    assert {it.verb for it in traffic.requests() if it.is_dry_run} >= {"create", "update"}
    assert not traffic.writes()
    settings, policies = full.stderr.splitlines()  # Both are of the system namespace.
    assert "ConfigMaps that cannot be read" in settings
    assert "RolloutPolicies that cannot be read" in policies

    reader, _ = account(ns, "reader", "get", "list")
    limited = cli.on(ns, reader).run(*PLAN, "-o", "json", stdin=files, status=1)
    assert json.loads(limited.stdout) == json.loads(full.stdout)
    assert limited.stderr.count("planning without dry runs") == 1


def test_a_refusal_is_foreseen_without_quoting_env(cli: Cli, pipeline: PipelineRollout) -> None:
    def refuse(child: Object) -> None:
        if "cat:v2" in str(child["spec"]):
            raise DeniedError(f"not this: {child['spec']['vertices'][1]}")

    cli = cli.on(pipeline.ns)
    secret = hello({**RISKY, "vertices[cat].udf.container.env": [{"name": "A", "value": "hush"}]})
    with mutating_webhook(pipeline.ns, refuse, PIPELINE):
        assert "not this" in cli.fails(*PLAN, stdin=hello(RISKY))
        withheld = cli.fails(*PLAN, stdin=secret)
        assert "hush" in cli.fails(*PLAN, "--show-env", stdin=secret)
    assert "refused" in withheld
    assert "hush" not in withheld


def test_pipelines_that_follow_their_isb_are_named(cli: Cli, ns: Namespace) -> None:
    """The model test holds such plans to what then happens."""
    deploy(ns)
    tried = manifest(IsbRollout, None, {VERSION: "2.10.11"})
    strategy = namespace_strategy("progressive")
    report = cli.on(ns).json(*PLAN, stdin=stream(tried, strategy), status=1)
    assert [(it["name"], it["route"], it["replaced"]) for it in report["rollouts"]] == [
        ("default", "trial", True),
        ("hello", "trial", True),
    ]
    text = cli.on(ns)(*PLAN, stdin=stream(tried | {"spec": tried["spec"] | TRIED}), status=1)
    assert f"Paused: {ns.name}/hello" in text


def test_an_isb_trial_waits_for_a_pipeline_that_cannot_move(cli: Cli, ns: Namespace) -> None:
    def is_promoted(strategy: Object, edits: Edits) -> bool:
        isb = manifest(IsbRollout, None, {VERSION: "2.10.11"})
        isb["spec"]["strategy"] = {"upgradeStrategy": "progressive"} | strategy
        paused = manifest(PipelineRollout, None, {**RISKY, DESIRED_PHASE: "Paused", **edits})
        paused["spec"] |= TRIED
        report = cli.on(ns).json(*PLAN, stdin=stream(isb, paused), status=1)
        return bool(report["rollouts"][0]["replaced"])

    deploy(ns)
    assert not is_promoted({}, {})
    assert is_promoted({"progressive": {"forcePromote": True}}, {})
    assert is_promoted({}, {ISB_NAME: "another"})


def test_a_rollout_over_a_plain_isb(cli: Cli, ns: Namespace) -> None:
    ns.create(ISB, {"metadata": {"name": "default"}, "spec": IsbRollout.default_spec})
    PipelineRollout.settled(ns)
    rollout = manifest(IsbRollout)
    assert "numaplane.numaproj.io/adopt" in cli.on(ns).fails(*PLAN, stdin=stream(rollout))
    rollout["metadata"]["annotations"] = {"numaplane.numaproj.io/adopt": "default"}
    (entry,) = cli.on(ns).json(*PLAN, stdin=stream(rollout), status=1)["rollouts"]
    assert (entry["action"], entry["replaced"]) == ("adopt", False)


def test_with_prune_what_the_files_lack_is_deleted(cli: Cli, ns: Namespace) -> None:
    deploy(ns)
    files = stream(manifest(IsbRollout))
    assert not cli.on(ns).json(*PLAN, stdin=files)["changed"]
    _, entry = cli.on(ns).json(*PLAN, "--prune", stdin=files, status=1)["rollouts"]
    assert (entry["action"], entry["deletedChildren"]) == ("delete", ["hello-0"])
    assert steps(entry) == ["Pausing", "Delete"]
