"""Putting children back as their rollouts have them."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import Operator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import MEDDLER, PARENT, IsbRollout, PipelineRollout, Rollout, deploy
from tests.e2e.harness.specs import GRACE, RPU, Edits, read
from tests.e2e.harness.traffic import Traffic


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
