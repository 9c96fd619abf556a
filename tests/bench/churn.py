"""Whether memory and descriptors stay flat while rollouts come and go, and requests fail."""

import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from tests.bench import heals, records
from tests.bench.fleet import Member, fleet
from tests.bench.load import Figures
from tests.bench.site import OPERATOR, Contender, Site, fresh_site, running
from tests.bench.tally import PATIENCE
from tests.cluster import kinds
from tests.e2e.harness.proxy import Call, Proxy, Reply

_STEADY, _CHURNED = 200, 50
_FAULT_SHARE = 0.05
_CUT_SECONDS = 20


class _Faults:
    """Harms a share of the requests, in each way that a request can go wrong."""

    def __init__(self) -> None:
        self.count = 0
        self._chance = random.Random(1)

    def __call__(self, call: Call) -> Reply | None:
        if self._chance.random() >= _FAULT_SHARE:
            return call.forward()
        self.count += 1
        if not call.is_watch and self._chance.random() < 1 / 2:
            call.forward()
            return self._chance.choice([None, Reply.refusal(HTTPStatus.GATEWAY_TIMEOUT)])
        return self._chance.choice(
            [
                None,
                Reply.refusal(HTTPStatus.INTERNAL_SERVER_ERROR),
                Reply.refusal(HTTPStatus.TOO_MANY_REQUESTS, retry_after=1),
                Reply(HTTPStatus.BAD_GATEWAY, b"<html>"),
            ]
        )


@contextmanager
def _cutting_watches(proxy: Proxy) -> Iterator[None]:
    stop = threading.Event()

    def cut() -> None:
        while not stop.wait(_CUT_SECONDS):
            proxy.cut_watches("")
            proxy.calls.clear()

    thread = threading.Thread(target=cut)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _round(site: Site, members: list[Member]) -> None:
    site.converge([member.creation() for member in members])
    site.converge([member.new_image() for member in members])
    heals.edit_in_turn(site, members, gap=0)
    site.send([member.request("delete", kinds.PIPELINE_ROLLOUT, {})] for member in members)
    for member in members:
        api = site.api.within(member.namespace)
        api.wait_gone(kinds.PIPELINE_ROLLOUT, member.name, timeout=PATIENCE)


def _churn(site: Site, contender: Contender, minutes: float) -> list[tuple[float, int]]:
    """Resident memory and open descriptors after each round."""
    samples: list[tuple[float, int]] = []
    chance, ends = random.Random(1), time.monotonic() + minutes * 60
    while time.monotonic() < ends:
        drawn = chance.sample(fleet("churn", _STEADY), _CHURNED)
        _round(site, [Member(m.namespace, f"r{len(samples)}{m.name}", m.vertices) for m in drawn])
        samples.append((contender.resident(), records.descriptors(contender.process.pid)))
    return samples


def measure(minutes: float) -> Figures:
    """The first quarter of the rounds is the warm-up. The second is set against the last."""
    faults = _Faults()
    with (
        fresh_site() as site,
        Proxy(site.plane) as proxy,
        running(site, "trimtab", proxy.kubeconfig({"token": site.tokens[OPERATOR]})) as contender,
    ):
        site.populate(fleet("steady", _STEADY))
        site.prepare(fleet("churn", _STEADY))
        proxy.fault = faults
        with _cutting_watches(proxy):
            samples = _churn(site, contender, minutes)
    quarter = max(len(samples) // 4, 1)
    memory, descriptors = zip(*samples[min(quarter, len(samples) - 1) :], strict=True)
    return {
        "minutes": minutes,
        "rollouts": len(samples) * _CHURNED,
        "faults": faults.count,
        "least_mib": min(memory),
        "most_mib": max(memory),
        "early_descriptors": statistics.median(descriptors[:quarter]),
        "late_descriptors": statistics.median(descriptors[-quarter:]),
        "most_descriptors": max(descriptors),
    }
