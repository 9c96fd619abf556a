"""A namespace as one version of Trimtab left it, and the files that hold such recordings."""

from __future__ import annotations

import gzip
import json
import re
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object
from tests.e2e.harness.analysis import ANALYSIS_RUN, ANALYSIS_TEMPLATE
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace

DIRECTORY = Path(__file__).parent
SUFFIX = ".json.gz"

CHILDREN = (kinds.ISB, kinds.PIPELINE, kinds.MONO_VERTEX)
# Owners come before what they own, or the garbage collector would take that.
KINDS = (
    *(kinds.ISB_ROLLOUT, kinds.PIPELINE_ROLLOUT, kinds.MONO_VERTEX_ROLLOUT),
    *CHILDREN,
    *(kinds.VERTEX, kinds.STATEFUL_SET, kinds.DISRUPTION_BUDGET, kinds.JOB),
    *(ANALYSIS_TEMPLATE, ANALYSIS_RUN),
)

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


@dataclass(frozen=True)
class Recording:
    namespace: str
    time: str
    objects: list[Object]
    sequel: list[str]  # The `disturbances` with which that version went on to finish.

    def restore(self, plane: ControlPlane) -> Namespace:
        """Make the namespace, with every time moved as if the recording had been made just now."""
        age = datetime.now(timezone.utc) - _parse(self.time)
        text = _TIME.sub(
            lambda it: (_parse(it[0]) + age).strftime(_TIME_FORMAT), json.dumps(self.objects)
        )
        ns = Namespace(plane, self.namespace)
        for kind in KINDS:
            for obj in json.loads(text):
                if obj["kind"] == kind.name:
                    plane.restore(kind, obj)
        return ns


def disturbances(journal: Journal, since: int = 0) -> list[str]:
    """What started, stopped or restarted pods after that resource version."""
    found = []
    for kind in CHILDREN:
        for step in journal.steps(kind):
            if not step.after or int(step.after["metadata"]["resourceVersion"]) <= since:
                continue
            deeds = {
                "create": not step.before,
                "pause": step.asks_for("Paused"),
                "update": step.changes_spec,
            }
            found += [f"{deed} {step.name}" for deed, is_done in deeds.items() if is_done]
    return found


def save(version: str, recordings: dict[str, Recording]) -> None:
    text = json.dumps({name: asdict(each) for name, each in recordings.items()})
    (DIRECTORY / f"{version}{SUFFIX}").write_bytes(gzip.compress(text.encode(), mtime=0))


def load(version: str) -> dict[str, Recording]:
    stored = json.loads(gzip.decompress((DIRECTORY / f"{version}{SUFFIX}").read_bytes()))
    return {name: Recording(**fields) for name, fields in stored.items()}


def versions() -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in DIRECTORY.glob(f"*{SUFFIX}"))


def _parse(time: str) -> datetime:
    return datetime.strptime(time, _TIME_FORMAT).replace(tzinfo=timezone.utc)
