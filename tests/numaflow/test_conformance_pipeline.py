"""The real controller and the simulator deploy a Pipeline alike."""

import re

import pytest

from tests.cluster.kinds import JOB, PIPELINE, VERTEX
from tests.cluster.objects import Object, dig
from tests.cluster.watch import Recorder
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import PlainPipeline, conditions, start_isb
from tests.e2e.harness.specs import pipeline_spec, vertex

pytestmark = pytest.mark.usefixtures("numaflow")

UNCHECKED = dict.fromkeys(
    ["Deployed", "DaemonServiceHealthy", "SideInputsManagersHealthy", "VerticesHealthy"],
    ("Unknown", "Unknown"),
)


def wait_job(jobs: Recorder, task: str) -> Object:
    pattern = re.compile(f"hello-{task}-[0-9a-f]{{6}}")
    return jobs.wait_for(lambda it: pattern.fullmatch(it.name), f"a {task} Job").object


def listed(job: Object, flag: str) -> set[str]:
    """The names in one of a Job's arguments, without their common prefix."""
    arguments = dig(job, "spec", "template", "spec", "containers", 0, "args")
    names = dict(each.partition("=")[::2] for each in arguments)[flag]
    prefix = f"{job['metadata']['namespace']}-hello-"
    return {name.removeprefix(prefix) for name in names.split(",") if name}


def revision(obj: Object) -> int:
    """With one etcd, resource versions order the writes of all kinds."""
    return int(obj["metadata"]["resourceVersion"])


def generations(pipeline: PlainPipeline) -> dict[str, int]:
    return {name: each["metadata"]["generation"] for name, each in pipeline.vertices().items()}


def test_a_new_pipeline_gets_a_finalizer_and_a_status(pipeline: PlainPipeline) -> None:
    settled = pipeline.wait_settled()

    assert settled["metadata"]["finalizers"] == ["numaflow.numaproj.io/pipeline-controller"]
    assert conditions(settled) == {
        "Configured": ("True", "Successful"),
        "Deployed": ("True", "Successful"),
        "DaemonServiceHealthy": ("True", "Successful"),
        "SideInputsManagersHealthy": ("True", "NoSideInputs"),
        "VerticesHealthy": ("True", "Successful"),
    }
    assert {key: value for key, value in settled["status"].items() if key.endswith("Count")} == {
        "vertexCount": 3,
        "sourceCount": 1,
        "sinkCount": 1,
        "udfCount": 1,
        "mapUDFCount": 1,
        "reduceUDFCount": 0,
    }


def test_a_new_pipeline_gets_vertices(ns: Namespace, pipeline: PlainPipeline) -> None:
    cat = pipeline.vertices()["cat"]

    assert ns.names(VERTEX) == ["hello-cat", "hello-in", "hello-out"]
    assert cat["metadata"]["labels"] == {
        "app.kubernetes.io/component": "vertex",
        "app.kubernetes.io/managed-by": "pipeline-controller",
        "app.kubernetes.io/part-of": "numaflow",
        "numaflow.numaproj.io/pipeline-name": "hello",
        "numaflow.numaproj.io/vertex-name": "cat",
    }
    assert dig(cat, "metadata", "ownerReferences", 0, "uid") == pipeline.get()["metadata"]["uid"]
    assert (cat["spec"]["replicas"], pipeline.stopped()) == (1, set())


def test_a_pipeline_fails_until_its_isb_comes(ns: Namespace) -> None:
    pipeline = PlainPipeline(ns, pipeline_spec())

    failed = ns.wait_phase(PIPELINE, "hello", "Failed")
    assert conditions(failed) == UNCHECKED | {
        "Configured": ("True", "Successful"),
        "Deployed": ("False", "ReconcileFixedResourcesFailed"),
    }
    assert failed["status"]["message"] == "isbsvc default not found"
    assert not pipeline.vertices()

    start_isb(ns)
    assert pipeline.wait_settled()["metadata"]["generation"] == 1


