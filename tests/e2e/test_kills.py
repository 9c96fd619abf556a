"""After a kill -9 at any write, an upgrade ends as an undisturbed one does.

The proxy lets an exact number of writes land in a namespace and then cuts it off. To the cluster
that is the moment of death, so one kill can fall after a different write in each namespace.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pytest

from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.objects import Object, is_healthy, is_settled
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.journal import Journal, assert_updated_while_paused, is_drained
from tests.e2e.harness.messages import assert_nothing_lost, busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.plain import conditions
from tests.e2e.harness.proxy import Cut, Proxy, WriteCounter
from tests.e2e.harness.rollouts import PREFIX, IsbRollout, PipelineRollout, Rollout
from tests.e2e.harness.specs import IMAGE, REPLICAS, VERSION, Edits, pipeline_spec
from tests.e2e.harness.trials import (
    assert_as_declared,
    bounds,
    deploy_progressive,
    promoted_during,
    report,
    wait_failure,
    wait_pinned,
    wait_promotion,
)


@dataclass(frozen=True)
class Upgrade:
    rollout_type: type[Rollout]
    edits: Edits
    passes: bool | None = None  # Its trial, if it has one.


UPGRADES = {
    "pipeline upgrade": Upgrade(PipelineRollout, pipeline_spec("dog")),
    "ISB upgrade": Upgrade(IsbRollout, {VERSION: "2.10.11"}),
    "ISB replacement": Upgrade(IsbRollout, {REPLICAS: 5}),
}
TRIALS = {
    "promotion": Upgrade(PipelineRollout, {IMAGE: "cat:v2"}, passes=True),
    "failure": Upgrade(PipelineRollout, {IMAGE: "crash:v2"}, passes=False),
}

DRAIN_SECONDS = 600
STATUS_WRITES_IN_A_ROW = 6

# Not Vertices: clearing their replicas is done anew by each run, until one gets to resume.
LASTING = (
    *("pipelinerollouts", "pipelinerollouts/status", "pipelines"),
    *("isbservicerollouts", "isbservicerollouts/status", "interstepbufferservices"),
    "poddisruptionbudgets",
)


def _labels(child: Object) -> Object:
    """Whether Numaflow needed a nudge depends on who looked first."""
    return dict(child["metadata"]["labels"]) | {f"{PREFIX}nudge": None}


class Run:
    """One upgrade, in a namespace of its own."""

    def __init__(self, proxy: Proxy, simulator: Simulator, upgrade: Upgrade) -> None:
        self.ns = Namespace(proxy.plane)
        self._proxy = proxy
        self._simulator = simulator
        self._upgrade = upgrade
        self._rollouts = self._deploy()
        self.journal = Journal(self.ns, PIPELINE, ISB)
        self._generations: list[int] = []
        self._idle_runs = 0

    def _deploy(self) -> tuple[IsbRollout, PipelineRollout]:
        return IsbRollout.settled(self.ns), busy_pipeline(self._simulator, self.ns)

    def start(self, fault: WriteCounter) -> None:
        self._proxy.faults[self.ns.name] = fault
        self._upgrade.rollout_type(self.ns).update(self._upgrade.edits)

    def next_cut(self, last: Cut) -> Cut:
        """After a restart, a deadline is put off and messages are counted anew. On a slow machine
        each run would spend its one write on saying so, so a row of those earns further ones."""
        children = [child for rollout in self._rollouts for child in rollout.children()]
        generations = [child["metadata"]["generation"] for child in children]
        self._idle_runs = (
            self._idle_runs + last.is_reached if generations == self._generations else 0
        )
        self._generations = generations
        return Cut(1 + self._idle_runs // STATUS_WRITES_IN_A_ROW, LASTING)

    def is_over(self) -> bool:
        return all(is_settled(rollout.get()) for rollout in self._rollouts)

    def finish(self) -> list[Object]:
        """Wait for the end, and return all that must be the same after any run."""
        children = [rollout.wait_settled() for rollout in self._rollouts]
        assert_nothing_lost(self._simulator, self.ns)
        return [
            {
                "names": self.ns.names(rollout.child_kind),
                "spec": child["spec"],
                "generation": child["metadata"]["generation"],
                "labels": _labels(child),
                "conditions": conditions(rollout.get()),
                "nameCount": rollout.status()["nameCount"],
            }
            for rollout, child in zip(self._rollouts, children, strict=True)
        ]

    def assert_was_safe(self) -> None:
        for update in self.journal.updates():
            assert_updated_while_paused(update)
        for deletion in self.journal.deletions():
            assert is_drained(deletion.before)
        for update in self.journal.updates(ISB):
            assert all(map(is_drained, update.existing(PIPELINE)))


def _has_usual_grace(pipeline: Object) -> bool:
    """A drain gets minutes, and the write that takes those back comes last."""
    return bool(pipeline["spec"]["lifecycle"].get("pauseGracePeriodSeconds", 0) < DRAIN_SECONDS)


class TrialRun(Run):
    """numaplane#602: a trial that passed must not be left with its record unfinished."""

    def _deploy(self) -> tuple[IsbRollout, PipelineRollout]:
        self._fails = not self._upgrade.passes
        # No window: each restart grants a whole one, so no run would get to a verdict.
        schedule = "0,1,0,1" if self._fails else "0,600,0,1"
        self._pipeline = deploy_progressive(self.ns, PipelineRollout, schedule)
        return IsbRollout(self.ns), self._pipeline

    def is_over(self) -> bool:
        if self._fails:
            pods = list(map(bounds, self._pipeline.children()))
            return pods == [{(3, 5)}, {(0, 0)}] and is_healthy(self._pipeline.get())
        status = self._pipeline.status()
        return "retired" not in status and status["child"]["name"] == "hello-1"

    def finish(self) -> list[Object]:
        pipeline = self._pipeline
        if self._fails:
            wait_failure(pipeline, "hello-1")
            pipeline.wait_status(lambda it: it["trial"]["salvage"]["step"] == "Over", "drained")
            wait_pinned(pipeline, "hello-1", 0)
            self.ns.wait_for(PIPELINE, "hello-1", _has_usual_grace, "rid of its drain's grace")
            pipeline.wait_condition("ChildResourcesHealthy")
        else:
            assert_as_declared(pipeline, wait_promotion(pipeline, "hello-1"))
        assert_nothing_lost(self._simulator, self.ns)
        children = pipeline.children()
        return [
            {
                "specs": [child["spec"] for child in children],
                "labels": [_labels(child) for child in children],
                "result": report(pipeline)["assessmentResult"],
                "conditions": conditions(pipeline.get()),
                "nameCount": pipeline.status()["nameCount"],
            }
        ]

    def assert_was_safe(self) -> None:
        assert all(is_drained(deletion.before) for deletion in self.journal.deletions())
        assert ("hello-1" in promoted_during(self.journal, self._pipeline)) != self._fails


