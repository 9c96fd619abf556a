"""Making children, and reporting on them."""

import pytest

from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, PIPELINE, PIPELINE_ROLLOUT, STATEFUL_SET
from tests.cluster.objects import Object, condition
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.argocd import argocd_health
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import PlainPipeline, conditions, start_isb
from tests.e2e.harness.rollouts import PARENT, PREFIX, IsbRollout, PipelineRollout, name_of
from tests.e2e.harness.specs import ISB_NAME, RPU, TO_REDUCE, pipeline_spec, read, without_lifecycle
from tests.e2e.harness.traffic import Traffic


def owner_of(obj: Object) -> tuple[str, str, bool]:
    (owner,) = (it for it in obj["metadata"]["ownerReferences"] if it["kind"] != "DrainGuard")
    return owner["kind"], owner["uid"], owner["controller"]


def test_children_are_named_labelled_and_owned(isb: IsbRollout, pipeline: PipelineRollout) -> None:
    for rollout in (isb, pipeline):
        child, metadata = rollout.child(), rollout.get()["metadata"]
        assert name_of(child) == f"{rollout.name}-0"
        assert owner_of(child) == (rollout.kind.name, metadata["uid"], True)
        assert child["metadata"]["labels"][PARENT] == rollout.name
        assert child["metadata"]["labels"][f"{PREFIX}upgrade-state"] == "promoted"
        assert metadata["finalizers"] == [f"{PREFIX}numaplane-controller"]
        assert metadata["generation"] == 1, "a write to the spec puts ArgoCD out of sync"

    child = pipeline.child()
    assert child["metadata"]["labels"][f"{PREFIX}isbsvc-name"] == "default"
    assert child["metadata"]["labels"][f"{PREFIX}isbsvc-child-name"] == "default-0"
    assert without_lifecycle(child["spec"]) == pipeline_spec("cat") | {ISB_NAME: "default-0"}


def test_status_of_settled_rollouts(isb: IsbRollout, pipeline: PipelineRollout) -> None:
    common = {"ChildResourceDeployed", "ChildResourcesHealthy"}
    pauses = {
        isb: ("PausingPipelines", "NoPause"),
        pipeline: ("PipelinePausingOrPaused", "Unpaused"),
    }
    for rollout, (pause, reason) in pauses.items():
        stored = rollout.get()
        found = conditions(stored)
        assert found.keys() == common | {pause, "Drifted", "Ready"}
        assert found["Ready"] == ("True", "Healthy")
        assert {found[each] for each in common} == {("True", "Successful")}
        assert found[pause] == ("False", reason)
        assert found["Drifted"][0] == "False"
        assert stored["status"]["nameCount"] == 1
        assert stored["status"]["child"]["uid"] == rollout.child()["metadata"]["uid"]
        assert not stored["status"].keys() & {"waiting", "upgrade", "pendingChild", "pendingChange"}
        assert argocd_health(stored) == "Healthy"


def test_creating_takes_four_writes_and_no_event(
    isb: IsbRollout, simulator: Simulator, traffic: Traffic
) -> None:
    simulator.stop()
    traffic.settle()
    traffic.mark()

    PipelineRollout.create(isb.ns).wait_phase("Deployed")

    traffic.settle()
    status = "pipelinerollouts/status"
    expected = [status, "pipelinerollouts", "pipelines", status]
    assert [write.resource for write in traffic.writes()] == expected


def test_templates_are_filled_and_unknown_ones_stay(isb: IsbRollout) -> None:
    ns = isb.ns
    strange = "{{.unknown}} {{ $labels.pod }} {{.isbsvc-name}} {{"
    arguments = "vertices[cat].udf.container.args"
    metadata = {
        "labels": {"app": "{{.pipeline-name}}"},
        "annotations": {"at": "{{.pipeline-namespace}}/{{.pipeline-name}}", "strange": strange},
    }
    child = PipelineRollout.settled(
        ns, edits={arguments: ["--group={{.pipeline-name}}", strange]}, metadata=metadata
    ).child()
    assert read(child["spec"], arguments) == ["--group=hello-0", strange]
    assert child["metadata"]["labels"]["app"] == "hello-0"
    assert child["metadata"]["annotations"]["at"] == f"{ns.name}/hello-0"
    assert child["metadata"]["annotations"]["strange"] == strange

    metadata = {"annotations": {"at": "{{.isbsvc-namespace}}/{{.isbsvc-name}}"}}
    child = IsbRollout.settled(ns, "other", metadata=metadata).child()
    assert child["metadata"]["annotations"]["at"] == f"{ns.name}/other-0"


def test_our_metadata_follows_the_rollout_and_that_of_others_stays(isb: IsbRollout) -> None:
    ours = {"kept": "1", "dropped": "1"}
    pipeline = PipelineRollout.settled(isb.ns, metadata={"labels": ours, "annotations": ours})
    pipeline.patch_child_metadata(labels={"theirs": "1"}, annotations={"theirs": "1"})

    change = {"kept": "2", "dropped": None}
    with Journal(isb.ns) as journal:
        pipeline.configure(pipeline={"metadata": {"labels": change, "annotations": change}})
        child = pipeline.wait_settled()

    for part in ("labels", "annotations"):
        plain = {key: value for key, value in child["metadata"][part].items() if "/" not in key}
        assert plain == {"kept": "2", "theirs": "1"}
    assert not journal.pauses()


