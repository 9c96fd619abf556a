"""Sync waves, in the example and beyond it."""

import pytest

from tests.argocd.application import EXAMPLE, Application
from tests.argocd.installation import ArgoCd
from tests.argocd.objects import in_wave, isb, pipeline
from tests.cluster.kinds import ISB_ROLLOUT, PIPELINE_ROLLOUT
from tests.cluster.objects import Object, is_settled, load_objects
from tests.cluster.paths import MANIFESTS
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import assert_nothing_lost, stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import GRACE, IMAGE, ISB_NAME, REPLICAS, VERSION, edit

pytestmark = pytest.mark.usefixtures("simulator")

AWAITS_THE_ISB = "waiting for healthy state of numaplane.numaproj.io/ISBServiceRollout/default"


def test_the_example_makes_its_isb_first_and_deletes_it_last(
    argocd: ArgoCd, ns: Namespace, idle_operator: Operator
) -> None:
    app = Application(argocd, ns, {"source.path": "examples/argocd/app"})
    with Journal(ns, ISB_ROLLOUT, PIPELINE_ROLLOUT) as journal:
        app.commit_copy(MANIFESTS)
        app.wait_sync("Running", AWAITS_THE_ISB)
        idle_operator.start()
        app.wait_done()
        assert PipelineRollout(ns).child_value(IMAGE).endswith("/map-cat:stable")
        app.delete("foreground")
        app.wait_gone()

    creation = journal.steps(PIPELINE_ROLLOUT)[0]
    assert is_settled(creation.world[ISB_ROLLOUT, "default"])
    [deletion] = journal.deletions(ISB_ROLLOUT)
    assert not deletion.existing(PIPELINE_ROLLOUT)


@pytest.mark.simulator_flags("--roll-delay", "3s")  # Longer than ArgoCD's own pause between waves.
@pytest.mark.usefixtures("operator")
def test_a_later_wave_waits_for_an_isbs_upgrade(app: Application) -> None:
    app.commit(isb(), in_wave(1, pipeline()))
    app.wait_done()

    with Journal(app.ns, ISB_ROLLOUT, PIPELINE_ROLLOUT) as journal:
        app.commit(isb({VERSION: "2.10.11"}), in_wave(1, pipeline({IMAGE: "cat:v2"})))
        app.wait_done()

    [update] = journal.updates(PIPELINE_ROLLOUT)
    upgraded = update.world[ISB_ROLLOUT, "default"]
    assert upgraded["metadata"]["generation"] == 2
    assert is_settled(upgraded)


@pytest.mark.usefixtures("operator")
def test_a_failed_isb_fails_the_sync_and_the_next_commit_mends_it(app: Application) -> None:
    app.commit(isb({REPLICAS: "three"}), in_wave(1, pipeline()))
    app.wait_sync("Running", "Retrying attempt")
    assert not app.ns.names(PIPELINE_ROLLOUT)

    app.commit(isb(), in_wave(1, pipeline()))
    app.wait_done()


@pytest.mark.usefixtures("operator")
def test_a_blocked_isb_holds_later_commits_until_the_sync_is_terminated(
    app: Application, simulator: Simulator
) -> None:
    careful = in_wave(1, pipeline({GRACE: 1}, strategy={"ppnd": {"onUndrained": "Hold"}}))
    app.commit(isb(), careful)
    app.wait_done()
    hello = PipelineRollout(app.ns)
    stall(simulator, hello)
    app.commit(isb({VERSION: "2.10.11"}), careful)
    IsbRollout(app.ns).wait_condition("UpgradeBlocked")
    app.wait_sync("Running", AWAITS_THE_ISB)

    app.commit(isb(), careful)
    app.wait("Progressing", "OutOfSync")
    assert len(app.syncs()) == 2

    app.terminate_sync()
    app.wait_done()
    assert simulator.ledger(app.ns.name).lost == 0


def example_rollouts(isb_name: str) -> list[Object]:
    its_isb, its_pipeline = load_objects(EXAMPLE.parent / "app" / "rollouts.yaml")
    its_isb["metadata"]["name"] = isb_name
    edit(its_pipeline["spec"]["pipeline"]["spec"], {ISB_NAME: isb_name})
    return [its_isb, its_pipeline]


@pytest.mark.usefixtures("operator")
def test_the_examples_isb_can_be_renamed(app: Application, simulator: Simulator) -> None:
    for name in ("old", "new"):
        app.commit(*example_rollouts(name))
        app.wait_done()

    assert app.ns.names(ISB_ROLLOUT) == ["new"]
    assert_nothing_lost(simulator, app.ns)


@pytest.mark.usefixtures("operator")
def test_an_isb_that_is_not_pruned_last_and_the_sync_wait_for_each_other(app: Application) -> None:
    app.commit(isb(name="old"), in_wave(1, pipeline({ISB_NAME: "old"})))
    app.wait_done()

    app.commit(isb(name="new"), in_wave(1, pipeline({ISB_NAME: "new"})))

    app.wait_sync("Running", "waiting for deletion of numaplane.numaproj.io/ISBServiceRollout/old")
    IsbRollout(app.ns, "old").wait_message("hello")
    assert PipelineRollout(app.ns).get()["metadata"]["generation"] == 1
