"""Changing the version of Numaflow's controller under its pipelines."""

from collections.abc import Iterator

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import CONTROLLER, DEPLOYMENT, PIPELINE
from tests.cluster.objects import Object, has_condition, is_observed
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.controllers import (
    CONTROLLER_IMAGE,
    NEW_VERSION,
    OLD_VERSION,
    ControllerRollout,
    controllers_enabled,
    define,
    tiny_definition,
)
from tests.e2e.harness.journal import Journal, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.plain import PlainPipeline
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.riders import wait_value
from tests.e2e.harness.rollouts import (
    INSTANCE,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    deploy,
    name_of,
)
from tests.e2e.harness.specs import ISB_NAME, pipeline_spec, read
from tests.e2e.harness.traffic import Traffic

pytestmark = pytest.mark.usefixtures("simulator", "operator")

NAME = ControllerRollout.default_name
PAUSING = "PausingPipelines"


@pytest.fixture(autouse=True)
def _enabled(plane: ControlPlane) -> Iterator[None]:
    with controllers_enabled(plane):
        yield


def wait_version(controller: ControllerRollout, version: str) -> None:
    """Wait until the Deployment has it."""
    __tracebackhide__ = True
    wait_value(controller, DEPLOYMENT, NAME, CONTROLLER_IMAGE, f"controller:{version}")


def runs(deployment: Object, version: str) -> bool:
    return is_observed(deployment) and read(deployment, CONTROLLER_IMAGE).endswith(version)


@pytest.mark.simulator_flags("--all-instances")
def test_its_pipelines_are_drained_for_the_whole_of_an_upgrade(
    isb: IsbRollout, simulator: Simulator, operator: Operator, traffic: Traffic
) -> None:
    ns = isb.ns
    controller = ControllerRollout.settled(ns)
    busy = [busy_pipeline(simulator, ns, name) for name in ("a", "b")]
    PlainPipeline(ns, pipeline_spec() | {ISB_NAME: "default-0"}, "unmanaged").wait_settled()
    mono = MonoVertexRollout.settled(ns)
    theirs = {"annotations": {INSTANCE: "another"}}
    IsbRollout.settled(ns, "other", metadata=theirs)
    PipelineRollout.settled(ns, "elsewhere", edits={ISB_NAME: "other"}, metadata=theirs)

    with Journal(ns, PIPELINE, DEPLOYMENT, controller.kind) as journal:
        controller.update({"version": NEW_VERSION})
        wait_version(controller, NEW_VERSION)
        controller.wait_step("Deploying")
        assert "unmanaged" in controller.wait_event("UnmanagedPipelines", "Warning")
        assert NAME in busy[0].wait_event("PausedForController")
        operator.kill()
        operator.start()
        traffic.settle()
        controller.wait_settled()
        for pipeline in busy:
            pipeline.wait_settled(f"{pipeline.name}-0")

    (update,) = (step for step in journal.updates(DEPLOYMENT) if step.name == NAME)
    drained = {name_of(each) for each in update.existing(PIPELINE) if is_drained(each)}
    assert drained == {"a-0", "b-0"}
    for steps in (journal.pauses(), journal.resumes()):
        assert sorted(step.name for step in steps) == ["a-0", "b-0"]
    for pause in journal.pauses():
        assert has_condition(pause.world[controller.kind, NAME], PAUSING, reason="Pause")
    for resume in journal.resumes():
        assert runs(resume.world[DEPLOYMENT, NAME], NEW_VERSION)

    assert mono.child()["metadata"]["generation"] == 1
    controller.wait_condition(PAUSING, "False", "NoPause")
    times = controller.status()["pauseRequestStatus"]
    assert times["lastPauseBeginTime"] <= times["lastPauseEndTime"]
    assert_nothing_lost(simulator, ns)


def test_what_cannot_be_installed_pauses_nothing(pipeline: PipelineRollout) -> None:
    ns = pipeline.ns
    controller = ControllerRollout.settled(ns)
    broken = {"template": "metadata:\n  name: {{ .Name }}", "syntax": "kind: [", "nameless": "a: b"}
    define(ns.within(SYSTEM_NAMESPACE), broken, "broken")
    messages = {
        "9.9.9": "Version 9.9.9 has no definition",
        "template": "version template: fullSpec: line 2: the only templates are",
        "syntax": "version syntax: fullSpec: line",
        "nameless": "version nameless: fullSpec: line 1: apiVersion",
    }
    with Journal(ns, PIPELINE, CONTROLLER) as journal:
        for version, message in messages.items():
            controller.update({"version": version})
            assert controller.wait_message(message)["phase"] == "Failed"
    assert not journal.pauses()
    assert not journal.updates(CONTROLLER)

    define(ns.within(SYSTEM_NAMESPACE), {"nameless": tiny_definition("mended")}, "broken")
    wait_version(controller, "mended")
    controller.wait_settled()


@pytest.mark.settings(deadlines={"deploy": "2s"})
def test_a_failed_version_releases_the_pause_and_going_back_recovers(plane: ControlPlane) -> None:
    """numaplane#379"""

    def run(ns: Namespace, gives_up: bool) -> None:
        controller, pipeline = ControllerRollout.settled(ns), deploy(ns)
        controller.update({"version": NEW_VERSION})
        wait_version(controller, NEW_VERSION)
        if gives_up:
            controller.roll_deployment(stuck=True)
            controller.wait_condition("ChildResourcesHealthy", "False", "Degraded")

        controller.wait_event("DeadlineExceeded", "Warning")
        controller.wait_condition(PAUSING, "False")
        pipeline.wait_settled("hello-0")
        PipelineRollout.settled(ns, "newcomer")

        controller.update({"version": OLD_VERSION})
        wait_version(controller, OLD_VERSION)
        controller.wait_settled()
        pipeline.wait_settled("hello-0")
        if gives_up:
            assert "a controller that is down" in controller.wait_event("Undrained", "Warning")

    in_namespaces(plane, {"it fails": True, "it never gets ready": False}, run)
