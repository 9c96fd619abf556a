"""What a failed test shows."""

from tests.cluster.control_plane import ControlPlane
from tests.cluster.process import Log

_OUR_LINES = 200
_KUBERNETES_LINES = 10


class Evidence:
    """What a control plane and the programs on it log from now on."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._mark = plane.audit.mark()
        self._starts = {path: path.stat().st_size for path in plane.logs.glob("*.log")}

    def sections(self) -> list[tuple[str, str]]:
        """Titles and texts, as pytest's reports take them."""
        if not self._plane.directory.exists():
            return []
        sections = []
        for path in sorted(self._plane.logs.glob("*.log")):
            lines = _KUBERNETES_LINES if path.name.startswith(("etcd", "kube-")) else _OUR_LINES
            sections.append((path.name, Log(path, self._starts.get(path, 0)).tail(lines)))
        requests = self._plane.audit.peek(self._mark)[-_OUR_LINES:]
        sections.append(("audited requests", "\n".join(map(repr, requests))))
        return [(title, text) for title, text in sections if text]
