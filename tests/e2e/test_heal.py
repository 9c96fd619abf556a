"""Putting children back as their rollouts have them."""

from datetime import datetime, timedelta, timezone

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, PIPELINE, VERTEX
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.journal import Journal, assert_updated_while_paused
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    MEDDLER,
    PARENT,
    SUSPEND,
    IsbRollout,
    PipelineRollout,
    Rollout,
    deploy,
)
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    GRACE,
    IMAGE,
    ISB_NAME,
    RPU,
    Edits,
    pipeline_spec,
    read,
)
from tests.e2e.harness.traffic import Traffic

SCALE_MAX = "vertices[cat].scale.max"


def wait_restored(pipeline: PipelineRollout, spec: Object) -> None:
    pipeline.wait_child(lambda it: it["spec"] == spec, "restored")
    pipeline.wait_settled("hello-0")


@pytest.mark.usefixtures("simulator", "operator")
def test_harmless_drift_of_every_kind_is_healed_in_place(plane: ControlPlane) -> None:
    """numaplane#64: the rollout's hash is as it was, and only the child has changed."""
    drifts: dict[str, Edits] = {
        "changed": {RPU: 777},
        "added": {"vertices[cat].scale": {"max": 777}},
        "unknown": {"novelty": "777"},
        "removed": {"vertices[in].source.generator.duration": None},
        "lifecycle": {GRACE: 777},
    }

    def check(ns: Namespace, drift: Edits) -> None:
        pipeline = deploy(ns)
        spec = pipeline.child()["spec"]
        with Journal(ns) as journal:
            pipeline.edit_child(drift)
            wait_restored(pipeline, spec)
        assert not journal.pauses()
        ((path, value),) = drift.items()
        message = pipeline.wait_event("DriftHealed")
        assert path in message
        assert MEDDLER in message or value is None  # Nobody owns a field that is gone.
        assert "777" not in message, "a value may be a secret"
        pipeline.wait_condition("Drifted", "False")

    in_namespaces(plane, drifts, check)


def test_risky_drift_is_healed_through_a_pause(isb: IsbRollout, simulator: Simulator) -> None:
    pipeline = busy_pipeline(simulator, isb.ns)
    spec = pipeline.child()["spec"]
    with Journal(isb.ns) as journal:
        pipeline.edit_child({IMAGE: "cat:hotfix"})
        wait_restored(pipeline, spec)

    _, heal = journal.updates()
    assert_updated_while_paused(heal)
    assert IMAGE in pipeline.wait_event("DriftHealed")
    assert_nothing_lost(simulator, isb.ns)


