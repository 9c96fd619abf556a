"""The user's own pause and resume."""

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import PIPELINE_ROLLOUT, VERTEX
from tests.cluster.programs import Simulator
from tests.e2e.harness.argocd import argocd_health
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.messages import stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import PipelineRollout, deploy
from tests.e2e.harness.specs import IMAGE

PAUSE = "PipelinePausingOrPaused"
SCALED_UP = 3


def test_pause_and_resume_show_in_status(pipeline: PipelineRollout, simulator: Simulator) -> None:
    spec_hash = pipeline.status()["specHash"]
    stall(simulator, pipeline)
    with Journal(pipeline.ns, PIPELINE_ROLLOUT) as journal:
        pipeline.pause()
        pipeline.wait_condition(PAUSE, "True", "PipelinePausing")
        unstall(pipeline)
        pipeline.wait_condition(PAUSE, "True", "PipelinePaused")
        pipeline.wait_condition("ChildResourcesHealthy", "Unknown", "PipelineUnknown")
        pipeline.ns.wait_for(
            PIPELINE_ROLLOUT, pipeline.name, lambda it: argocd_health(it) == "Healthy", "Healthy"
        )
        pipeline.resume()
        pipeline.wait_settled("hello-0")

    pipeline.wait_condition(PAUSE, "False", "Unpaused")
    times = pipeline.status()["pauseStatus"]
    assert times["lastPauseBeginTime"] <= times["lastPausePhaseChangeTime"]
    assert times["lastPausePhaseChangeTime"] <= times["lastPauseEndTime"]
    for state in journal.states(PIPELINE_ROLLOUT):
        assert state["status"]["specHash"] == spec_hash
        assert not state["status"].get("upgradeInProgress")
        assert argocd_health(state) in ("Healthy", "Progressing")


@pytest.mark.usefixtures("simulator", "operator")
def test_resume_is_gradual_unless_it_is_to_be_fast(plane: ControlPlane) -> None:
    """numaflow#2331. Each kind of pause has its own setting."""
    settings = {"neither": "", "pauseResume": "pauseResume", "ppnd": "ppnd"}

    def replicas_kept(ns: Namespace, setting: str) -> tuple[bool, bool]:
        pipeline = deploy(ns, strategy={setting: {"fastResume": True}} if setting else {})

        def scale_up() -> None:
            ns.patch(VERTEX, "hello-0-out", {"spec": {"replicas": SCALED_UP}})

        def is_kept() -> bool:
            pipeline.wait_settled()
            return bool(ns.get(VERTEX, "hello-0-out")["spec"].get("replicas") == SCALED_UP)

        scale_up()
        pipeline.pause()
        pipeline.wait_settled()
        pipeline.resume()
        after_pause = is_kept()
        scale_up()
        pipeline.update({IMAGE: "cat:v2"})
        return after_pause, is_kept()

    assert in_namespaces(plane, settings, replicas_kept) == {
        "neither": (False, False),
        "pauseResume": (True, False),
        "ppnd": (False, True),
    }
