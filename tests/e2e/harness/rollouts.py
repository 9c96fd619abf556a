"""Rollouts, as their user handles them."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, TypeVar

from tests.cluster import kinds
from tests.cluster.api import Propagation
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, describe, dig, has_phase, is_observed, is_settled
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.specs import (
    DESIRED_PHASE,
    Edits,
    edit,
    isb_spec,
    mono_vertex_spec,
    pipeline_spec,
    read,
)

PREFIX = "numaplane.numaproj.io/"
HASH = f"{PREFIX}hash"
PARENT = f"{PREFIX}parent-rollout-name"
SUSPEND = f"{PREFIX}suspend"
ALLOW_DATA_LOSS = f"{PREFIX}allow-data-loss"
INSTANCE = "numaflow.numaproj.io/instance"

# The field manager of every hand edit.
MEDDLER = "meddler"

RolloutT = TypeVar("RolloutT", bound="Rollout")


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def desired_phase(pipeline: Object) -> str:
    return str(read(pipeline["spec"], DESIRED_PHASE) or "Running")


class Rollout:
    """Stands for the rollout of a name. It keeps no state, so every answer is fresh."""

    kind: ClassVar[Kind]
    child_kind: ClassVar[Kind]
    key: ClassVar[str]  # Where the spec describes the child.
    default_name: ClassVar[str]
    default_spec: ClassVar[Object]

    def __init__(self, ns: Namespace, name: str | None = None) -> None:
        self.ns = ns
        self.name = name or self.default_name

    @classmethod
    def create(
        cls: type[RolloutT],
        ns: Namespace,
        name: str | None = None,
        *,
        spec: Object | None = None,
        edits: Edits | None = None,
        metadata: Object | None = None,
        **fields: object,
    ) -> RolloutT:
        """`spec`, `edits` to it and `metadata` are the child's; `fields` are the rollout's own."""
        rollout = cls(ns, name)
        child = {"spec": edit(deepcopy(cls.default_spec if spec is None else spec), edits or {})}
        own = {cls.key: child | ({"metadata": metadata} if metadata else {})} | fields
        ns.create(cls.kind, {"metadata": {"name": rollout.name}, "spec": own})
        return rollout

    @classmethod
    def settled(
        cls: type[RolloutT], ns: Namespace, name: str | None = None, **how: Any
    ) -> RolloutT:
        """Like `create`, and wait until it has settled."""
        __tracebackhide__ = True
        rollout = cls.create(ns, name, **how)
        rollout.wait_settled()
        return rollout

    def get(self) -> Object:
        return self.ns.get(self.kind, self.name)

    def status(self) -> Object:
        return dict(self.get().get("status", {}))

    def is_unseen(self) -> bool:
        return self.status() == {"observedGeneration": -1}

    def children(self) -> list[Object]:
        """What it owns, whatever has become of the labels."""
        return [
            child
            for child in self.ns.list(self.child_kind)
            for owner in dig(child, "metadata", "ownerReferences") or []
            if (owner["kind"], owner["name"]) == (self.kind.name, self.name)
        ]

    def nth(self, number: int) -> str:
        """The name of its child with this number."""
        return f"{self.name}-{number}"

    def child(self) -> Object:
        """Its only child."""
        children = self.children()
        assert len(children) == 1, f"{self.name} owns {[name_of(each) for each in children]}"
        return children[0]

    def child_value(self, path: str) -> Any:
        return read(self.child()["spec"], path)

    def update(self, edits: Edits) -> None:
        """Change the child's spec in the rollout, as a commit to Git would."""
        self.ns.edit(self.kind, self.name, lambda it: edit(it["spec"][self.key]["spec"], edits))

    def configure(self, **fields: object) -> None:
        """Merge `fields` into the rollout's own spec."""
        self.ns.patch(self.kind, self.name, {"spec": fields})

    def annotate(self, key: str, value: str | None = "true") -> None:
        self.ns.patch(self.kind, self.name, {"metadata": {"annotations": {key: value}}})

    def delete(self, propagation: Propagation = "Background") -> None:
        self.ns.delete(self.kind, self.name, propagation)

    def edit_child(self, edits: Edits) -> None:
        """Change the child's spec behind the rollout's back."""
        name = name_of(self.child())
        self.ns.edit(self.child_kind, name, lambda it: edit(it["spec"], edits), manager=MEDDLER)

    def patch_child_metadata(self, **metadata: object) -> None:
        name = name_of(self.child())
        self.ns.patch(self.child_kind, name, {"metadata": metadata}, manager=MEDDLER)

    def events(self, reason: str | None = None) -> list[Object]:
        return self.ns.events(reason, about=self.name)

    def wait_event(self, reason: str, type_: str = "Normal") -> str:
        """The message of an Event with this reason, which must be of this type."""
        __tracebackhide__ = True
        event = self.ns.wait_event(reason, about=self.name)
        assert event["type"] == type_
        return str(event["message"])

    def wait_status(self, holds: Callable[[Object], object], what: str) -> Object:
        """The status, once it speaks of the current spec and `holds` is true of it."""
        __tracebackhide__ = True
        found = self.ns.wait_for(
            self.kind, self.name, lambda it: is_observed(it) and holds(it["status"]), what
        )
        return dict(found["status"])

    def wait_phase(self, phase: str) -> Object:
        __tracebackhide__ = True
        return self.wait_status(lambda it: it["phase"] == phase, f"in phase {phase}")

    def wait_step(self, step: str) -> Object:
        __tracebackhide__ = True
        return self.wait_status(lambda it: it["upgrade"]["step"] == step, f"at step {step}")

    def wait_message(self, text: str) -> Object:
        __tracebackhide__ = True
        return self.wait_status(lambda it: text in it["message"], f"saying {text!r}")

    def wait_condition(self, type_: str, status: str = "True", reason: str | None = None) -> str:
        """The condition's message."""
        __tracebackhide__ = True
        found = self.ns.wait_condition(self.kind, self.name, type_, status, reason)
        messages = {each["type"]: each["message"] for each in found["status"]["conditions"]}
        return str(messages[type_])

    def wait_child(self, holds: Callable[[Object], object], what: str) -> Object:
        __tracebackhide__ = True
        return wait_until(
            lambda: next(filter(holds, self.children()), None),
            f"a child of {self.name} to be {what}",
            explain=self._describe,
        )

    def wait_child_value(self, path: str, value: object) -> Object:
        __tracebackhide__ = True
        return self.wait_child(lambda it: read(it["spec"], path) == value, f"at {path}={value}")

    def wait_settled(self, child_name: str | None = None) -> Object:
        """Wait until rollout and child agree that nothing is left to do. Return the only child."""
        __tracebackhide__ = True

        def probe() -> Object | None:
            rollout = self.get()
            children = self.children() if is_settled(rollout) else []
            if len(children) != 1 or child_name not in (None, name_of(children[0])):
                return None
            return children[0] if self._is_served_by(rollout, children[0]) else None

        return wait_until(probe, f"{self.kind.name} {self.name} to settle", explain=self._describe)

    def wait_gone(self) -> None:
        __tracebackhide__ = True
        self.ns.wait_gone(self.kind, self.name)

    def _is_served_by(self, rollout: Object, child: Object) -> bool:
        phase = desired_phase(rollout["spec"][self.key])
        return bool(
            name_of(child) == dig(rollout, "status", "child", "name")
            and dig(child, "metadata", "annotations", HASH) == rollout["status"]["specHash"]
            and "deletionTimestamp" not in child["metadata"]
            and desired_phase(child) == phase
            and has_phase(child, phase)
        )

    def _describe(self) -> str:
        objects = [self.ns.find(self.kind, self.name), *self.children()]
        return "---\n".join(map(describe, objects))


