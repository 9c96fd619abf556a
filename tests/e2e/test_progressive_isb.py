"""The trial of an ISB, which takes its pipelines along and is judged by them."""

import pytest

from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, PIPELINE
from tests.cluster.objects import Object
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import ISB_NAME, VERSION, read
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    RESULT,
    assert_as_declared,
    deploy_progressive,
    label,
    report,
    set_schedule,
    states,
    wait_promotion,
    wait_trial,
)

NEW_VERSION = "2.10.11"

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def begin_trial(ns: Namespace, *names: str) -> tuple[IsbRollout, list[PipelineRollout]]:
    """An ISB on trial, with a pipeline of each name on trial on it."""
    isb = deploy_progressive(ns, IsbRollout)
    pipelines = [deploy_progressive(ns, PipelineRollout, ENDLESS, name=name) for name in names]
    isb.update({VERSION: NEW_VERSION})
    for pipeline in pipelines:
        assert isb_of(wait_trial(pipeline, pipeline.nth(1))) == "default-1"
    assert states(isb) == {"default-0": "promoted", "default-1": "trial"}
    return isb, pipelines


def isb_of(pipeline: Object) -> str:
    return str(pipeline["spec"][ISB_NAME])


def assert_isbs_outlived_their_pipelines(journal: Journal) -> None:
    assert journal.deletions(ISB)
    for deletion in journal.deletions(ISB):
        assert deletion.name not in map(isb_of, deletion.existing(PIPELINE))
    assert all(is_drained(deletion.before) for deletion in journal.deletions())
    assert all(isb_of(step.before) == isb_of(step.after) for step in journal.updates())


def test_it_passes_once_every_pipeline_has(ns: Namespace, simulator: Simulator) -> None:
    with Journal(ns, PIPELINE, ISB) as journal:
        isb, (first, second) = begin_trial(ns, "first", "second")
        assert ns.names(DISRUPTION_BUDGET) == ["default-0", "default-1"]

        set_schedule(first, QUICK)
        wait_promotion(first, "first-1")
        status = isb.wait_message("PipelineRollout second to move")
        assert (status["phase"], status["upgradeInProgress"]) == ("Pending", "Progressive")

        set_schedule(second, QUICK)
        child = wait_promotion(isb, "default-1")
        assert_as_declared(second, wait_promotion(second, "second-1"))

    assert (read(child["spec"], VERSION), label(child, RESULT)) == (NEW_VERSION, "succeeded")
    assert report(isb)["assessmentResult"] == "Success"
    assert not journal.updates(ISB)
    assert_isbs_outlived_their_pipelines(journal)
    ns.wait_gone(DISRUPTION_BUDGET, "default-0")
    assert_nothing_lost(simulator, ns)
