"""Consent is for one change, and a reduce's open windows need it as buffers do."""

from collections.abc import Callable

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.programs import Simulator
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    PREFIX,
    IsbRollout,
    PipelineRollout,
    deploy,
    desired_phase,
)
from tests.e2e.harness.specs import (
    GRACE,
    IMAGE,
    REPLICAS,
    TO_REDUCE,
    VERSION,
    edit,
    pipeline_spec,
    read,
)

pytestmark = pytest.mark.usefixtures("simulator", "operator")

ON_CLAIM = {"vertices[cat].udf.groupBy.storage": {"persistentVolumeClaim": {"volumeSize": "1Gi"}}}
DOG_IMAGE = "vertices[dog].udf.container.image"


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


def deploy_reduce(ns: Namespace, *, on_claim: bool = False) -> PipelineRollout:
    """`cat` reduces, and `dog` maps what comes of that."""
    spec = edit(pipeline_spec("cat", "dog"), TO_REDUCE)
    return deploy(ns, spec=spec, edits=ON_CLAIM if on_claim else {})


def test_open_windows_are_kept_where_a_route_can(plane: ControlPlane) -> None:
    def another_image_is_changed_with_no_pause(ns: Namespace) -> None:
        pipeline = deploy_reduce(ns)
        with Journal(ns) as journal:
            pipeline.update({DOG_IMAGE: "dog:v2"})
            pipeline.wait_settled()
        assert not journal.pauses()
        assert "open windows of reduce vertex cat" in pipeline.wait_event("Undrained", "Warning")

    def isb_rolls_under_it(ns: Namespace) -> None:
        deploy_reduce(ns)
        with Journal(ns) as journal:
            IsbRollout(ns).update({VERSION: "2.10.11"})
            IsbRollout(ns).wait_settled()
        assert not journal.pauses()

    def pause_only_stops_the_sources(ns: Namespace) -> None:
        pipeline = deploy_reduce(ns)
        pipeline.pause()
        pipeline.wait_message("sources stopped in place of a pause")
        assert desired_phase(pipeline.wait_child_value("vertices[in].scale.max", 0)) == "Running"
        pipeline.annotate(ALLOW_DATA_LOSS)
        pipeline.wait_settled()
        assert "are lost" in pipeline.wait_event("Undrained", "Warning")
        pipeline.resume()
        assert not read(pipeline.wait_settled()["spec"], "vertices[in].scale")

    def claim_is_drained_as_usual(ns: Namespace) -> None:
        pipeline = deploy_reduce(ns, on_claim=True)
        pipeline.update({IMAGE: "cat:v2"})
        pipeline.wait_settled()
        assert not pipeline.events("Undrained")

    run_stories(
        plane,
        another_image_is_changed_with_no_pause,
        isb_rolls_under_it,
        pause_only_stops_the_sources,
        claim_is_drained_as_usual,
    )


def test_open_windows_are_lost_only_with_consent(plane: ControlPlane) -> None:
    cases: dict[str, tuple[bool, Callable[[PipelineRollout], object]]] = {
        "its image": (False, lambda it: it.update({IMAGE: "cat:v2"})),
        "its removal": (True, lambda it: it.update(pipeline_spec("dog"))),
        "the deletion": (True, lambda it: it.delete()),
        "a new ISB": (True, lambda it: IsbRollout(it.ns).update({REPLICAS: 5})),
    }

    def check(ns: Namespace, name: str) -> None:
        on_claim, change = cases[name]
        pipeline = deploy_reduce(ns, on_claim=on_claim)
        changer = IsbRollout(ns) if name == "a new ISB" else pipeline
        with Journal(ns) as journal:
            change(pipeline)
            assert "open windows of reduce vertex cat" in changer.wait_condition("UpgradeBlocked")
        assert not journal.pauses()

        with Journal(ns) as journal:
            changer.annotate(ALLOW_DATA_LOSS)
            if name == "the deletion":
                pipeline.wait_gone()
            else:
                changer.wait_settled()
        assert all(is_drained(step.before) for step in journal.updates() + journal.deletions())
        assert "are lost" in pipeline.wait_event("Undrained", "Warning")

    in_namespaces(plane, {name: name for name in cases}, check)