def test_an_invalid_spec_leaves_the_vertices_alone(ns: Namespace, pipeline: PlainPipeline) -> None:
    before = generations(pipeline)

    pipeline.edit(lambda spec: spec["edges"].append({"from": "cat", "to": "nowhere"}))
    failed = ns.wait_phase(PIPELINE, "hello", "Failed")
    assert conditions(failed) == UNCHECKED | {"Configured": ("False", "InvalidSpec")}

    pipeline.edit(lambda spec: spec["edges"].pop())
    pipeline.wait_settled()
    assert generations(pipeline) == before


def test_the_first_job_makes_every_buffer_and_bucket(ns: Namespace) -> None:
    start_isb(ns)
    spec = pipeline_spec("cat")
    vertex(spec, "cat")["partitions"] = 2

    with ns.record(JOB) as jobs:
        PlainPipeline(ns, spec)
        job = wait_job(jobs, "cre")

    assert listed(job, "--buffers") == {"cat-0", "cat-1", "out-0"}
    assert listed(job, "--buckets") == {"in_SOURCE", "in-cat", "cat-out", "out_SINK"}
    assert dig(job, "metadata", "ownerReferences", 0, "name") == "hello"


def test_a_new_topology_gets_its_jobs_before_any_vertex_changes(
    ns: Namespace, pipeline: PlainPipeline
) -> None:
    with ns.record(JOB) as jobs, ns.record(VERTEX) as vertices:
        pipeline.patch(pipeline_spec("dog"))
        pipeline.wait_settled()

    added = [change.object for change in jobs.changes if change.type == "ADDED"]
    assert {job["metadata"]["name"][:-7]: listed(job, "--buffers") for job in added} == {
        "hello-cre": {"dog-0"},
        "hello-del": {"cat-0"},
    }
    first_touch = next(
        change.object
        for change in vertices.changes
        if change.type != "MODIFIED" or change.object["metadata"]["generation"] > 1
    )
    assert max(map(revision, added)) < revision(first_touch)
    assert set(pipeline.vertices()) == {"in", "dog", "out"}


def test_a_swapped_isb_gets_no_buffers(ns: Namespace, pipeline: PlainPipeline) -> None:
    start_isb(ns, "other")

    with ns.record(JOB) as jobs:
        pipeline.patch({"interStepBufferServiceName": "other"})
        ns.wait_condition(PIPELINE, "hello", "Deployed")

    assert generations(pipeline) == {"in": 2, "cat": 2, "out": 2}
    assert not [change for change in jobs.changes if change.type == "ADDED"]


@pytest.mark.parametrize(
    ("fields", "rewritten"),
    [
        ({"udf": {"container": {"image": "cat:v2"}}}, {"cat"}),
        ({"limits": {"readBatchSize": 7}}, {"in", "cat", "out"}),
        ({"partitions": 2}, {"in", "cat", "out"}),
    ],
    ids=["image", "limits", "partitions"],
)
def test_an_edit_rewrites_the_vertices_that_must_know_of_it(
    pipeline: PlainPipeline, fields: Object, rewritten: set[str]
) -> None:
    pipeline.edit(lambda spec: vertex(spec, "cat").update(fields))
    pipeline.wait_settled()

    assert {name for name, count in generations(pipeline).items() if count > 1} == rewritten


def test_crashing_pods_degrade_a_running_pipeline(ns: Namespace, pipeline: PlainPipeline) -> None:
    pipeline.edit(lambda spec: vertex(spec, "cat")["udf"]["container"].update(image="crash"))

    status = ns.wait_condition(PIPELINE, "hello", "VerticesHealthy", "False", "Unavailable")[
        "status"
    ]
    assert status["phase"] == "Running"
    assert status["message"].startswith("Degraded: ")


def test_pending_pods_pass_for_healthy(pipeline: PlainPipeline) -> None:
    pipeline.edit(lambda spec: vertex(spec, "cat")["udf"]["container"].update(image="pending"))

    assert "message" not in pipeline.wait_settled()["status"]
    assert generations(pipeline)["cat"] == 2
