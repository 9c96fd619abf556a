"""What happened in a namespace, in order and across kinds, and the rules that it must obey."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.api import Api
from tests.cluster.kinds import PIPELINE, Kind
from tests.cluster.objects import Object, condition, describe, dig, has_phase, is_observed
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import desired_phase, name_of
from tests.e2e.harness.specs import without_lifecycle

# A key that the journal adds to a Pipeline: which vertices truly had messages when that generation
# was last counted with no source running. The simulator logs this.
_HOLDING = "holding"
_WITNESS = "counted with no source: "


@dataclass(frozen=True)
class Step:
    """One change to one object. `before` is empty if it made the object, `after` if it ended it."""

    name: str
    before: Object
    after: Object
    world: dict[tuple[Kind, str], Object]

    def existing(self, kind: Kind) -> list[Object]:
        """The objects of a recorded kind, as they were just before the step."""
        return [obj for (its_kind, _), obj in self.world.items() if its_kind == kind]

    @property
    def is_edit(self) -> bool:
        return bool(self.before and self.after)

    @property
    def changes_spec(self) -> bool:
        """Whether it changes more of the spec than the lifecycle."""
        return self.is_edit and (
            without_lifecycle(self.before["spec"]) != without_lifecycle(self.after["spec"])
        )

    @property
    def starts_deletion(self) -> bool:
        was_alive = self.before and "deletionTimestamp" not in self.before["metadata"]
        return bool(was_alive) and (not self.after or "deletionTimestamp" in self.after["metadata"])

    def asks_for(self, phase: str) -> bool:
        return self.is_edit and desired_phase(self.before) != phase == desired_phase(self.after)


class Journal:
    """Records these kinds, or else Pipelines, during a `with` block. Read it after the block."""

    def __init__(self, api: Api, *kinds: Kind) -> None:
        self._recorders = {kind: api.record(kind) for kind in kinds or (PIPELINE,)}
        self._log = api.plane.logs / "numaflow-sim.log" if isinstance(api, Namespace) else None

    def __enter__(self) -> Journal:
        with ExitStack() as recording:
            for recorder in self._recorders.values():
                recording.enter_context(recorder)
            self._recording = recording.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._recording.__exit__(failure, None, None)
        if self._log and self._log.exists() and PIPELINE in self._recorders:
            recorder = self._recorders[PIPELINE]
            _note_counts([*recorder.initial, *(it.object for it in recorder.changes)], self._log)

    def steps(self, kind: Kind = PIPELINE, name: str | None = None) -> list[Step]:
        return [step for each, step in self._replay() if each == kind and name in (None, step.name)]

    def states(self, kind: Kind = PIPELINE) -> list[Object]:
        """Every state that an object of this kind entered."""
        return [step.after for step in self.steps(kind) if step.after]

    def updates(self, kind: Kind = PIPELINE) -> list[Step]:
        return [step for step in self.steps(kind) if step.changes_spec]

    def deletions(self, kind: Kind = PIPELINE) -> list[Step]:
        return [step for step in self.steps(kind) if step.starts_deletion]

    def pauses(self) -> list[Step]:
        return [step for step in self.steps() if step.asks_for("Paused")]

    def resumes(self) -> list[Step]:
        return [step for step in self.steps() if step.asks_for("Running")]

    def _replay(self) -> Iterator[tuple[Kind, Step]]:
        recorders = self._recorders.items()
        world = {(kind, name_of(obj)): obj for kind, each in recorders for obj in each.initial}
        changes = [(kind, change) for kind, each in recorders for change in each.changes]
        # All kinds live in one etcd here, so their resource versions share one order.
        changes.sort(key=lambda it: int(it[1].object["metadata"]["resourceVersion"]))
        for kind, change in changes:
            key = kind, change.name
            after = {} if change.type == "DELETED" else change.object
            yield kind, Step(change.name, world.get(key, {}), after, world)
            world = {each: obj for each, obj in (world | {key: after}).items() if obj}


def _note_counts(pipelines: list[Object], log: Path) -> None:
    whole_lines = log.read_text(errors="replace").split("\n")[:-1]
    messages = (json.loads(line)["msg"] for line in whole_lines if _WITNESS in line)
    counts = (json.loads(message.removeprefix(_WITNESS)) for message in messages)
    last = {(it["uid"], it["generation"]): it["holding"] for it in counts}
    for pipeline in pipelines:
        key = pipeline["metadata"]["uid"], pipeline["metadata"]["generation"]
        if key in last:
            pipeline[_HOLDING] = last[key]


def is_paused(pipeline: Object) -> bool:
    return desired_phase(pipeline) == "Paused" and has_phase(pipeline, "Paused")


def is_drained(pipeline: Object) -> bool:
    """By Numaflow's word, or by the truth about a Pipeline from a journal."""
    if desired_phase(pipeline) == "Paused" and pipeline.get(_HOLDING) == []:
        return True
    return is_paused(pipeline) and bool(dig(pipeline, "status", "drainedOnPause"))


def _is_empty_where_it_changes(update: Step) -> bool:
    """What the update leaves alone may hold messages, unless they could reach what it changes."""
    before, after = update.before["spec"], update.after["spec"]
    touched = {it["name"] for it in before["vertices"] if it not in after["vertices"]}
    touched |= {it["from"] for it in before["edges"] if it not in after["edges"]}
    for _ in before["edges"]:
        touched |= {it["from"] for it in before["edges"] if it["to"] in touched}
    holding = update.before.get(_HOLDING)
    return holding is not None and not (touched.intersection(holding) if touched else holding)


def has_rolled_out(stateful_set: Object, version: str) -> bool:
    status, spec = stateful_set["status"], stateful_set["spec"]
    return (
        spec["template"]["spec"]["containers"][0]["image"].endswith(version)
        and is_observed(stateful_set)
        and status["currentRevision"] == status["updateRevision"]
        and status["readyReplicas"] == spec["replicas"]
    )


def assert_updated_while_paused(update: Step, *, drained: bool = True) -> None:
    before = update.before
    assert desired_phase(update.after) == "Paused", "the update dropped the pause"
    if desired_phase(before) == "Paused" and _is_empty_where_it_changes(update):
        return
    has_drained = desired_phase(before) == "Paused" and dig(before, "status", "drainedOnPause")
    # A conflict on a Vertex shows a drained Pipeline as Failed for a moment, and starts no pod.
    stumbled = has_drained and has_phase(before, "Failed")
    assert is_paused(before) or stumbled, f"updated while not Paused:\n{describe(before)}"
    assert has_drained or not drained, f"not drained:\n{describe(before)}"


def assert_one_safe_upgrade(journal: Journal, *, drained: bool = True) -> None:
    """One pause, one update under it, and one resume once Numaflow had seen that update."""
    pauses, updates, resumes = journal.pauses(), journal.updates(), journal.resumes()
    assert (len(pauses), len(updates), len(resumes)) == (1, 1, 1)
    assert not pauses[0].changes_spec
    assert_updated_while_paused(updates[0], drained=drained)
    # Not always Paused: after a brief failure, such as a conflict, Numaflow goes back to Pausing.
    resumed = resumes[0].before
    deployed = is_observed(resumed) and condition(resumed, "Deployed").get("status") == "True"
    assert deployed, f"resumed too soon:\n{describe(resumed)}"
    assert dig(resumed, "status", "phase") in ("Pausing", "Paused")
    assert resumes[0].before["metadata"]["generation"] >= updates[0].after["metadata"]["generation"]