def test_a_hand_edit_that_numaflow_refused_is_undone_at_once(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    spec = pipeline.child()["spec"]
    operator.stop()
    pipeline.edit_child({"edges": [{"from": "in", "to": "nowhere"}]})
    pipeline.wait_child_phase("Failed")

    with Journal(pipeline.ns) as journal:
        operator.start()
        wait_restored(pipeline, spec)

    assert not journal.pauses()


def test_a_refused_hand_edit_does_not_hide_one_that_runs(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    operator.stop()
    pipeline.edit_child(pipeline_spec("dog"))
    pipeline.ns.wait_for(VERTEX, "hello-0-dog")
    pipeline.ns.wait_gone(VERTEX, "hello-0-cat")
    pipeline.edit_child({"edges": [{"from": "in", "to": "nowhere"}]})
    pipeline.wait_child_phase("Failed")

    operator.start()

    assert "class destructive" in pipeline.wait_event("UpgradeStarted")
    assert pipeline.ns.find(VERTEX, "hello-0-dog")


def test_a_pause_by_hand_is_undone_with_advice(pipeline: PipelineRollout) -> None:
    """argo-cd#28538"""
    pipeline.edit_child({DESIRED_PHASE: "Paused"})

    message = pipeline.wait_event("DriftHealed")
    assert DESIRED_PHASE in message
    assert "rollout" in message.lower()
    pipeline.wait_settled("hello-0")


def test_our_labels_and_annotations_are_restored(isb: IsbRollout) -> None:
    ours = {"team": "a"}
    pipeline = PipelineRollout.settled(isb.ns, metadata={"labels": ours, "annotations": ours})

    def relabel(rollout: Rollout) -> None:
        labels = rollout.child()["metadata"]["labels"]
        rollout.patch_child_metadata(labels=dict.fromkeys(labels) | {PARENT: "another"})
        rollout.wait_child(lambda it: it["metadata"]["labels"] == labels, "labelled as before")

    relabel(pipeline)
    relabel(isb)

    pipeline.patch_child_metadata(annotations={"team": "b"})
    pipeline.wait_child(lambda it: it["metadata"]["annotations"]["team"] == "a", "annotated")
    assert (isb.ns.names(ISB), isb.ns.names(PIPELINE)) == (["default-0"], ["hello-0"])


def test_a_child_stripped_of_all_our_marks_gets_no_twin(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    operator.stop()
    uid = pipeline.child()["metadata"]["uid"]
    pipeline.patch_child_metadata(labels=None, annotations=None, ownerReferences=None)

    operator.start()

    pipeline.wait_child(lambda it: dig(it, "metadata", "labels", PARENT), "ours again")
    assert pipeline.wait_settled()["metadata"]["uid"] == uid
    assert pipeline.ns.names(PIPELINE) == ["hello-0"]


@pytest.mark.parametrize("labels", [{}, None], ids=["labelled", "stripped"])
def test_a_deleted_pipeline_is_restored_under_the_next_name(
    pipeline: PipelineRollout, labels: Object | None
) -> None:
    ns = pipeline.ns
    finalizers = pipeline.child()["metadata"]["finalizers"]
    pipeline.patch_child_metadata(finalizers=[*finalizers, "example.com/hold"])
    with Journal(ns) as journal:
        pipeline.patch_child_metadata(labels=labels)
        ns.delete(PIPELINE, "hello-0")
        pipeline.wait_message("hello-0")
        ns.edit(
            PIPELINE, "hello-0", lambda it: it["metadata"]["finalizers"].remove("example.com/hold")
        )
        pipeline.wait_settled("hello-1")

    assert not journal.steps(name="hello-1")[0].existing(PIPELINE), "two children at once"
    assert "hello-0" in pipeline.wait_event("DriftHealed")


def test_a_deleted_isb_is_restored_and_its_pipelines_follow(
    isb: IsbRollout, simulator: Simulator
) -> None:
    pipeline = busy_pipeline(simulator, isb.ns)

    isb.ns.delete(ISB, "default-0")

    isb.wait_settled("default-1")
    assert pipeline.wait_settled("hello-1")["spec"][ISB_NAME] == "default-1"
    isb.wait_event("DriftHealed")
    assert_nothing_lost(simulator, isb.ns)


def test_drift_of_an_isb_is_healed(isb: IsbRollout) -> None:
    isb.edit_child({"jetstream.priorityClassName": "high"})
    assert "jetstream.priorityClassName" in isb.wait_event("DriftHealed")
    assert isb.wait_settled("default-0")["spec"] == isb.default_spec


def test_an_isb_rollout_can_warn_ignore_and_be_suspended(isb: IsbRollout, traffic: Traffic) -> None:
    ignored, watched = "jetstream.priority", "jetstream.priorityClassName"
    isb.configure(heal={"mode": "Warn", "ignore": [ignored]})
    isb.wait_settled()
    isb.edit_child({ignored: 7, watched: "high"})
    assert watched in isb.wait_condition("Drifted")

    isb.annotate(SUSPEND)
    isb.configure(heal={"mode": "Auto"})
    isb.wait_condition("Suspended")
    traffic.settle()
    assert isb.child_value(watched) == "high"

    isb.annotate(SUSPEND, None)
    assert read(isb.wait_child_value(watched, None)["spec"], ignored) == 7


def test_warn_mode_reports_drift_and_leaves_it(isb: IsbRollout, traffic: Traffic) -> None:
    pipeline = PipelineRollout.settled(isb.ns, heal={"mode": "Warn"})
    pipeline.edit_child({RPU: 777})

    message = pipeline.wait_condition("Drifted")
    assert not [word for word in (RPU, MEDDLER, "Warn") if word not in message]
    assert "777" not in message
    pipeline.wait_event("DriftDetected", "Warning")
    traffic.settle()
    assert pipeline.child_value(RPU) == 777

    pipeline.configure(heal={"mode": "Auto"})
    assert read(pipeline.wait_settled()["spec"], RPU) == 5
    pipeline.wait_condition("Drifted", "False")


def test_warn_mode_still_rolls_updates_out(isb: IsbRollout) -> None:
    pipeline = PipelineRollout.settled(isb.ns, heal={"mode": "Warn"})
    pipeline.edit_child({RPU: 777})
    pipeline.wait_condition("Drifted")

    pipeline.update({IMAGE: "cat:v2"})

    spec = pipeline.wait_settled()["spec"]
    assert (read(spec, IMAGE), read(spec, RPU)) == ("cat:v2", 5)


def test_in_warn_mode_a_deleted_child_stays_so_until_the_spec_changes(
    isb: IsbRollout, traffic: Traffic
) -> None:
    pipeline = PipelineRollout.settled(isb.ns, heal={"mode": "Warn"})
    isb.ns.delete(PIPELINE, "hello-0")
    isb.ns.wait_gone(PIPELINE, "hello-0")

    assert "hello-0" in pipeline.wait_condition("Drifted")
    traffic.settle()
    assert not pipeline.children()

    pipeline.update({RPU: 10})
    pipeline.wait_settled("hello-1")


@pytest.mark.parametrize("ignored", ["vertices[cat].scale", "vertices[*].scale.max"])
def test_ignored_fields_are_left_alone_by_heals_and_updates(
    isb: IsbRollout, traffic: Traffic, ignored: str
) -> None:
    """numaplane#353"""
    pipeline = PipelineRollout.settled(isb.ns, edits={SCALE_MAX: 2}, heal={"ignore": [ignored]})
    traffic.mark()
    pipeline.edit_child({SCALE_MAX: 9})
    pipeline.wait_settled()
    traffic.settle()
    assert not traffic.writes(PIPELINE.plural)

    pipeline.edit_child({RPU: 777})
    assert read(pipeline.wait_child_value(RPU, 5)["spec"], SCALE_MAX) == 9
    pipeline.update({IMAGE: "cat:v2"})
    assert read(pipeline.wait_settled()["spec"], SCALE_MAX) == 9

    pipeline.configure(heal=None)
    pipeline.wait_child_value(SCALE_MAX, 2)


def test_a_suspended_rollout_reports_and_writes_nothing(
    pipeline: PipelineRollout, traffic: Traffic
) -> None:
    pipeline.annotate(SUSPEND)
    pipeline.wait_condition("Suspended")
    traffic.mark()

    pipeline.edit_child({RPU: 777})
    assert "suspend" in pipeline.wait_condition("Drifted").lower()
    pipeline.update({IMAGE: "cat:v2", DESIRED_PHASE: "Paused"})
    pipeline.wait_phase("Pending")
    traffic.settle()
    assert not traffic.writes(PIPELINE.plural, "vertices")

    pipeline.annotate(SUSPEND, None)
    spec = pipeline.wait_settled()["spec"]
    assert (read(spec, IMAGE), read(spec, RPU)) == ("cat:v2", 5)
    pipeline.wait_condition("Suspended", "False")


def test_a_suspension_expires_by_itself(pipeline: PipelineRollout) -> None:
    pipeline.annotate(SUSPEND, "2999-01-01T00:00:00Z")
    assert "2999" in pipeline.wait_condition("Suspended")
    pipeline.edit_child({RPU: 777})
    pipeline.wait_condition("Drifted")

    zone = timezone(timedelta(hours=2))
    expiry = datetime.now(zone).replace(microsecond=0) + timedelta(seconds=2)
    pipeline.annotate(SUSPEND, expiry.isoformat())

    pipeline.wait_child_value(RPU, 5)
    assert datetime.now(zone) >= expiry
    pipeline.wait_condition("Suspended", "False")


def test_a_suspended_rollout_makes_no_child_and_can_be_deleted(
    pipeline: PipelineRollout, traffic: Traffic
) -> None:
    ns = pipeline.ns
    metadata = {"name": "idle", "annotations": {SUSPEND: "true"}}
    ns.create(pipeline.kind, {"metadata": metadata, "spec": pipeline.get()["spec"]})
    PipelineRollout(ns, "idle").wait_condition("Suspended")
    pipeline.annotate(SUSPEND)
    pipeline.wait_condition("Suspended")

    pipeline.delete()

    pipeline.wait_gone()
    traffic.settle()
    assert not ns.names(PIPELINE)
