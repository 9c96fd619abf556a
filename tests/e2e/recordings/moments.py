"""The moments at which a later version of Trimtab must be able to take over."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tests.cluster.kinds import PIPELINE
from tests.cluster.objects import Object, dig
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.cluster.transport import ApiError
from tests.e2e.harness.analysis import ANALYSIS_RUN, create_template, end_run
from tests.e2e.harness.messages import stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import GRACE, IMAGE, VERSION, Edits, pipeline_spec, read
from tests.e2e.harness.trials import (
    ENDLESS,
    MARKED_FOR_DELETION,
    QUICK,
    deploy_progressive,
    fail_trial,
    image_of,
    set_image,
    set_schedule,
    wait_promotion,
    wait_report,
    wait_trial,
)

PATIENT: Edits = {GRACE: 600}
JETSTREAM: Edits = {"vertices[in].source": {"jetstream": {"url": "nats://bus", "stream": "orders"}}}
NEW_VERSION = "2.10.11"


@dataclass(frozen=True)
class Story:
    """`begin` leads to a state that lasts. `finish` leads on from anywhere, and checks the end."""

    begin: Callable[[Namespace, Simulator], object]
    finish: Callable[[Namespace], object]


@dataclass(frozen=True)
class Moment:
    """The first status of `subject` that `holds` is true of, or else the state that lasts."""

    story: Story
    holds: Callable[[Object], object] | None = None
    subject: type[Rollout] = PipelineRollout


def deploy(ns: Namespace, edits: Edits = PATIENT) -> PipelineRollout:
    IsbRollout.settled(ns)
    return PipelineRollout.settled(ns, edits=edits)


def rest() -> Story:
    def begin(ns: Namespace, _: Simulator) -> None:
        deploy(ns)
        PipelineRollout.settled(ns, "stream", edits=JETSTREAM)
        MonoVertexRollout.settled(ns)
        MonoVertexRollout.settled(ns, "stream", edits={"source": JETSTREAM["vertices[in].source"]})
        paused = PipelineRollout.settled(ns, "paused", edits=PATIENT)
        paused.pause()
        paused.wait_settled()

    def finish(ns: Namespace) -> None:
        for rollout_type in (IsbRollout, PipelineRollout, MonoVertexRollout):
            for name in ns.names(rollout_type.kind):
                rollout_type(ns, name).wait_settled(f"{name}-0")

    return Story(begin, finish)


def upgrade(edits: Edits = PATIENT) -> Story:
    def finish(ns: Namespace) -> None:
        assert read(PipelineRollout(ns).wait_settled("hello-0")["spec"], IMAGE) == "cat:v2"

    def begin(ns: Namespace, _: Simulator) -> None:
        deploy(ns, edits).update({IMAGE: "cat:v2"})
        finish(ns)

    return Story(begin, finish)


def blocked_upgrade() -> Story:
    def begin(ns: Namespace, simulator: Simulator) -> None:
        pipeline = deploy(ns, {GRACE: 1})
        stall(simulator, pipeline)
        pipeline.update(pipeline_spec())
        pipeline.wait_step("Blocked")
        pipeline.wait_child_phase("Running")

    def finish(ns: Namespace) -> None:
        pipeline = PipelineRollout(ns)
        # Messages are not recorded, so after a take-over the next attempt may find none.
        pipeline.wait_status(lambda it: step_of(it) in ("Blocked", None), "done with trying")
        unstall(pipeline)
        pipeline.update(PATIENT)
        assert not read(pipeline.wait_settled("hello-0")["spec"], "vertices[cat]")

    return Story(begin, finish)


def isb_upgrade(edits: Edits, number: int) -> Story:
    def finish(ns: Namespace) -> None:
        isb = IsbRollout(ns).wait_settled(f"default-{number}")
        assert {path: read(isb["spec"], path) for path in edits} == edits
        PipelineRollout(ns).wait_settled(f"hello-{number}")

    def begin(ns: Namespace, _: Simulator) -> None:
        deploy(ns)
        IsbRollout(ns).update(edits)
        finish(ns)

    return Story(begin, finish)


def trial(rollout_type: type[Rollout] = PipelineRollout, edits: Edits = PATIENT) -> Story:
    def begin(ns: Namespace, _: Simulator) -> None:
        rollout = deploy_progressive(ns, rollout_type, ENDLESS, edits=edits)
        set_image(rollout, "good:v2")
        wait_trial(rollout, rollout.nth(1))
        wait_report(rollout, "basicAssessmentStartTime")

    def finish(ns: Namespace) -> None:
        rollout = rollout_type(ns)
        set_schedule(rollout, QUICK)
        assert image_of(rollout, wait_promotion(rollout, rollout.nth(1))) == "good:v2"

    return Story(begin, finish)


def analysed_trial() -> Story:
    def begin(ns: Namespace, _: Simulator) -> None:
        strategy = {"analysis": {"templates": [create_template(ns)]}}
        pipeline = deploy_progressive(ns, PipelineRollout, edits=PATIENT, strategy=strategy)
        set_image(pipeline, "good:v2")
        end_run(ns, "pipeline-hello-1", "Running")
        pipeline.wait_message("Waiting for AnalysisRun")

    def finish(ns: Namespace) -> None:
        assert ns.names(ANALYSIS_RUN) == ["pipeline-hello-1"]
        end_run(ns, "pipeline-hello-1", "Successful")
        wait_promotion(PipelineRollout(ns), "hello-1")

    return Story(begin, finish)


def failed_trial() -> Story:
    def begin(ns: Namespace, _: Simulator) -> None:
        fail_trial(deploy_progressive(ns, PipelineRollout, edits=PATIENT), "hello-1")

    def finish(ns: Namespace) -> None:
        pipeline = PipelineRollout(ns)
        wait_report(pipeline, "assessmentResult", "Failure")
        set_image(pipeline, "cat:v1")
        pipeline.wait_settled("hello-0")

    return Story(begin, finish)


def retirement(grace: int, until: str, way_out: Object) -> Story:
    """The old Pipeline cannot drain until it gets the annotations `way_out`."""

    def begin(ns: Namespace, simulator: Simulator) -> None:
        pipeline = deploy_progressive(ns, PipelineRollout, edits={GRACE: grace})
        stall(simulator, pipeline)
        set_image(pipeline, "good:v2")
        pipeline.wait_message(until)

    def finish(ns: Namespace) -> None:
        # With no messages recorded, one that is draining may be gone already.
        with suppress(ApiError):
            ns.patch(PIPELINE, "hello-0", {"metadata": {"annotations": way_out}})
        wait_promotion(PipelineRollout(ns), "hello-1")

    return Story(begin, finish)


def step_of(status: Object) -> object:
    return dig(status, "upgrade", "step")


def at(step: str) -> Callable[[Object], bool]:
    return lambda status: step_of(status) == step


ISB_ROLL = isb_upgrade({VERSION: NEW_VERSION}, 0)
ISB_REPLACEMENT = isb_upgrade({"jetstream.persistence": {"volumeSize": "1Gi"}}, 1)

MOMENTS = {
    "rest": Moment(rest()),
    "pausing": Moment(upgrade(), at("Pausing")),
    "pausing-jetstream": Moment(upgrade({**PATIENT, **JETSTREAM}), at("Pausing")),
    "deploying": Moment(upgrade(), at("Deploying")),
    "resuming": Moment(upgrade(), at("Resuming")),
    "retrying": Moment(blocked_upgrade(), at("Retrying")),
    "blocked": Moment(blocked_upgrade()),
    "isb-pausing": Moment(ISB_ROLL, at("Pausing"), IsbRollout),
    "paused-for-isb": Moment(ISB_ROLL, at("PausedForISB")),
    "isb-deploying": Moment(ISB_ROLL, at("Deploying"), IsbRollout),
    "isb-moving": Moment(ISB_REPLACEMENT, at("Moving"), IsbRollout),
    "trial-created": Moment(trial(), lambda it: dig(it, "trial", "child")),
    "assessing": Moment(trial()),
    "assessing-jetstream": Moment(trial(edits={**PATIENT, **JETSTREAM})),
    "assessing-mono-vertex": Moment(trial(MonoVertexRollout, {})),
    "analysing": Moment(analysed_trial()),
    "trial-failed": Moment(failed_trial()),
    "promoted": Moment(trial(), lambda it: it.get("retired")),
    "retired-draining": Moment(retirement(600, "Draining the retired", {RATE_ANNOTATION: None})),
    "retired-kept": Moment(retirement(1, "is kept", {MARKED_FOR_DELETION: "true"})),
}
