"""A test's own namespace, with the steps that most tests share."""

from collections.abc import Callable
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import ISB_ROLLOUT, PIPELINE_ROLLOUT, Kind
from tests.cluster.objects import Object, dig, has_condition, has_phase, is_healthy
from tests.cluster.wait import wait_until
from tests.e2e.harness.specs import isb_spec, pipeline_spec

TEST_LABEL = "trimtab-test"

_CHILD_KINDS = {PIPELINE_ROLLOUT: kinds.PIPELINE, ISB_ROLLOUT: kinds.ISB}
_CHILD_KEYS = {PIPELINE_ROLLOUT: "pipeline", ISB_ROLLOUT: "interStepBufferService"}


class Namespace(Api):
    """A new namespace, and a client that acts in it."""

    def __init__(self, plane: ControlPlane) -> None:
        metadata = {"generateName": "test-", "labels": {TEST_LABEL: "true"}}
        created = plane.api.create(kinds.NAMESPACE, {"metadata": metadata})
        self.name: str = created["metadata"]["name"]
        self.plane = plane
        super().__init__(plane.api.transport, self.name)

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return self.plane.kubectl("--namespace", self.name, *arguments, stdin=stdin)

    def create_isb_rollout(
        self, name: str = "default", spec: Object | None = None, **fields: object
    ) -> Object:
        """Wrap an ISB's `spec` in a rollout. `fields` go into the rollout's own spec."""
        return self._create_rollout(ISB_ROLLOUT, name, isb_spec() if spec is None else spec, fields)

    def create_pipeline_rollout(
        self, name: str = "hello", spec: Object | None = None, **fields: object
    ) -> Object:
        """Wrap a Pipeline's `spec` in a rollout. `fields`, such as `heal`, go into its own spec."""
        spec = pipeline_spec() if spec is None else spec
        return self._create_rollout(PIPELINE_ROLLOUT, name, spec, fields)

    def edit_child_spec(self, kind: Kind, name: str, change: Callable[[Object], object]) -> Object:
        """Change in place the child's spec as the rollout states it, as a commit to Git would."""
        return self.edit(kind, name, lambda it: change(it["spec"][_CHILD_KEYS[kind]]["spec"]))

    def set_desired_phase(self, name: str, phase: str) -> Object:
        """Pause or resume a PipelineRollout, as its user would."""
        spec = {"lifecycle": {"desiredPhase": phase}}
        return self.patch(PIPELINE_ROLLOUT, name, {"spec": {"pipeline": {"spec": spec}}})

    def children(self, kind: Kind, name: str) -> list[Object]:
        """What a rollout of this kind and name owns, whatever has become of the labels."""
        return [
            child
            for child in self.list(_CHILD_KINDS[kind])
            for owner in dig(child, "metadata", "ownerReferences") or []
            if (owner["kind"], owner["name"]) == (kind.name, name)
        ]

    def events(self, reason: str | None = None, *, about: str | None = None) -> list[Object]:
        """The Events with this reason and about the object of this name, where those are given."""
        wanted = {"reason": reason, "involvedObject.name": about}
        fields = ",".join(f"{field}={value}" for field, value in wanted.items() if value)
        return self.list(kinds.EVENT, fields=fields)

    def wait_event(self, reason: str, *, about: str | None = None) -> Object:
        __tracebackhide__ = True
        return wait_until(
            lambda: self.events(reason, about=about),
            f"a {reason} Event",
            explain=lambda: "\n".join(f"{it['reason']}: {it['message']}" for it in self.events()),
        )[-1]

    def wait_healthy(self, kind: Kind, name: str) -> Object:
        __tracebackhide__ = True
        return self.wait_for(kind, name, is_healthy, "healthy")

    def wait_phase(self, kind: Kind, name: str, phase: str) -> Object:
        __tracebackhide__ = True
        return self.wait_for(kind, name, lambda it: has_phase(it, phase), f"in phase {phase}")

    def wait_condition(
        self, kind: Kind, name: str, type_: str, status: str = "True", reason: str | None = None
    ) -> Object:
        __tracebackhide__ = True
        what = f"{type_}={status}" + (f" with reason {reason}" if reason else "")
        return self.wait_for(kind, name, lambda it: has_condition(it, type_, status, reason), what)

    def _create_rollout(self, kind: Kind, name: str, spec: Object, fields: Object) -> Object:
        own_spec = {_CHILD_KEYS[kind]: {"spec": spec}} | fields
        return self.create(kind, {"metadata": {"name": name}, "spec": own_spec})