class IsbRollout(Rollout):
    kind = kinds.ISB_ROLLOUT
    child_kind = kinds.ISB
    key = "interStepBufferService"
    default_name = "default"
    default_spec = isb_spec()


class WorkloadRollout(Rollout):
    """One whose child processes messages, and so can be paused and scaled."""

    def pause(self) -> None:
        self.update({DESIRED_PHASE: "Paused"})

    def resume(self) -> None:
        self.update({DESIRED_PHASE: "Running"})

    def wait_child_phase(self, phase: str) -> Object:
        __tracebackhide__ = True
        return self.wait_child(lambda it: has_phase(it, phase), f"in phase {phase}")


class PipelineRollout(WorkloadRollout):
    kind = kinds.PIPELINE_ROLLOUT
    child_kind = kinds.PIPELINE
    key = "pipeline"
    default_name = "hello"
    default_spec = pipeline_spec("cat")


class MonoVertexRollout(WorkloadRollout):
    kind = kinds.MONO_VERTEX_ROLLOUT
    child_kind = kinds.MONO_VERTEX
    key = "monoVertex"
    default_name = "mono"
    default_spec = mono_vertex_spec()


def deploy(ns: Namespace, **how: Any) -> PipelineRollout:
    """Both kinds under their default names, settled. `how` is for the pipeline, as in `create`."""
    __tracebackhide__ = True
    IsbRollout.settled(ns)
    return PipelineRollout.settled(ns, **how)