def test_a_disruption_budget_guards_the_isbs_pods(isb: IsbRollout) -> None:
    """numaplane#686"""
    ns = isb.ns
    budget = ns.wait_for(DISRUPTION_BUDGET, "default-0")
    pod_labels = ns.get(STATEFUL_SET, "isbsvc-default-0-js")["spec"]["template"]["metadata"][
        "labels"
    ]
    selector = budget["spec"]["selector"]["matchLabels"]
    assert selector["numaflow.numaproj.io/isbsvc-name"] == "default-0"
    assert selector.items() <= pod_labels.items()
    assert budget["spec"]["maxUnavailable"] == 1
    assert owner_of(budget) == (ISB.name, isb.child()["metadata"]["uid"], True)

    ns.patch(DISRUPTION_BUDGET, "default-0", {"spec": {"maxUnavailable": 3}})
    ns.wait_for(DISRUPTION_BUDGET, "default-0", lambda it: it["spec"]["maxUnavailable"] == 1)
    ns.delete(DISRUPTION_BUDGET, "default-0")
    assert ns.wait_for(DISRUPTION_BUDGET, "default-0")["spec"] == budget["spec"]


def test_status_follows_the_child_with_no_change_of_spec(
    pipeline: PipelineRollout, simulator: Simulator
) -> None:
    simulator.stop()
    healthy = pipeline.child()["status"]
    verdicts = {
        "Progressing": ("Progressing", "Progressing"),
        "Unavailable": ("PipelineFailed", "Degraded"),
    }
    for reason, (our_reason, in_argocd) in verdicts.items():
        child = pipeline.child()
        trouble = {"status": "False", "reason": reason, "message": f"cat is {reason}"}
        condition(child, "VerticesHealthy").update(trouble)
        pipeline.ns.patch_status(PIPELINE, "hello-0", child["status"])
        message = pipeline.wait_condition("ChildResourcesHealthy", "False", our_reason)
        assert trouble["message"] in message
        assert argocd_health(pipeline.get()) == in_argocd

    pipeline.ns.patch_status(PIPELINE, "hello-0", healthy)
    pipeline.wait_settled()
    assert pipeline.get()["metadata"]["generation"] == 1


@pytest.mark.usefixtures("simulator", "operator")
def test_no_pipeline_is_made_until_its_isb_is_healthy(ns: Namespace, traffic: Traffic) -> None:
    """numaflow#2224: Numaflow could never finalize such a Pipeline."""
    isb = IsbRollout.create(ns, "slow", edits={"jetstream.version": "broken"})
    isb.wait_phase("Deployed")
    pipeline = PipelineRollout.create(ns, edits={ISB_NAME: "slow"})

    status = pipeline.wait_message("slow")
    traffic.settle()
    assert status["phase"] == "Pending"
    assert not ns.names(PIPELINE)

    isb.update({"jetstream.version": "2.10.3"})
    assert pipeline.wait_settled()["spec"][ISB_NAME] == "slow-0"


@pytest.mark.usefixtures("simulator", "operator")
def test_a_plain_isb_serves_where_no_rollout_has_the_name(ns: Namespace) -> None:
    plain = start_isb(ns, "plain")
    pipeline = PipelineRollout.settled(ns, edits={ISB_NAME: "plain"})
    assert pipeline.child_value(ISB_NAME) == "plain"
    assert ns.get(ISB, "plain")["metadata"]["generation"] == plain["metadata"]["generation"]
    assert "labels" not in ns.get(ISB, "plain")["metadata"]


def test_a_pipeline_of_the_same_name_that_is_not_ours_is_left_alone(isb: IsbRollout) -> None:
    """numaplane#45"""
    stranger = PlainPipeline(isb.ns, pipeline_spec() | {ISB_NAME: "default-0"}, "hello-0")
    stranger.wait_settled()

    pipeline = PipelineRollout.settled(isb.ns)
    assert name_of(pipeline.child()) == "hello-1"
    pipeline.delete()
    pipeline.wait_gone()

    metadata = stranger.get()["metadata"]
    assert metadata["generation"] == 1
    assert not metadata.keys() & {"labels", "annotations", "ownerReferences", "deletionTimestamp"}


def test_names_wrap_after_999(isb: IsbRollout, operator: Operator) -> None:
    """numaplane#871: the newest child is not the one with the highest number."""
    operator.stop()
    pipeline = PipelineRollout.create(isb.ns)
    isb.ns.patch_status(PIPELINE_ROLLOUT, "hello", {"nameCount": 999})
    operator.start()
    pipeline.wait_settled("hello-999")

    pipeline.update(TO_REDUCE)
    pipeline.wait_settled("hello-0")
    pipeline.update({RPU: 10})
    assert read(pipeline.wait_settled("hello-0")["spec"], RPU) == 10
