"""Figures from outside the process that is measured: the audit log, and the kernel's accounts."""

import json
import re
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

_WRITES = frozenset({"create", "update", "patch", "delete"})


@dataclass(frozen=True)
class Served:
    """A request that the API server has finished with."""

    user: str
    verb: str
    uri: str
    resource: str  # With any subresource: "pipelinerollouts/status".
    namespace: str | None
    name: str | None
    code: int
    dry_run: bool
    began: float
    ended: float

    @property
    def writes(self) -> bool:
        return self.verb in _WRITES and not self.dry_run


class Journal:
    """The requests that are answered from now on. A watch is answered when it ends."""

    def __init__(self, audit_log: Path) -> None:
        self._path = audit_log
        self._offset = audit_log.stat().st_size
        self._served: list[Served] = []

    def of(self, user: str) -> list[Served]:
        return [each for each in self._read() if each.user == user and each.verb != "watch"]

    def standing_watches(self, user: str) -> list[str]:
        """Their paths and selectors. Those of Vertices come and go, and are left out."""
        targets = set()
        for each in self._read():
            if each.user == user and each.verb == "watch" and each.resource != "vertices":
                uri = urlsplit(each.uri)
                selectors = [pair for pair in parse_qsl(uri.query) if pair[0].endswith("Selector")]
                targets.add(f"{uri.path}?{urlencode([*selectors, ('watch', '1')])}")
        return sorted(targets)

    def _read(self) -> list[Served]:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                if line.startswith(b"{") and b'"stage":"ResponseComplete"' in line:
                    self._served.append(_parse(line))
        return self._served


def _parse(line: bytes) -> Served:
    event = json.loads(line)
    target = event.get("objectRef", {})
    return Served(
        user=event["user"]["username"].rpartition(":")[2],
        verb=event["verb"],
        uri=event["requestURI"],
        resource="/".join(target[key] for key in ("resource", "subresource") if key in target),
        namespace=target.get("namespace"),
        name=target.get("name"),
        code=event["responseStatus"]["code"],
        dry_run="dryRun=" in event["requestURI"],
        began=_seconds(event["requestReceivedTimestamp"]),
        ended=_seconds(event["stageTimestamp"]),
    )


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()


def cpu_seconds(pid: int) -> float:
    """Of all its threads. This is the clock that clock_getcpuclockid(3) names on Linux."""
    return time.clock_gettime((~pid << 3) | 2)


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def memory_mib(pid: int, field: str) -> float:
    """VmRSS is what is resident now, and VmHWM the most that ever was."""
    found = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024
