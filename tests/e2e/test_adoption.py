"""Putting rollouts over Numaflow objects that are running already."""

from collections.abc import Callable
from copy import deepcopy

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, PIPELINE, Kind
from tests.cluster.objects import Object
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.cli import FILES, Cli, declare, steps, stream
from tests.e2e.harness.journal import Journal, assert_one_safe_upgrade, is_drained
from tests.e2e.harness.manifests import manifest, reference_to
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.plain import PlainPipeline, start_isb
from tests.e2e.harness.rollouts import (
    PARENT,
    PREFIX,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    RolloutT,
)
from tests.e2e.harness.specs import (
    IMAGE,
    ISB_NAME,
    RPU,
    VERSION,
    Edits,
    edit,
    pipeline_spec,
    read,
)
from tests.e2e.harness.traffic import Traffic, assert_at_rest
from tests.e2e.harness.trials import progressive, wait_promotion

ADOPT = f"{PREFIX}adopt"
TRACKING = "argocd.argoproj.io/tracking-id"
TYPES: tuple[type[Rollout], ...] = (IsbRollout, PipelineRollout, MonoVertexRollout)

Act = Callable[[IsbRollout, PipelineRollout], None]


def plain_objects(edits: dict[Kind, Edits] | None = None) -> list[Object]:
    """One of each kind, under the default names of the rollouts."""
    return [
        manifest(
            each.child_kind,
            each.default_name,
            spec=edit(deepcopy(each.default_spec), (edits or {}).get(each.child_kind, {})),
        )
        for each in TYPES
    ]


def run_plain(ns: Namespace) -> None:
    for each, obj in zip(TYPES, plain_objects(), strict=True):
        obj["metadata"]["annotations"] = {TRACKING: "app"}
        ns.create(each.child_kind, obj)
        ns.wait_phase(each.child_kind, each.default_name, "Running")


def adopting(
    rollout_type: type[RolloutT], ns: Namespace, name: str, child: str, edits: Edits | None = None
) -> RolloutT:
    spec = edit(deepcopy(rollout_type.default_spec), edits or {})
    metadata = {"name": name, "annotations": {ADOPT: child}}
    ns.create(rollout_type.kind, {"metadata": metadata, "spec": {rollout_type.key: {"spec": spec}}})
    return rollout_type(ns, name)


@pytest.mark.parametrize("crds", ["builtin", "full"])
@pytest.mark.usefixtures("simulator")
def test_what_wrap_writes_adopts_with_no_restart_or_else_creates(
    ns: Namespace, cli: Cli, operator: Operator, traffic: Traffic
) -> None:
    run_plain(ns)
    wrapped = cli("wrap", "-f", "-", stdin=stream(*plain_objects()))
    planned = cli.on(ns).json("plan", "-f", "-", stdin=wrapped, status=1)["rollouts"]
    assert [(it["action"], it["changes"], steps(it)) for it in planned] == [
        ("adopt", [], ["Adopt"])
    ] * len(TYPES)

    empty = Namespace(ns.plane)
    for namespace in (ns, empty):
        namespace.kubectl("apply", "-f", "-", stdin=wrapped)

    for each in TYPES:
        metadata = each(ns).wait_settled(each.default_name)["metadata"]
        assert metadata["generation"] == 1
        assert TRACKING not in metadata["annotations"]
        each(ns).wait_event("Adopted")
        each(empty).wait_settled(each(empty).nth(0))
    assert not cli.on(ns).json("plan", "-f", "-", stdin=wrapped)["changed"]
    assert_at_rest(operator, traffic)

    # Numaflow's webhook refuses to have the default ISB's name filled in.
    PipelineRollout(ns).update({RPU: 7})
    assert ISB_NAME not in PipelineRollout(ns).wait_child_value(RPU, 7)["spec"]
    PipelineRollout(ns).wait_settled("hello")


@pytest.mark.usefixtures("simulator", "operator")
def test_a_namesake_is_refused_until_it_is_adopted(ns: Namespace, cli: Cli) -> None:
    run_plain(ns)
    for each in TYPES:
        rollout = each.create(ns)
        assert f"{ADOPT}={rollout.name}" in rollout.wait_phase("Failed")["message"]
        assert ns.names(each.child_kind) == [rollout.name]
        assert "exists already" in cli.on(ns).fails("plan", "-f", "-", stdin=stream(rollout.get()))

        rollout.annotate(ADOPT, rollout.name)
        rollout.wait_settled(rollout.name)