def new_run(proxy: Proxy, simulator: Simulator, upgrade: Upgrade) -> Run:
    return (Run if upgrade.passes is None else TrialRun)(proxy, simulator, upgrade)


@pytest.mark.parametrize("upgrade", UPGRADES.values(), ids=UPGRADES)
def test_a_kill_after_each_write(
    proxy: Proxy, proxied_operator: Operator, simulator: Simulator, upgrade: Upgrade
) -> None:
    undisturbed = new_run(proxy, simulator, upgrade)
    undisturbed.start(counter := WriteCounter())
    expected = undisturbed.finish()
    points = {f"after write {number}": number for number in range(1, counter.count + 1)}
    runs = side_by_side(points, lambda number: (new_run(proxy, simulator, upgrade), Cut(number)))

    def run_until_cut(pair: tuple[Run, Cut]) -> None:
        run, cut = pair
        run.start(cut)
        # A run takes fewer writes where news from the simulator happens to come bunched.
        wait_until(lambda: cut.is_reached or run.is_over(), "its last write")

    with ExitStack() as recording:
        for run, _ in runs.values():
            recording.enter_context(run.journal)
        side_by_side(runs, run_until_cut)
        proxied_operator.kill()
        proxy.faults.clear()
        proxied_operator.start()
        outcomes = side_by_side(runs, lambda pair: pair[0].finish())

    assert sum(cut.is_reached for _, cut in runs.values()) > len(runs) / 2
    assert outcomes == dict.fromkeys(runs, expected)
    side_by_side(runs, lambda pair: pair[0].assert_was_safe())


def test_a_kill_after_every_write(
    proxy: Proxy, proxied_operator: Operator, simulator: Simulator
) -> None:
    """Each run of the operator gets a single write into each of the upgrades."""
    runs = side_by_side(UPGRADES | TRIALS, partial(new_run, proxy, simulator))
    references = side_by_side(UPGRADES | TRIALS, partial(new_run, proxy, simulator))
    for reference in references.values():
        reference.start(WriteCounter())
    expected = side_by_side(references, lambda run: run.finish())

    with ExitStack() as recording:
        cuts = {run: Cut(1, LASTING) for run in runs.values()}
        for run, cut in cuts.items():
            recording.enter_context(run.journal)
            run.start(cut)

        def kill_if_due() -> bool:
            """Return whether every upgrade is over."""
            if any(cut.is_reached for cut in cuts.values()):
                proxied_operator.kill()
                for run in cuts:
                    proxy.faults[run.ns.name] = cuts[run] = run.next_cut(cuts[run])
                proxied_operator.start()
            return all(run.is_over() for run in cuts)

        wait_until(kill_if_due, "the upgrades to end", timeout=300)
        proxied_operator.kill()
        proxy.faults.clear()
        proxied_operator.start()
        assert side_by_side(runs, lambda run: run.finish()) == expected

    side_by_side(runs, lambda run: run.assert_was_safe())
