"""The spec hash, and what follows when it and the live spec do or do not match."""

import pytest

from tests.cluster.kinds import PIPELINE
from tests.cluster.programs import Operator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.rollouts import HASH, IsbRollout, PipelineRollout
from tests.e2e.harness.specs import GRACE, IMAGE, RPU, Edits, pipeline_spec, read
from tests.e2e.harness.traffic import Traffic

# XXH3-128 of `pipeline_spec()` as compact JSON with sorted keys, worked out apart from Trimtab.
KNOWN_HASH = "v1-fd05f601a04ef162013a921f55c001b9"


def test_the_hash_is_of_the_specs_meaning(isb: IsbRollout) -> None:
    """numaplane#459, for the float."""
    same: dict[str, Edits] = {
        "plain": {},
        "float": {RPU: 5.0},
        "null": {"vertices[out].sink": {"log": {}, "kafka": None}},
        "lifecycle": {GRACE: 7},
    }
    different: dict[str, Edits] = {"rate": {RPU: 6}, "empty": {"vertices[out].scale": {}}}

    def hash_of(name: str) -> str:
        edits = (same | different)[name]
        pipeline = PipelineRollout.settled(isb.ns, name, spec=pipeline_spec(), edits=edits)
        return str(pipeline.status()["specHash"])

    hashes = side_by_side({name: name for name in same | different}, hash_of)
    assert {hashes[name] for name in same} == {KNOWN_HASH}
    assert len(set(hashes.values())) == 1 + len(different)


def test_an_update_writes_spec_and_hash_together(pipeline: PipelineRollout) -> None:
    old = pipeline.status()["specHash"]
    with Journal(pipeline.ns) as journal:
        pipeline.update({RPU: 10})
        pipeline.wait_settled()

    new = pipeline.status()["specHash"]
    assert new != old
    for child in journal.states():
        pair = child["metadata"]["annotations"][HASH], read(child["spec"], RPU)
        assert pair in {(old, 5), (new, 10)}
    assert not pipeline.events("DriftHealed")


@pytest.mark.parametrize("stale", ["v0-of-another-version", None])
def test_a_stale_hash_alone_is_only_refreshed(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic, stale: str | None
) -> None:
    """argo-rollouts#4696: a new way of hashing must not redeploy the fleet."""
    operator.stop()
    generation = pipeline.child()["metadata"]["generation"]
    pipeline.patch_child_metadata(annotations={HASH: stale})
    forgotten = {"specHash": stale, "baseline": None, "child": {"hash": stale}}
    pipeline.ns.patch_status(pipeline.kind, pipeline.name, forgotten)
    traffic.mark()

    operator.start()

    pipeline.wait_status(lambda it: it["specHash"] != stale, "hashed anew")
    assert pipeline.wait_settled("hello-0")["metadata"]["generation"] == generation
    assert len(traffic.writes(PIPELINE.plural)) == 1


def test_a_hand_edit_that_git_then_adopts_needs_no_pause(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    operator.stop()
    pipeline.edit_child({IMAGE: "cat:v2"})
    pipeline.update({IMAGE: "cat:v2"})
    generation = pipeline.child()["metadata"]["generation"]

    operator.start()

    assert pipeline.wait_settled("hello-0")["metadata"]["generation"] == generation