@pytest.mark.usefixtures("operator")
@pytest.mark.settings(permittedRiders="group=policy,kind=PodDisruptionBudget")
def test_adopted_children_of_any_name_are_upgraded_tried_replaced_and_deleted(
    plane: ControlPlane, simulator: Simulator
) -> None:
    def adopt_both(ns: Namespace) -> tuple[IsbRollout, PipelineRollout]:
        """The pipeline comes first, and its name would make it the child of another rollout."""
        start_isb(ns, "bus")
        PlainPipeline(ns, pipeline_spec("cat") | {ISB_NAME: "bus"}, "other-7").wait_settled()
        pipeline = adopting(PipelineRollout, ns, "hello", "other-7", {ISB_NAME: "main"})
        pipeline.wait_message("ISB main")
        isb = adopting(IsbRollout, ns, "main", "bus")
        isb.wait_settled("bus")
        assert pipeline.wait_settled("other-7")["metadata"]["generation"] == 1
        PipelineRollout.settled(ns, "other", edits={ISB_NAME: "main"})
        return isb, pipeline

    def upgrade(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        with Journal(isb.ns) as journal:
            pipeline.update({IMAGE: "cat:v2"})
            pipeline.wait_settled("other-7")
        assert_one_safe_upgrade(journal)
        with Journal(isb.ns, ISB, PIPELINE) as journal:
            isb.update({VERSION: "2.10.11"})
            isb.wait_settled("bus")
            pipeline.wait_settled("other-7")
        [update] = journal.updates(ISB)
        assert all(map(is_drained, update.existing(PIPELINE)))

    def heal(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        pipeline.patch_child_metadata(labels={PARENT: None}, ownerReferences=None)
        pipeline.wait_child(lambda it: it["metadata"]["labels"].get(PARENT), "claimed again")
        isb.ns.delete(DISRUPTION_BUDGET, "bus-jetstream")
        isb.ns.wait_for(DISRUPTION_BUDGET, "bus-jetstream")

        rider = manifest(DISRUPTION_BUDGET, "rider", spec={"maxUnavailable": 1})
        pipeline.configure(riders=[{"definition": rider}])
        isb.ns.wait_for(DISRUPTION_BUDGET, "rider-other-7")
        pipeline.wait_settled()
        isb.ns.delete(DISRUPTION_BUDGET, "rider-other-7")
        isb.ns.wait_for(DISRUPTION_BUDGET, "rider-other-7", timeout=20)  # Before the next poll.

    def try_image(_: IsbRollout, pipeline: PipelineRollout) -> None:
        pipeline.configure(strategy=progressive())
        pipeline.update({IMAGE: "cat:v2"})
        wait_promotion(pipeline, "hello-0")

    def replace(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        isb.update({"jetstream.persistence": {"volumeSize": "1Gi"}})
        isb.wait_settled("main-0")
        assert pipeline.wait_settled("hello-0")["spec"][ISB_NAME] == "main-0"

    def try_isb(isb: IsbRollout, pipeline: PipelineRollout) -> None:
        isb.configure(strategy=progressive())
        isb.update({VERSION: "2.10.11"})
        wait_promotion(isb, "main-0")
        assert pipeline.wait_settled("hello-0")["spec"][ISB_NAME] == "main-0"

    def check(ns: Namespace, act: Act) -> None:
        isb, pipeline = adopt_both(ns)
        act(isb, pipeline)
        assert_nothing_lost(simulator, ns)
        for rollout in (isb, pipeline, PipelineRollout(ns, "other")):
            rollout.delete()
        isb.wait_gone()
        assert not ns.names(PIPELINE) + ns.names(ISB)

    acts = (upgrade, heal, try_image, try_isb, replace)
    in_namespaces(plane, {act.__name__: act for act in acts}, check)


@pytest.mark.usefixtures("operator")
def test_an_isb_that_differs_waits_until_its_pipelines_can_be_drained(
    ns: Namespace, simulator: Simulator
) -> None:
    run_plain(ns)
    with Journal(ns, ISB, PIPELINE) as journal:
        isb = adopting(IsbRollout, ns, "default", "default", {VERSION: "2.10.11"})
        assert isb.wait_message("can drain hello")["waiting"]["reason"] == "PlainPipelines"
        pipeline = adopting(PipelineRollout, ns, "hello", "hello", {IMAGE: "cat:v2"})
        isb.wait_settled("default")
        assert read(pipeline.wait_settled("hello")["spec"], IMAGE) == "cat:v2"

    for kind in (ISB, PIPELINE):
        [update] = journal.updates(kind)
        assert is_drained(update.world[PIPELINE, "hello"])
    assert_nothing_lost(simulator, ns)


def test_a_new_pipeline_waits_while_its_isb_is_being_deleted(
    isb: IsbRollout, pipeline: PipelineRollout
) -> None:
    isb.delete()
    isb.wait_message("hello")
    newcomer = PipelineRollout.create(isb.ns, "late")
    assert newcomer.wait_message("ISBServiceRollout default is being deleted")["phase"] == "Pending"

    pipeline.update({IMAGE: "cat:v2"})
    pipeline.wait_settled("hello-0")
    assert isb.ns.names(PIPELINE) == ["hello-0"]

    pipeline.delete()
    isb.wait_gone()
    IsbRollout.create(isb.ns)
    newcomer.wait_settled()


def test_plan_sees_the_plain_objects_among_the_old_files(cli: Cli) -> None:
    def wrap(objects: list[Object]) -> list[Object]:
        return list(cli.json("wrap", "-f", "-", stdin=stream(*objects))["items"])

    def plan(old: list[Object], new: list[Object]) -> list[list[str]]:
        declare(cli, old, new)
        return [steps(it) for it in cli.json(*FILES, status=1)["rollouts"]]

    old = plain_objects()
    assert plan(old, wrap(old)) == [["Adopt"]] * len(TYPES)
    assert "3 adopted" in cli(*FILES, status=1)
    assert plan([], wrap(old))[0] == ["Create"]
    _, pipeline, _ = plan(old, wrap(plain_objects({PIPELINE: {IMAGE: "cat:v2"}})))
    assert pipeline == ["Adopt", "Pausing", "Update", "Deploying", "Resuming"]
    isb, _, _ = plan(old, wrap(plain_objects({ISB: {VERSION: "2.10.11"}})))
    assert isb[:3] == ["Adopt", "Wait", "Pausing"]

    unannotated = wrap(old)
    del unannotated[1]["metadata"]["annotations"]
    declare(cli, old, unannotated)
    assert "Pipeline hello exists already" in cli.fails(*FILES)


def test_a_rollout_takes_back_what_names_an_earlier_one_of_its_name(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    """As after a restore from a backup. The collector spares a child with an unknown owner."""
    ns, stored = pipeline.ns, pipeline.get()
    operator.stop()
    ns.patch(pipeline.kind, "hello", {"metadata": {"finalizers": None}})
    unknown = {"apiVersion": "example.test/v1", "kind": "Keeper", "name": "k", "uid": "k"}
    pipeline.patch_child_metadata(ownerReferences=[reference_to(stored, controls=True), unknown])
    pipeline.delete()
    pipeline.wait_gone()

    uid = PipelineRollout.create(ns).get()["metadata"]["uid"]
    operator.start()

    metadata = pipeline.wait_settled("hello-0")["metadata"]
    assert [it["uid"] for it in metadata["ownerReferences"] if it.get("controller")] == [uid]
    assert metadata["generation"] == 1


@pytest.mark.usefixtures("simulator", "operator")
def test_an_isb_that_brings_a_budget_gets_no_second(ns: Namespace) -> None:
    start_isb(ns)
    selector = {"matchLabels": {"numaflow.numaproj.io/isbsvc-name": "default"}}
    spec = {"maxUnavailable": 1, "selector": selector}
    ns.create(DISRUPTION_BUDGET, {"metadata": {"name": "mine"}, "spec": spec})
    adopting(IsbRollout, ns, "default", "default").wait_settled("default")
    assert ns.names(DISRUPTION_BUDGET) == ["mine"]

    ns.delete(DISRUPTION_BUDGET, "mine")
    ns.wait_for(DISRUPTION_BUDGET, "default-jetstream")


def test_a_rollout_is_renamed_with_no_restart(pipeline: PipelineRollout) -> None:
    renamed = adopting(PipelineRollout, pipeline.ns, "renamed", "hello-0")
    renamed.wait_message("belongs to PipelineRollout hello")
    pipeline.delete("Orphan")
    assert renamed.wait_settled("hello-0")["metadata"]["generation"] == 1
