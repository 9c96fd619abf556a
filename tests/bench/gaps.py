"""The gap in ingest that a change costs, on real pods: see docs/performance.md."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from tests.bench import site
from tests.bench.load import Figures
from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.host import LOOPBACK, reserved_port
from tests.cluster.objects import Object
from tests.cluster.paths import REPOSITORY
from tests.cluster.probe import answers_ok
from tests.cluster.process import Process
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import VERSION
from tests.e2e.harness.trials import QUICK, progressive
from tests.numaflow.messages import specs, world
from tests.numaflow.messages.case import BACKLOG, DEEP_BACKLOG, Case, Source
from tests.numaflow.node.node import Node

# More would time the machine, and not the operator.
_SIDE_BY_SIDE = 2

# What makes Numaplane pause for these changes.
_RULES = {
    "pipeline": "dataLoss: [{path: spec.edges.to}, {path: spec.vertices.udf.container.image}]",
    "interstepbufferservice": "dataLoss: [{path: spec.jetstream.version}]",
}


@dataclass(frozen=True)
class Scene:
    title: str
    change: str  # "image", "vertex" or "isb"
    backlog: int
    source: Source = "http"
    tries: bool = False

    @property
    def key(self) -> str:
        return f"{self.change}-{self.backlog}-{self.source}{'-trial' if self.tries else ''}"


DRAINS = [
    Scene("A new image, idle", "image", 0),
    Scene("A new image, loaded", "image", BACKLOG),
    Scene("A removed vertex, idle", "vertex", 0),
    Scene("A removed vertex, behind a deep backlog", "vertex", DEEP_BACKLOG),
    Scene("A new version of the ISB, idle", "isb", 0),
    Scene("A new version of the ISB, loaded", "isb", BACKLOG),
]
TRIALS = [
    Scene("A new image, HTTP", "image", BACKLOG, "http", tries=True),
    Scene("A new image, JetStream", "image", BACKLOG, "jetstream", tries=True),
    Scene("A removed vertex, HTTP", "vertex", BACKLOG, "http", tries=True),
    Scene("A removed vertex, JetStream", "vertex", BACKLOG, "jetstream", tries=True),
]


def _set_up(case: Case, scene: Scene) -> PipelineRollout:
    IsbRollout.create(case.ns, spec=specs.isb())
    # No child is renamed under pause-and-drain, and Numaplane has no other Service.
    case.produce(scene.source, "hello-in" if scene.tries else "hello-0-in")
    strategy: Object = {"strategy": progressive(QUICK)} if scene.tries else {}
    rollout = PipelineRollout.create(case.ns, spec=case.spec(specs.slow()), **strategy)
    case.build_backlog(scene.backlog)
    return rollout


def _change(case: Case, scene: Scene, rollout: PipelineRollout) -> None:
    if scene.change == "isb":
        IsbRollout(case.ns).update({VERSION: "2.10.17"})
    else:
        rollout.update({specs.IMAGE: "stamp:v2"} if scene.change == "image" else case.spec())
    old = case.lives("vertex", "in")[0]
    case.wait(lambda: old.gone, "the old source to go")
    case.wait_delivery(tags={"image": ("v2", "v1"), "vertex": ("v1",), "isb": None}[scene.change])


def _overhead(case: Case, start: float, end: float) -> float:
    """What is left of the gap without the drain, the ISB's roll and the start of the source."""
    old, new = case.lives("vertex", "in")[0], case.lives("vertex", "in")[-1]
    arrivals = [it.time for it in case.tally.deliveries() if start < it.time < new.created]
    drained = max(start, old.gone or start, *arrivals)
    servers = case.lives("isbsvc")
    roll = (servers[-1].ready or end) - servers[0].terminating if servers[0].terminating else 0
    return new.created - drained - roll


def _measure(plane: ControlPlane, node: Node, name: str, scene: Scene) -> Figures:
    with Case(plane, node, scene.key, with_trimtab=name == "trimtab") as case:
        if name == "numaplane":
            case.ns.create(site.CONTROLLER_ROLLOUT, site.UNDEFINED_CONTROLLER)
        rollout = _set_up(case, scene)
        _change(case, scene, rollout)
        count = case.count()
        start, end = case.tally.longest_gap(case.began)
        figures = {"gap_s": end - start, "lost": count.lost, "pods": case.started("vertex")}
        if not scene.tries:
            figures["overhead_s"] = _overhead(case, start, end)
        return {f"{scene.key}_{key}": value for key, value in figures.items()}


@contextmanager
def _numaplane(plane: ControlPlane) -> Iterator[None]:
    metadata = {"name": "rules", "labels": {"numaplane.numaproj.io/config": "usde-config"}}
    plane.api.within(site.SYSTEM).create(kinds.CONFIG_MAP, {"metadata": metadata, "data": _RULES})
    with reserved_port() as port:
        flags = [
            f"--kubeconfig={plane.kubeconfig}",
            "--metrics-bind-address=0",
            f"--health-probe-bind-address={LOOPBACK}:{port}",
        ]
        command = [*site.numaplane_command(plane), *flags]
        process = Process(command, plane.logs / "numaplane.log", plane.environment)
        try:
            process.wait_ready(lambda: answers_ok(port, "/readyz"))
            yield
        finally:
            process.kill()


def measure(name: str) -> Figures:
    logs = REPOSITORY / "build" / "bench" / f"gaps-{name}"
    shutil.rmtree(logs, ignore_errors=True)
    ours = name == "trimtab"
    with (
        ThreadPoolExecutor(_SIDE_BY_SIDE) as pool,
        # Numaplane takes the defaults of the full CRDs for a change, and so never resumes.
        world.real_pods(logs, *site.other_crds(), flavour="full" if ours else "minimal") as (
            plane,
            node,
        ),
        nullcontext() if ours else _numaplane(plane),
    ):
        parts = pool.map(partial(_measure, plane, node, name), DRAINS + TRIALS if ours else DRAINS)
        return {key: value for part in parts for key, value in part.items()}
