"""The real controller and the simulator let go of Pipelines and ISBs alike."""

import pytest

from tests.cluster.kinds import ISB, JOB, NAMESPACE, PIPELINE, STATEFUL_SET, VERTEX
from tests.cluster.objects import dig
from tests.cluster.programs import Program
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.plain import NEVER, PlainPipeline


def set_deletion_grace(pipeline: PlainPipeline, seconds: int) -> None:
    pipeline.patch({"lifecycle": {"deletionGracePeriodSeconds": seconds}})


def test_a_deleted_pipeline_drains_and_leaves_a_job(ns: Namespace, pipeline: PlainPipeline) -> None:
    set_deletion_grace(pipeline, NEVER)

    ns.delete(PIPELINE, "hello")
    pipeline.wait_for(lambda it: it["status"]["phase"] == "Deleting", "in phase Deleting")
    assert pipeline.stopped() == {"in"}

    with ns.record(JOB) as jobs:
        set_deletion_grace(pipeline, 0)
        ns.wait_gone(PIPELINE, "hello")
        job = jobs.wait_for(lambda it: it.name.startswith("hello-cln-"), "a clean-up Job").object
    assert "ownerReferences" not in job["metadata"]
    ns.wait_gone(VERTEX, "hello-in")


@pytest.mark.parametrize("crds", ["minimal"])
def test_with_no_default_from_the_crd_a_deletion_does_not_drain(
    ns: Namespace, pipeline: PlainPipeline
) -> None:
    with ns.record(PIPELINE) as record:
        ns.delete(PIPELINE, pipeline.name)
        ns.wait_gone(PIPELINE, pipeline.name)

    assert {each["status"]["phase"] for each in record.history(pipeline.name)} == {"Running"}


def test_an_isb_outlasts_its_pipelines(ns: Namespace, pipeline: PlainPipeline) -> None:
    ns.delete(ISB, "default")
    ns.wait_for(ISB, "default", lambda it: it["status"]["phase"] == "Deleting", "Deleting")

    set_deletion_grace(pipeline, 0)
    assert pipeline.wait_settled()["metadata"]["generation"] == 2

    ns.delete(PIPELINE, "hello")
    ns.wait_gone(ISB, "default")
    ns.wait_gone(STATEFUL_SET, "isbsvc-default-js")


def test_a_deleted_namespace_takes_no_clean_up_job_and_so_keeps_the_pipeline(
    ns: Namespace, numaflow: Program, pipeline: PlainPipeline
) -> None:
    set_deletion_grace(pipeline, 0)

    ns.plane.api.delete(NAMESPACE, ns.name)

    pipeline.wait_for(lambda it: it["metadata"]["deletionTimestamp"], "asked to go")
    numaflow.wait_for_log(f"in namespace {ns.name} because it is being terminated")
    assert dig(pipeline.get(), "metadata", "finalizers")
    assert dig(ns.get(ISB, "default"), "metadata", "finalizers")

    ns.patch(PIPELINE, pipeline.name, {"metadata": {"finalizers": None}})
    ns.wait_gone(ISB, "default")
