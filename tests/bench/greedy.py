"""What one rollout can cost the others: the longest turn of the loop, and memory."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import yaml

from tests.bench.fleet import PREFIX, Member
from tests.bench.load import Figures
from tests.bench.shapes import SHAPES, Shape
from tests.bench.site import OPERATOR, SYSTEM, Contender, Site, fresh_site, running
from tests.bench.tally import PATIENCE
from tests.cluster import kinds
from tests.cluster.host import LOOPBACK
from tests.cluster.objects import Object
from tests.cluster.wait import wait_until

_STRATEGIES = ("pause-and-drain", "progressive")
_SETTINGS = {
    "defaultUpgradeStrategy": "pause-and-drain",
    "permittedRiders": "group=,kind=ConfigMap",
}
_CROWD = 16
_PROBE_GAP = 0.005
_PROBING_CPU_SECONDS = 0.05


def measure_greedy(names: list[str]) -> Figures:
    """Each shape's worst figures under either strategy. Every run has an operator of its own."""
    figures: Figures = {}
    with fresh_site() as site:
        config = {"data": {"config.yaml": yaml.safe_dump(_SETTINGS)}}
        site.api.within(SYSTEM).patch(kinds.CONFIG_MAP, "numaplane-controller-config", config)
        for name in names:
            runs = [_run(site, name, strategy) for strategy in _STRATEGIES]
            figures |= {f"{name}_{key}": max(run[key] for run in runs) for key in runs[0]}
        figures["crowd_mib"] = _crowd(site)
    return figures


def _crowd(site: Site) -> float:
    """The peak for a restart on a namespace of the largest rollouts, all of which have changed."""
    members = [Member("crowd", f"p{number}", number) for number in range(_CROWD)]
    api = site.api.within("crowd")
    first, second = (SHAPES["real"].spec(version) for version in "ab")
    with running(site, "trimtab") as contender:
        site.prepare(members)
        for member in members:
            api.create(kinds.PIPELINE_ROLLOUT, {"metadata": {"name": member.name}, "spec": first})
        _wait_for_rest(site, contender)
    for member in members:
        api.patch(kinds.PIPELINE_ROLLOUT, member.name, {"spec": _replacing(first, second)})
    with running(site, "trimtab") as contender:
        _wait_for_rest(site, contender)
        return contender.peak()


def _run(site: Site, name: str, strategy: str) -> Figures:
    member = Member(f"{name}-{strategy}".replace("_", "-"), "p", 0)
    with running(site, "trimtab") as contender:
        site.prepare([member])
        base = contender.resident()
        with _turns(contender) as turns:
            _live(site, contender, member, SHAPES[name], strategy)
        figures = {"turn_ms": max(turns) * 1000, "mib": contender.peak() - base}
    _clear(site, member)
    return figures


def _live(site: Site, contender: Contender, member: Member, shape: Shape, strategy: str) -> None:
    """It is created, its Pipeline is edited by hand, and then all of it changes."""
    api = site.api.within(member.namespace)
    first, second = (
        shape.spec(version) | {"strategy": {"upgradeStrategy": strategy}} for version in "ab"
    )
    metadata = {"name": member.name, "annotations": {f"{PREFIX}allow-data-loss": "true"}}
    api.create(kinds.PIPELINE_ROLLOUT, {"metadata": metadata, "spec": first})
    _wait_for_rest(site, contender)
    status = api.wait_for(kinds.PIPELINE_ROLLOUT, member.name, _is_judged)["status"]
    assert (status["phase"] == "Failed") == shape.refused, status["message"]
    if not shape.refused:
        api.patch(kinds.PIPELINE, member.child, {"spec": {"limits": {"readBatchSize": 7}}})
        _wait_for_rest(site, contender)
    api.patch(kinds.PIPELINE_ROLLOUT, member.name, {"spec": _replacing(first, second)})
    _wait_for_rest(site, contender)


def _wait_for_rest(site: Site, contender: Contender) -> None:
    """The probes keep it from ever being idle, so this is a second of no work but theirs."""

    def probe() -> bool:
        journal, before = site.journal(), contender.cpu()
        time.sleep(1)
        return not journal.of(OPERATOR) and contender.cpu() - before < _PROBING_CPU_SECONDS

    wait_until(probe, "the operator to come to rest", timeout=PATIENCE)


def _is_judged(rollout: Object) -> bool:
    return rollout.get("status", {}).get("phase") in ("Deployed", "Failed")


def _replacing(old: Object, new: Object) -> Object:
    """A merge patch."""
    patch = dict.fromkeys(old) | new
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            patch[key] = _replacing(old[key], value)
    return patch


def _clear(site: Site, member: Member) -> None:
    """So that the next operator starts on an empty cluster."""
    api = site.api.within(member.namespace)
    for kind in (kinds.PIPELINE_ROLLOUT, kinds.PIPELINE):
        for name in [each["metadata"]["name"] for each in api.list(kind)]:
            api.patch(kind, name, {"metadata": {"finalizers": None}})
            api.delete(kind, name)


def _connect(contender: Contender) -> HTTPConnection:
    connection = HTTPConnection(LOOPBACK, contender.port, timeout=PATIENCE)
    connection.connect()
    return connection


@contextmanager
def _turns(contender: Contender) -> Iterator[list[float]]:
    """The operator's CPU time from each probe to its answer."""
    done = threading.Event()
    turns: list[float] = []

    def probe() -> None:
        # Each connection is made one probe ahead, as accepting it takes a turn of its own.
        ahead = _connect(contender)
        while not done.wait(_PROBE_GAP):
            current, ahead = ahead, _connect(contender)
            with closing(current):
                before = contender.cpu()
                current.request("GET", "/healthz")
                current.getresponse().read()
                turns.append(contender.cpu() - before)
        ahead.close()

    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe)
        try:
            yield turns
        finally:
            done.set()
        probing.result()
