"""A bad spec fails its own rollout, says why, and harms nothing that runs."""

import json

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import Object
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness.argocd import argocd_health
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces, side_by_side
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, Rollout, deploy
from tests.e2e.harness.specs import IMAGE, REPLICAS, RPU, VERSION, Edits, pipeline_spec, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.webhook import DeniedError, mutating_webhook

DURATION = "vertices[in].source.generator.duration"
EDGES = pipeline_spec("cat")["edges"]

# By the words that the message must hold.
BAD_PIPELINES: dict[str, Edits] = {
    "generator.duration": {DURATION: "1"},  # numaplane#910
    "limits.readTimeout": {"limits.readTimeout": "1d"},
    "generator.rpu": {RPU: "5"},
    "scale.min": {"vertices[cat].scale.min": 1.5},
    "limits.readBatchSize": {"limits.readBatchSize": -1},
    "watermark.disabled": {"watermark.disabled": "true"},
    "limits.memory": {"vertices[cat].udf.container.resources.limits.memory": "1GB"},
    "container.image": {IMAGE: 7},
    "lifecycle.desiredPhase": {"lifecycle.desiredPhase": 7},
    "nowhere": {"edges": [*EDGES, {"from": "cat", "to": "nowhere"}]},  # numaflow#352
    "cat": {"vertices[cat].sink": {"log": {}}},
    "vertices": {"vertices": "in, out"},
    "v" * 50: pipeline_spec("v" * 50),  # numaflow#428
}
BAD_ISBS: dict[str, Edits] = {
    "jetstream.version": {VERSION: None},
    "jetstream.replicas": {REPLICAS: 2},
    "persistence.volumeSize": {"jetstream.persistence.volumeSize": "big"},
}

# The API server stores these, and jansson refuses them.
UNPARSABLE: dict[str, object] = {
    "huge": 10**19,
    "nul": {"a\0b": 1},
    "deep": json.loads("[" * 2100 + "]" * 2100),
}


def test_a_bad_spec_gets_no_child_and_names_its_fault(isb: IsbRollout, traffic: Traffic) -> None:
    traffic.settle()
    traffic.mark()
    tables: dict[type[Rollout], dict[str, Edits]] = {
        PipelineRollout: BAD_PIPELINES,
        IsbRollout: BAD_ISBS,
    }
    rollouts = {
        words: rollout_type.create(isb.ns, f"{rollout_type.default_name}{number}", edits=edits)
        for rollout_type, table in tables.items()
        for number, (words, edits) in enumerate(table.items())
    }

    statuses = side_by_side(rollouts, lambda rollout: rollout.wait_phase("Failed"))

    for words, status in statuses.items():
        assert words in status["message"]
        assert status["lastFailureTime"]
        assert words in rollouts[words].wait_event("InvalidSpec", "Warning")
    assert not traffic.writes(PIPELINE.plural, ISB.plural)


def test_a_name_must_leave_room_for_what_is_derived_from_it(isb: IsbRollout) -> None:
    """numaflow#342. A Pipeline and its vertex share 53 characters, of which "-999" takes four."""
    ns = isb.ns
    longest = "p" * (53 - len("-999") - len("cat"))
    bad = [
        PipelineRollout.create(ns, f"{longest}p"),
        PipelineRollout.create(ns, "with.dot"),
        PipelineRollout.create(ns, "1digit"),
        IsbRollout.create(ns, "i" * 39),
    ]
    for rollout in bad:
        assert "name" in rollout.wait_phase("Failed")["message"]
        assert not rollout.children()
    PipelineRollout.settled(ns, longest)


def test_bad_settings_of_the_rollout_are_named(isb: IsbRollout) -> None:
    rollouts = {
        "heal.ignore": PipelineRollout.create(isb.ns, "a", heal={"ignore": ["vertices[cat"]}),
        "labels": PipelineRollout.create(isb.ns, "b", metadata={"labels": {"team": "not valid"}}),
    }
    for words, rollout in rollouts.items():
        assert words in rollout.wait_phase("Failed")["message"]
        assert not rollout.children()


