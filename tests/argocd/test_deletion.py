"""Pruning a rollout, and deleting its Application."""

import pytest

from tests.argocd.application import Application
from tests.argocd.objects import isb, pipeline
from tests.cluster.kinds import PIPELINE
from tests.cluster.programs import Simulator
from tests.e2e.harness.messages import stall, unstall
from tests.e2e.harness.rollouts import PipelineRollout
from tests.e2e.harness.specs import GRACE

pytestmark = pytest.mark.usefixtures("operator")


def deploy_with_backlog(app: Application, simulator: Simulator, grace: int) -> PipelineRollout:
    app.commit(isb(), pipeline({GRACE: grace}))
    app.wait_done()
    hello = PipelineRollout(app.ns)
    stall(simulator, hello)
    return hello


@pytest.mark.parametrize("manner", ["prune", "foreground", "background"])
def test_a_backlog_is_drained_first(app: Application, simulator: Simulator, manner: str) -> None:
    hello = deploy_with_backlog(app, simulator, grace=600)

    if manner == "prune":
        app.commit(isb())
    else:
        app.delete(manner)
    hello.wait_child_phase("Pausing")
    assert simulator.ledger(app.ns.name).buffered
    unstall(hello)

    if manner == "prune":
        app.wait_done()
    else:
        app.wait_gone()
    assert not app.ns.names(PIPELINE)
    ledger = simulator.ledger(app.ns.name)
    assert (ledger.lost, ledger.delivered) == (0, ledger.produced)


@pytest.mark.parametrize("scripts", ["ours"])
def test_a_prune_that_cannot_drain_waits_for_the_button(
    app: Application, simulator: Simulator
) -> None:
    hello = deploy_with_backlog(app, simulator, grace=1)

    app.commit(isb())
    hello.wait_condition("UpgradeBlocked")
    app.wait("Progressing", "OutOfSync")
    # ArgoCD asks no script about an object that is being deleted.
    app.wait_health("hello", "Progressing", "Pending deletion")
    assert simulator.ledger(app.ns.name).lost == 0

    app.press(hello.kind, hello.name, "allow-data-loss")
    app.wait_done()
    assert simulator.ledger(app.ns.name).lost
