"""Records what a build of Trimtab stores at each moment: python -m tests.e2e.recordings -h"""

import argparse
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import numaflow_crds, rollout_crds
from tests.cluster.host import LOOPBACK
from tests.cluster.objects import Object
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.analysis import analysis_crds
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.journal import Journal, Step
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import new_plane
from tests.e2e.harness.traffic import Traffic
from tests.e2e.recordings.moments import MOMENTS, Moment
from tests.e2e.recordings.recording import KINDS, Recording, disturbances, save


class OtherOperator(Operator):
    """Another build, with only the flags that every version has."""

    def __init__(self, plane: ControlPlane, binary: Path) -> None:
        super().__init__(plane)
        self._binary = binary

    def _command(self) -> list[str | Path]:
        return [
            *(self._binary, "run"),
            *("--metrics-bind-address", f"{LOOPBACK}:{self.metrics_port}"),
            *("--health-probe-bind-address", f"{LOOPBACK}:{self.probe_port}"),
        ]


def find_step(journal: Journal, moment: Moment) -> Step:
    if not moment.holds:
        return journal.steps(kinds.CONFIG_MAP, "marker")[0]
    steps = journal.steps(moment.subject.kind)
    return next(step for step in steps if moment.holds(step.after.get("status", {})))


def without_bookkeeping(obj: Object) -> Object:
    dropped = ("managedFields", "resourceVersion")
    return obj | {
        "metadata": {key: it for key, it in obj["metadata"].items() if key not in dropped}
    }


def record(ns: Namespace, simulator: Simulator, moment: Moment) -> Recording:
    """Plays the whole story, and cuts the moment out of its journal as a kill would have."""
    with Journal(ns, *KINDS, kinds.CONFIG_MAP) as journal:
        moment.story.begin(ns, simulator)
        Traffic(ns.plane.audit).settle()
        ns.create(kinds.CONFIG_MAP, {"metadata": {"name": "marker"}})
        moment.story.finish(ns)

    step = find_step(journal, moment)
    world = step.world | ({(moment.subject.kind, step.name): step.after} if moment.holds else {})
    objects = [
        {"apiVersion": kind.api_version, "kind": kind.name} | without_bookkeeping(obj)
        for (kind, _), obj in world.items()
        if kind in KINDS
    ]
    metadata = step.after["metadata"]
    times = [
        metadata["creationTimestamp"],
        *(it["time"] for it in metadata.get("managedFields", [])),
    ]
    sequel = disturbances(journal, int(metadata["resourceVersion"]))
    return Recording(ns.name, max(times), objects, sequel)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.e2e.recordings")
    parser.add_argument("version", help="the name of the recording: a version or a commit")
    parser.add_argument("binary", type=Path, help="that version's trimtab")
    arguments = parser.parse_args()

    recordings = {}
    with new_plane([*rollout_crds(), *numaflow_crds(), *analysis_crds()]) as plane:
        set_global_config(plane, {"pipeline": {"maxRecyclableDurationMinutes": 0}})
        with Simulator(plane) as simulator, OtherOperator(plane, arguments.binary) as operator:
            simulator.start()
            operator.start()
            for name, moment in MOMENTS.items():
                ns = Namespace(plane, f"{arguments.version.replace('.', '-')}-{name}")
                recordings[name] = record(ns, simulator, moment)
                print(f"{name}: then {', '.join(recordings[name].sequel) or 'nothing'}", flush=True)
    save(arguments.version, recordings)


main()
