"""The real controller and the simulator treat an ISB alike."""

import pytest

from tests.cluster.kinds import ISB, PIPELINE, STATEFUL_SET
from tests.cluster.objects import Object, dig
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import (
    PlainPipeline,
    conditions,
    is_settled,
    pause_stamp,
    start_isb,
)
from tests.e2e.harness.specs import isb_spec

pytestmark = pytest.mark.usefixtures("numaflow")

SET = "isbsvc-default-js"
HEALTHY = "ChildrenResourcesHealthy"


def set_jetstream(ns: Namespace, **fields: object) -> None:
    ns.patch(ISB, "default", {"spec": {"jetstream": fields}})


def wait_rolled(ns: Namespace, generation: int) -> Object:
    def has_rolled(stateful_set: Object) -> bool:
        status = stateful_set["status"]
        return bool(
            status["observedGeneration"] == generation
            and status["currentRevision"] == status["updateRevision"]
            and status["updatedReplicas"] == status["readyReplicas"] == 3
        )

    rolled = ns.wait_for(STATEFUL_SET, SET, has_rolled, "rolled")
    ns.wait_for(ISB, "default", is_settled, "healthy")
    return rolled


def break_isb(ns: Namespace) -> None:
    set_jetstream(ns, version="broken")
    ns.wait_for(STATEFUL_SET, SET, lambda it: it["status"]["readyReplicas"] == 2, "short of a pod")
    ns.wait_condition(ISB, "default", HEALTHY, "False", "Progressing")


def test_a_new_isb_gets_a_stateful_set(ns: Namespace) -> None:
    isb = start_isb(ns)

    assert isb["metadata"]["finalizers"] == ["numaflow.numaproj.io/isbsvc-controller"]
    assert isb["status"]["type"] == "jetstream"
    assert conditions(isb) == {
        "Configured": ("True", "Successful"),
        "Deployed": ("True", "Successful"),
        HEALTHY: ("True", "Healthy"),
    }
    metadata = wait_rolled(ns, generation=1)["metadata"]
    assert dig(metadata, "ownerReferences", 0, "uid") == isb["metadata"]["uid"]
    assert metadata["labels"] == {
        "app.kubernetes.io/component": "isbsvc",
        "app.kubernetes.io/managed-by": "isbsvc-controller",
        "app.kubernetes.io/part-of": "numaflow",
        "numaflow.numaproj.io/isbsvc-name": "default",
        "numaflow.numaproj.io/isbsvc-type": "jetstream",
    }


def test_a_new_version_rolls_one_pod_at_a_time(ns: Namespace) -> None:
    start_isb(ns)
    old = wait_rolled(ns, generation=1)["status"]["currentRevision"]

    with ns.record(STATEFUL_SET) as record:
        set_jetstream(ns, version="2.10.17")
        new = wait_rolled(ns, generation=2)["status"]["currentRevision"]

    assert new != old
    assert min(dig(each, "status", "readyReplicas") for each in record.history(SET)) >= 2


def test_new_settings_roll_nothing(ns: Namespace) -> None:
    start_isb(ns)

    set_jetstream(ns, settings="max_payload: 2048", bufferConfig="stream: {}", encryption=True)
    ns.wait_for(ISB, "default", is_settled, "healthy")

    assert ns.get(STATEFUL_SET, SET)["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    ("fields", "type_", "reason"),
    [
        ({"replicas": 2}, "Configured", "InvalidSpec"),
        ({"version": "unknown"}, "Deployed", "JetStreamStatefulSetFailed"),
        ({"persistence": {"volumeSize": "1Gi"}}, "Deployed", "JetStreamStatefulSetFailed"),
    ],
    ids=["two-replicas", "unknown-version", "new-persistence"],
)
def test_a_refused_edit_fails_the_isb_and_leaves_its_pods(
    ns: Namespace, fields: Object, type_: str, reason: str
) -> None:
    start_isb(ns)

    set_jetstream(ns, **fields)

    failed = ns.wait_condition(ISB, "default", type_, "False", reason)
    assert failed["status"]["phase"] == "Failed"
    assert conditions(failed)[HEALTHY] == ("Unknown", "Unknown")
    assert ns.get(STATEFUL_SET, SET)["metadata"]["generation"] == 1


def test_a_roll_that_is_stuck_can_be_reverted(ns: Namespace) -> None:
    start_isb(ns)
    old = wait_rolled(ns, generation=1)["status"]["currentRevision"]
    break_isb(ns)

    ns.patch(ISB, "default", {"spec": isb_spec()})

    assert wait_rolled(ns, generation=3)["status"]["currentRevision"] == old


def test_no_pause_begins_while_the_isb_is_unhealthy(ns: Namespace, pipeline: PlainPipeline) -> None:
    break_isb(ns)

    pipeline.pause(grace=0)
    failed = ns.wait_phase(PIPELINE, "hello", "Failed")
    assert failed["status"]["message"] == "isbsvc not healthy"
    assert (pause_stamp(failed), pipeline.stopped()) == (None, set())

    ns.patch(ISB, "default", {"spec": isb_spec()})
    assert pause_stamp(pipeline.wait_settled("Paused"))
