"""A test's own namespace, with the steps that most tests share."""

from pathlib import Path

from tests.cluster import kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object, has_condition, has_phase
from tests.cluster.wait import wait_until


class Namespace(Api):
    """A new namespace, and a client that acts in it."""

    def __init__(self, plane: ControlPlane, name: str | None = None) -> None:
        metadata = {"name": name} if name else {"generateName": "test-"}
        created = plane.api.create(kinds.NAMESPACE, {"metadata": metadata})
        self.name: str = created["metadata"]["name"]
        self.plane = plane
        super().__init__(plane.api.transport, self.name)

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return self.plane.kubectl("--namespace", self.name, *arguments, stdin=stdin)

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

    def wait_phase(self, kind: Kind, name: str, phase: str) -> Object:
        __tracebackhide__ = True
        return self.wait_for(kind, name, lambda it: has_phase(it, phase), f"in phase {phase}")

    def wait_condition(
        self, kind: Kind, name: str, type_: str, status: str = "True", reason: str | None = None
    ) -> Object:
        __tracebackhide__ = True
        what = f"{type_}={status}" + (f" with reason {reason}" if reason else "")
        return self.wait_for(kind, name, lambda it: has_condition(it, type_, status, reason), what)