def test_a_bad_update_keeps_the_child_and_a_fix_recovers(pipeline: PipelineRollout) -> None:
    with Journal(pipeline.ns) as journal:
        pipeline.update({IMAGE: "cat:v2", DURATION: "1"})
        pipeline.wait_phase("Failed")
        pipeline.wait_event("InvalidSpec", "Warning")
    assert not journal.steps(), "what cannot be applied must not even pause"
    assert argocd_health(pipeline.get()) == "Degraded"

    pipeline.update({DURATION: "2s"})

    assert read(pipeline.wait_settled("hello-0")["spec"], IMAGE) == "cat:v2"


def test_an_update_that_the_server_refuses_never_pauses(pipeline: PipelineRollout) -> None:
    def forbid_latest(child: Object) -> None:
        if read(child["spec"], IMAGE) == "cat:latest":
            raise DeniedError("images must be pinned")

    with mutating_webhook(pipeline.ns, forbid_latest, PIPELINE):
        with Journal(pipeline.ns) as journal:
            pipeline.update({IMAGE: "cat:latest"})
            assert "must be pinned" in pipeline.wait_phase("Failed")["message"]
            pipeline.wait_event("WriteRefused", "Warning")
        assert not journal.steps()

        pipeline.update({IMAGE: "cat:v2"})
        pipeline.wait_settled("hello-0")


def test_a_refusal_that_passes_is_retried(isb: IsbRollout) -> None:
    def refuse(_: Object) -> None:
        raise DeniedError("not now")

    with mutating_webhook(isb.ns, refuse, PIPELINE):
        pipeline = PipelineRollout.create(isb.ns)
        pipeline.wait_message("not now")
    pipeline.wait_settled("hello-0")


def test_unknown_fields_reach_the_child(isb: IsbRollout) -> None:
    novelties = {"novelty": {"list": [1, "two", 3.5]}, "vertices[cat].novelty": "é \0 \n 😀"}
    pipeline = PipelineRollout.settled(isb.ns, edits=novelties)
    assert {path: pipeline.child_value(path) for path in novelties} == novelties


@pytest.mark.usefixtures("simulator")
def test_a_rollout_that_cannot_be_parsed_fails_alone(
    plane: ControlPlane, operator: Operator
) -> None:
    def spoil(ns: Namespace, value: object) -> PipelineRollout:
        pipeline = deploy(ns)
        child = pipeline.child()
        pipeline.configure(pipeline={"spec": {"novelty": value}})
        assert pipeline.wait_phase("Failed")["message"]
        assert pipeline.child() == child
        return pipeline

    def go_on(spoilt: PipelineRollout) -> None:
        PipelineRollout.settled(spoilt.ns, "neighbour")
        spoilt.delete()
        spoilt.wait_gone()
        assert spoilt.ns.names(PIPELINE) == ["neighbour-0"]

    rollouts = in_namespaces(plane, UNPARSABLE, spoil)
    operator.restart()  # Now they come in a list, among the others.
    side_by_side(rollouts, go_on)


def test_a_rollout_recovers_from_being_unparsable(isb: IsbRollout) -> None:
    pipeline = PipelineRollout.create(isb.ns, edits={"novelty": UNPARSABLE["huge"]})
    pipeline.wait_phase("Failed")
    pipeline.update({"novelty": 1})
    assert pipeline.wait_settled()["spec"]["novelty"] == 1


def test_a_pipeline_that_cannot_be_parsed_troubles_no_other(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    ns = pipeline.ns
    for name, value in UNPARSABLE.items():
        ns.create(PIPELINE, {"metadata": {"name": name}, "spec": {"novelty": value}})
    spoilt = PipelineRollout.settled(ns, "spoilt")
    spoilt.edit_child({"novelty": UNPARSABLE["huge"]})
    operator.restart()

    pipeline.update({IMAGE: "cat:v2"})

    pipeline.wait_settled("hello-0")
    wait_until(
        lambda: (
            spoilt.child_value("novelty") is None
            or "spoilt-0" in spoilt.status().get("message", "")
        ),
        "the child to be healed or reported",
    )
