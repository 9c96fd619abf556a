"""Numaflow's own objects with no rollout over them, for tests of Numaflow or its simulator."""

from collections.abc import Callable

from tests.cluster.api import Api
from tests.cluster.kinds import ISB, PIPELINE, VERTEX
from tests.cluster.objects import Object, dig, has_phase
from tests.cluster.wait import wait_until
from tests.e2e.harness.specs import isb_spec

PAUSE_STAMP = "numaflow.numaproj.io/pause-timestamp"

# A grace period that no test sits out.
NEVER = 3600


def conditions(obj: Object) -> dict[str, tuple[str, str]]:
    """The status and the reason of each condition."""
    found = dig(obj, "status", "conditions") or []
    return {each["type"]: (each["status"], each["reason"]) for each in found}


def is_settled(obj: Object, phase: str = "Running") -> bool:
    """Whether a Pipeline or an ISB is in `phase` at its generation, with every condition True."""
    return has_phase(obj, phase) and {status for status, _ in conditions(obj).values()} == {"True"}


def pause_stamp(pipeline: Object) -> str | None:
    stamp: str | None = dig(pipeline, "metadata", "annotations", PAUSE_STAMP)
    return stamp


def start_isb(api: Api, name: str = "default", **jetstream: object) -> Object:
    """Create an ISB with these fields, and wait until it is healthy."""
    spec = {"jetstream": isb_spec()["jetstream"] | jetstream}
    api.create(ISB, {"metadata": {"name": name}, "spec": spec})
    return api.wait_for(ISB, name, is_settled, "healthy")


class PlainPipeline:
    """A Pipeline, and what its user can do to it. Making one creates it."""

    def __init__(self, api: Api, spec: Object, name: str = "hello") -> None:
        self.name = name
        self._api = api
        api.create(PIPELINE, {"metadata": {"name": name}, "spec": spec})

    def get(self) -> Object:
        return self._api.get(PIPELINE, self.name)

    def patch(self, spec: Object) -> Object:
        return self._api.patch(PIPELINE, self.name, {"spec": spec})

    def edit(self, change: Callable[[Object], object]) -> Object:
        """Change the spec in place."""
        return self._api.edit(PIPELINE, self.name, lambda it: change(it["spec"]))

    def annotate(self, key: str, value: str | None) -> Object:
        return self._api.patch(PIPELINE, self.name, {"metadata": {"annotations": {key: value}}})

    def pause(self, grace: int = NEVER) -> Object:
        lifecycle = {"desiredPhase": "Paused", "pauseGracePeriodSeconds": grace}
        return self.patch({"lifecycle": lifecycle})

    def resume(self) -> Object:
        return self.patch({"lifecycle": {"desiredPhase": "Running"}})

    def wait_for(self, holds: Callable[[Object], object], what: str) -> Object:
        __tracebackhide__ = True
        return self._api.wait_for(PIPELINE, self.name, holds, what)

    def wait_settled(self, phase: str = "Running") -> Object:
        __tracebackhide__ = True
        return self.wait_for(lambda it: is_settled(it, phase), f"settled in phase {phase}")

    def vertices(self) -> dict[str, Object]:
        """Its Vertex objects, by their names in the spec."""
        found = self._api.list(VERTEX, labels=f"numaflow.numaproj.io/pipeline-name={self.name}")
        return {each["spec"]["name"]: each for each in found}

    def stopped(self) -> set[str]:
        """The vertices that have been told to pause."""
        return {
            name
            for name, each in self.vertices().items()
            if dig(each, "spec", "lifecycle", "desiredPhase") == "Paused"
        }

    def wait_stopped(self, *names: str) -> None:
        """Wait until these vertices, and no others, have been told to pause."""
        __tracebackhide__ = True
        wait_until(
            lambda: self.stopped() == set(names),
            f"just {names} to be stopped",
            explain=lambda: f"These are: {self.stopped()}",
        )
