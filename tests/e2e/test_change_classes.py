"""Each class of change takes its own path."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB_ROLLOUT, PIPELINE, PIPELINE_ROLLOUT
from tests.cluster.objects import dig
from tests.e2e.harness.journal import Journal, assert_one_safe_upgrade, is_drained
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import INSTANCE, IsbRollout, PipelineRollout, deploy
from tests.e2e.harness.specs import (
    IMAGE,
    ISB_NAME,
    REPLICAS,
    RPU,
    TO_REDUCE,
    VERSION,
    Edits,
    pipeline_spec,
    read,
)

CONTAINER = "vertices[cat].udf.container"
GROUP_BY = "vertices[cat].udf.groupBy"
PARTITIONS = "vertices[cat].partitions"
SPEC = pipeline_spec("cat")
CONDITION = {"conditions": {"tags": {"values": ["even"]}}}
REDUCE: Edits = {**TO_REDUCE, f"{GROUP_BY}.storage": {"persistentVolumeClaim": {}}}
RESOURCES = {"limits": {"cpu": "1"}}

pytestmark = pytest.mark.usefixtures("simulator", "operator")


@dataclass(frozen=True)
class Change:
    edits: Edits
    start: Edits = field(default_factory=dict)
    loses_windows: bool = False


PIPELINE_CHANGES: dict[str, Mapping[str, Change]] = {
    "direct": {
        "generator rate": Change({RPU: 10}),
        "scale": Change({"vertices[cat].scale": {"min": 2, "max": 4}}),
        "limits": Change({"limits.readBatchSize": 10}),
        "resources": Change({f"{CONTAINER}.resources": RESOURCES}),
        "respelt window": Change({f"{GROUP_BY}.window.fixed.length": "1m"}, start=TO_REDUCE),
        "order": Change({key: items[::-1] for key, items in SPEC.items()}),
    },
    "risky": {
        "image": Change({IMAGE: "cat:v2"}),
        "env": Change({f"{CONTAINER}.env": [{"name": "A", "value": "1"}]}),
        "volumes": Change({"vertices[cat].volumes": [{"name": "tmp", "emptyDir": {}}]}),
        "kind of sink": Change({"vertices[out].sink": {"blackhole": {}}}),
        "edge condition": Change({"edges": [SPEC["edges"][0], SPEC["edges"][1] | CONDITION]}),
        "added vertex": Change(pipeline_spec("cat", "dog")),
        "added partition": Change({PARTITIONS: 2}),
        "templates": Change({"templates.vertex.priorityClassName": "high"}),
    },
    "destructive": {
        "removed vertex": Change(pipeline_spec()),
        "renamed vertex": Change(pipeline_spec("dog")),
        "fewer partitions": Change({PARTITIONS: 1}, start={PARTITIONS: 2}),
        "window": Change({f"{GROUP_BY}.window.fixed.length": "5s"}, start=REDUCE),
        "compression": Change({"interStepBuffer.compression.type": "lz4"}),
    },
    "replace": {
        "type of vertex": Change(TO_REDUCE),
        "partitions of a reduce": Change({PARTITIONS: 2}, REDUCE, loses_windows=True),
        "storage": Change({f"{GROUP_BY}.storage": {"no_store": {}}}, REDUCE, loses_windows=True),
    },
}

ISB_CHANGES: dict[str, tuple[str, Change]] = {
    "resources": ("direct", Change({"jetstream.containerTemplate.resources": RESOURCES})),
    "placement": ("direct", Change({"jetstream.nodeSelector": {"disk": "ssd"}})),
    "version": ("risky", Change({VERSION: "2.10.11"})),
    "restart of a lone replica": (
        "replace",
        Change({"jetstream.nodeSelector": {"disk": "ssd"}}, start={REPLICAS: 1}),
    ),
    "encryption": ("replace", Change({"jetstream.encryption": True})),
    "replicas": ("replace", Change({REPLICAS: 5})),
    "persistence": ("replace", Change({"jetstream.persistence.volumeSize": "1Gi"})),  # numaflow#716
}


def classes_reported(
    journal: Journal, rollout_type: type[IsbRollout | PipelineRollout]
) -> set[str]:
    states = journal.states(rollout_type.kind)
    return {dig(state, "status", "pendingChange", "class") for state in states} - {None, "direct"}


def assert_replaced(journal: Journal) -> None:
    """The old Pipeline went drained and unchanged, and was gone before the new one came."""
    (deletion,) = journal.deletions()
    assert is_drained(deletion.before)
    assert not journal.updates()
    assert not journal.steps(name="hello-1")[0].existing(PIPELINE)


@pytest.mark.parametrize("class_", PIPELINE_CHANGES)
def test_a_change_to_a_pipeline(plane: ControlPlane, class_: str) -> None:
    def check(ns: Namespace, change: Change) -> None:
        consent = {"ppnd": {"onUndrained": "Proceed"}} if change.loses_windows else None
        pipeline = deploy(ns, edits=change.start, strategy=consent)
        with Journal(ns, PIPELINE, PIPELINE_ROLLOUT) as journal:
            pipeline.update(change.edits)
            child = pipeline.wait_settled("hello-1" if class_ == "replace" else "hello-0")

        assert {path: read(child["spec"], path) for path in change.edits} == change.edits
        assert classes_reported(journal, PipelineRollout) == {class_} - {"direct"}
        if class_ == "direct":
            assert not journal.pauses()
        elif class_ == "replace":
            assert_replaced(journal)
        else:
            assert_one_safe_upgrade(journal)

    in_namespaces(plane, PIPELINE_CHANGES[class_], check)


def test_a_change_to_an_isb(plane: ControlPlane) -> None:
    def check(ns: Namespace, case: tuple[str, Change]) -> None:
        class_, change = case
        isb = IsbRollout.settled(ns, edits=change.start)
        pipeline = PipelineRollout.settled(ns)
        number = 1 if class_ == "replace" else 0
        with Journal(ns, PIPELINE, ISB_ROLLOUT) as journal:
            isb.update(change.edits)
            child = isb.wait_settled(f"default-{number}")
            pipeline.wait_settled(f"hello-{number}")

        assert {path: read(child["spec"], path) for path in change.edits} == change.edits
        assert classes_reported(journal, IsbRollout) == {class_} - {"direct"}
        assert bool(journal.pauses()) == (class_ != "direct")

    in_namespaces(plane, ISB_CHANGES, check)


def test_a_move_to_another_isb_replaces_the_pipeline(pipeline: PipelineRollout) -> None:
    """numaplane#543: edited in place, it would have no buffers on the new ISB."""
    IsbRollout.settled(pipeline.ns, "other")
    with Journal(pipeline.ns) as journal:
        pipeline.update({ISB_NAME: "other"})
        child = pipeline.wait_settled("hello-1")

    assert child["spec"][ISB_NAME] == "other-0"
    assert_replaced(journal)
    assert "hello-1" in pipeline.wait_event("Replaced")


def test_a_move_to_an_absent_isb_waits_unpaused(pipeline: PipelineRollout) -> None:
    with Journal(pipeline.ns) as journal:
        pipeline.update({ISB_NAME: "other"})
        pipeline.wait_message("other")
    assert not journal.steps()

    IsbRollout.create(pipeline.ns, "other")
    pipeline.wait_settled("hello-1")


@pytest.mark.simulator_flags("--all-instances")
def test_a_new_instance_replaces_both_children(isb: IsbRollout, pipeline: PipelineRollout) -> None:
    with Journal(isb.ns, PIPELINE, isb.child_kind) as journal:
        for rollout in (pipeline, isb):
            rollout.configure(**{rollout.key: {"metadata": {"annotations": {INSTANCE: "blue"}}}})
        isb.wait_settled("default-1")
        pipeline.wait_settled()

    for state in journal.states() + journal.states(isb.child_kind):
        is_first = state["metadata"]["name"].endswith("-0")
        assert dig(state, "metadata", "annotations", INSTANCE) == (None if is_first else "blue")
    assert pipeline.child_value(ISB_NAME) == "default-1"
