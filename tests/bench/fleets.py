"""What a policy costs in a large fleet, and how long an ISB's change keeps pipelines paused."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tests.bench.fleet import fleet
from tests.bench.load import Figures
from tests.bench.site import OPERATOR, SYSTEM, Site, fresh_site, running
from tests.bench.tally import PATIENCE
from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.cluster.objects import Object, dig, has_condition, is_settled
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.cluster.stack import running_stack
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout
from tests.e2e.harness.specs import REPLICAS, RPU, VERSION, Edits

_PLACES = 10
_WARM_UP, _MEASURED = 30, 300
_PIPELINES = 30
_SLOW_RATE, _SLOW_BACKLOG = 10, 300
_SAMPLE_SECONDS = 0.1


def _wait_count(site: Site, key: str, least: int) -> int:
    policy = site.api.within(SYSTEM).wait_for(
        kinds.POLICY, "all", lambda it: it["status"][key] >= least, key, timeout=PATIENCE
    )
    return int(policy["status"][key])


def measure_policy(size: int) -> Figures:
    """One commit to all, under one policy. The changes are timed while nearly all still wait."""
    members = fleet("fleet", size)
    limits = {"namespaceSelector": {}, "maxConcurrent": _PLACES, "gather": "0s", "paused": True}
    with fresh_site() as site, running(site, "trimtab") as contender:
        system = site.api.within(SYSTEM)
        site.populate(members)
        system.create(kinds.POLICY, {"metadata": {"name": "all"}, "spec": limits})
        _wait_count(site, "selected", size)
        site.wait_quiet()

        cpu = contender.cpu()
        site.send(member.new_image() for member in members)
        _wait_count(site, "waiting", size)
        site.wait_quiet()
        joining = (contender.cpu() - cpu) / size

        system.patch(kinds.POLICY, "all", {"spec": {"paused": False}})
        last = members[-1]
        site.api.within(last.namespace).wait_for(
            kinds.PIPELINE_ROLLOUT, last.name, _waits_for_place, "in line", timeout=PATIENCE
        )
        first = _wait_count(site, "done", _wait_count(site, "done", 1) + _WARM_UP)
        journal, cpu = site.journal(), contender.cpu()
        changes = _wait_count(site, "done", first + _MEASURED) - first
        return {
            "join_cpu_ms": joining * 1000,
            "change_cpu_ms": (contender.cpu() - cpu) / changes * 1000,
            "change_requests": len(journal.of(OPERATOR)) / changes,
            "peak_mib": contender.peak(),
        }


def _waits_for_place(rollout: Object) -> bool:
    return bool(rollout["status"]["waiting"]["reason"] == "PolicyPlace")


@contextmanager
def _stopwatch(ns: Namespace) -> Iterator[list[float]]:
    """Collects the pipeline-seconds in which a rollout has no Pipeline that is to run."""
    seconds: list[float] = []
    stop = threading.Event()

    def sample() -> None:
        last = time.monotonic()
        while not stop.wait(_SAMPLE_SECONDS):
            to_run = sum(
                dig(it, "spec", "lifecycle", "desiredPhase") != "Paused"
                and "deletionTimestamp" not in it["metadata"]
                for it in ns.list(kinds.PIPELINE)
            )
            now = time.monotonic()
            seconds.append(max(_PIPELINES - to_run, 0) * (now - last))
            last = now

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield seconds
    finally:
        stop.set()
        sampler.join()


def _is_over(rollout: Object) -> bool:
    return is_settled(rollout) or has_condition(rollout, "UpgradeBlocked")


def _paused_seconds(plane: ControlPlane, simulator: Simulator, edits: Edits, rate: int) -> float:
    """One of the pipelines has a backlog, and moves `rate` messages a second."""
    ns = Namespace(plane)
    isb = IsbRollout.settled(ns, strategy={"ppnd": {"onUndrained": "Hold"}})
    pipelines = [PipelineRollout.create(ns, f"p{index}") for index in range(_PIPELINES - 1)]
    pace = {"annotations": {RATE_ANNOTATION: str(rate)}}
    slow = PipelineRollout.create(ns, "slow", edits={RPU: 100}, metadata=pace)
    for pipeline in (*pipelines, slow):
        pipeline.wait_settled()
    simulator.wait_ledger(ns.name, lambda it: it.buffered >= _SLOW_BACKLOG, "a backlog")

    def all_is_over() -> bool:
        rollouts = ns.list(kinds.PIPELINE_ROLLOUT)
        ends = _is_over(isb.get()) or any(has_condition(it, "UpgradeBlocked") for it in rollouts)
        return ends and all(map(_is_over, rollouts))

    with _stopwatch(ns) as seconds:
        isb.update(edits)
        wait_until(all_is_over, "the change to end", timeout=PATIENCE)
    if simulator.ledger(ns.name).lost:
        raise ClusterError("messages were lost")
    return sum(seconds)


def measure_pauses() -> Figures:
    cases: dict[str, tuple[Edits, int]] = {
        "upgrade_slow_s": ({VERSION: "2.10.11"}, _SLOW_RATE),
        "upgrade_stuck_s": ({VERSION: "2.10.11"}, 0),
        "replacement_slow_s": ({REPLICAS: 5}, _SLOW_RATE),
        "replacement_stuck_s": ({REPLICAS: 5}, 0),
    }
    figures = {}
    for key, (edits, rate) in cases.items():
        with running_stack() as (plane, _, simulator):
            figures[key] = _paused_seconds(plane, simulator, edits, rate)
    return figures
