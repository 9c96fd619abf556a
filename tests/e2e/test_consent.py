"""Consent is for one change."""

from collections.abc import Callable

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.programs import Simulator
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import ALLOW_DATA_LOSS, PREFIX, PipelineRollout, deploy
from tests.e2e.harness.specs import GRACE, pipeline_spec, read

pytestmark = pytest.mark.usefixtures("simulator", "operator")


def run_stories(plane: ControlPlane, *stories: Callable[[Namespace], None]) -> None:
    in_namespaces(plane, {it.__name__: it for it in stories}, lambda ns, story: story(ns))


def test_an_annotation_covers_one_change(plane: ControlPlane, simulator: Simulator) -> None:
    def used_once(ns: Namespace) -> PipelineRollout:
        """It is paused and undrained, so that what follows is blocked after one try."""
        pipeline = deploy(ns, spec=pipeline_spec("cat", "dog", "elk"), edits={GRACE: 1})
        stall(simulator, pipeline)
        pipeline.annotate(ALLOW_DATA_LOSS)
        pipeline.pause()
        pipeline.wait_settled()
        pipeline.update(pipeline_spec("cat", "dog"))
        pipeline.wait_settled()
        pipeline.wait_status(lambda it: it["consent"]["covers"] == [], "done with the consent")
        return pipeline

    def hash_consents_again(ns: Namespace) -> None:
        pipeline = used_once(ns)
        pipeline.update(pipeline_spec("cat"))
        message = pipeline.wait_condition("UpgradeBlocked")
        assert f"allow-data-loss={pipeline.status()['specHash']}" in message
        pipeline.annotate(ALLOW_DATA_LOSS, pipeline.status()["specHash"])
        assert not read(pipeline.wait_settled()["spec"], "vertices[dog]")

    def argocds_buttons_consent_again(ns: Namespace) -> None:
        pipeline = used_once(ns)
        pipeline.delete()
        pipeline.wait_condition("UpgradeBlocked")
        pipeline.annotate(ALLOW_DATA_LOSS, "false")
        pipeline.wait_status(lambda it: not it["consent"], "aware")
        pipeline.annotate(ALLOW_DATA_LOSS)
        pipeline.wait_gone()

    def hash_is_for_its_spec_alone(ns: Namespace) -> None:
        pipeline = deploy(ns, edits={GRACE: 1})
        stall(simulator, pipeline)
        pipeline.annotate(ALLOW_DATA_LOSS, pipeline.status()["specHash"])
        pipeline.pause()
        pipeline.update(pipeline_spec())
        pipeline.wait_condition("UpgradeBlocked")
        pipeline.annotate(f"{PREFIX}retry", "once")
        pipeline.wait_status(lambda it: it["retried"] == "once", "retried")
        pipeline.wait_step("Blocked")
        assert simulator.ledger(ns.name).lost == 0

    run_stories(
        plane, hash_consents_again, argocds_buttons_consent_again, hash_is_for_its_spec_alone
    )
