"""The trial of an ISB, which takes its pipelines along and is judged by them."""

import pytest

from tests.cluster.kinds import DISRUPTION_BUDGET, ISB, PIPELINE, VERTEX
from tests.cluster.objects import Object
from tests.cluster.programs import Simulator
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_flowing, assert_nothing_lost
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import ISB_NAME, REPLICAS, VERSION, isb_spec, read
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    ENDLESS,
    QUICK,
    RESULT,
    STRICT,
    SUCCEEDED,
    assert_as_declared,
    deploy_progressive,
    fail_trial,
    force_promote,
    label,
    promoted_during,
    report,
    set_image,
    set_schedule,
    states,
    wait_failure,
    wait_promotion,
    wait_report,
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


def make_fail(pipeline: PipelineRollout) -> None:
    """As if its trial could not reach the new ISB."""
    wait_report(pipeline, "trialWindowStartTime")
    pipeline.ns.patch_status(VERTEX, f"{pipeline.nth(1)}-cat", {"readyReplicas": None})
    wait_report(pipeline, "failureReasons")
    set_schedule(pipeline, STRICT)
    wait_failure(pipeline, pipeline.nth(1))
    set_schedule(pipeline, QUICK)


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


def test_it_fails_with_one_pipeline_and_a_revert_brings_all_back(
    ns: Namespace, simulator: Simulator, traffic: Traffic
) -> None:
    with Journal(ns, PIPELINE, ISB) as journal:
        isb, (lucky, unlucky) = begin_trial(ns, "lucky", "unlucky")
        set_schedule(lucky, QUICK)
        wait_promotion(lucky, "lucky-1")
        make_fail(unlucky)
        wait_failure(isb, "default-1")
        assert "unlucky" in isb.status()["message"]
        assert_flowing(simulator, ns)
        traffic.settle()
        traffic.assert_silent()

        isb.update(isb_spec())
        assert isb_of(unlucky.wait_settled("unlucky-0")) == "default-0"
        assert isb_of(lucky.wait_settled("lucky-2")) == "default-0"
        isb.wait_settled("default-0")

    assert isb.wait_condition(SUCCEEDED) == "Discontinued"
    assert promoted_during(journal, isb) == {"default-0"}
    assert_isbs_outlived_their_pipelines(journal)
    assert_nothing_lost(simulator, ns)


def test_a_revert_or_a_new_spec_ends_the_trials_on_it(ns: Namespace, simulator: Simulator) -> None:
    with Journal(ns, PIPELINE, ISB) as journal:
        isb, (pipeline,) = begin_trial(ns, "hello")
        isb.update({VERSION: "2.10.17"})
        pipeline.wait_child(lambda it: isb_of(it) == "default-2", "on the next ISB")
        ns.wait_gone(ISB, "default-1")

        isb.update(isb_spec())
        assert_as_declared(pipeline, pipeline.wait_settled("hello-0"))
        isb.wait_settled("default-0")

    assert promoted_during(journal, pipeline) == {"hello-0"}
    assert_isbs_outlived_their_pipelines(journal)
    assert_nothing_lost(simulator, ns)


def test_forcing_it_moves_its_pipelines(ns: Namespace, simulator: Simulator) -> None:
    with Journal(ns, PIPELINE, ISB) as journal:
        isb, (waiting, failed) = begin_trial(ns, "waiting", "failed")
        make_fail(failed)
        wait_failure(isb, "default-1")
        force_promote(isb, "default-1")
        assert label(wait_promotion(isb, "default-1"), RESULT) == "force-promoted"
        for pipeline in (waiting, failed):
            assert_as_declared(pipeline, wait_promotion(pipeline, pipeline.nth(1)))

    assert report(isb)["forcedSuccessReason"] == "force_promote"
    assert_isbs_outlived_their_pipelines(journal)
    assert_nothing_lost(simulator, ns)


def test_one_that_never_gets_healthy_fails_and_disturbs_no_pipeline(
    ns: Namespace,
) -> None:
    isb = deploy_progressive(ns, IsbRollout)
    isb.update({VERSION: NEW_VERSION})
    wait_promotion(isb, "default-1")  # With no pipeline to ask, its health is enough.
    pipeline = deploy_progressive(ns, PipelineRollout)

    set_global_config(ns.plane, {"deadlines": {"deploy": "2s"}})
    with Journal(ns) as journal:
        isb.update({VERSION: "broken"})
        wait_failure(isb, "default-2")
    assert "not healthy within 2s" in isb.status()["message"]
    assert not journal.steps()
    pipeline.wait_settled("hello-0")


def test_an_isb_that_pauses_instead_drains_both_children_of_a_trial(
    ns: Namespace, simulator: Simulator
) -> None:
    pipeline, isb = deploy_progressive(ns, PipelineRollout, ENDLESS), IsbRollout(ns)
    set_image(pipeline, "good:v2")
    wait_trial(pipeline, "hello-1")
    with Journal(ns, PIPELINE, ISB) as journal:
        isb.update({VERSION: NEW_VERSION})
        isb.wait_settled("default-0")
    (update,) = journal.updates(ISB)
    assert list(map(is_drained, update.existing(PIPELINE))) == [True, True]

    set_schedule(pipeline, QUICK)
    assert_as_declared(pipeline, wait_promotion(pipeline, "hello-1"))
    assert_nothing_lost(simulator, ns)


def test_forcing_it_forces_no_spec_of_a_pipeline(ns: Namespace) -> None:
    isb = deploy_progressive(ns, IsbRollout)
    pipeline = deploy_progressive(ns, PipelineRollout)
    fail_trial(pipeline, "hello-1")
    isb.configure(strategy={"progressive": {"forcePromote": True}})
    isb.update({VERSION: NEW_VERSION})
    wait_report(isb, "forcedSuccess", True)
    wait_report(pipeline, "name", "hello-2")
    set_schedule(pipeline, STRICT)
    wait_failure(pipeline, "hello-2")
    assert pipeline.status()["child"]["name"] == "hello-0"


def test_a_trial_runs_on_the_old_isb_while_its_replacement_is_not_ready(ns: Namespace) -> None:
    pipeline, isb = deploy_progressive(ns, PipelineRollout), IsbRollout(ns)
    isb.configure(strategy={"upgradeStrategy": "no-strategy"})
    isb.update({VERSION: "broken", REPLICAS: 5})
    isb.wait_message("ISB default-1")
    set_image(pipeline, "good:v2")
    assert wait_promotion(pipeline, "hello-1")["spec"][ISB_NAME] == "default-0"
