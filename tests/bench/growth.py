"""Trimtab alone, while its fleet grows to ten times the usual size."""

import sys

from tests.bench.fleet import fleet
from tests.bench.load import Figures
from tests.bench.site import Contender, Site, fresh_site, running

_STEPS = 10

# Once a step takes this many times as long as the first, the control plane holds no more.
_SLOWEST = 3


def measure_growth(step: int) -> Figures:
    with fresh_site() as site, running(site, "trimtab") as contender:
        base = contender.resident()
        first = last = _grow(site, contender, step, 1)
        for number in range(2, _STEPS + 1):
            last = _grow(site, contender, step, number)
            if last["seconds"] > _SLOWEST * first["seconds"]:
                break
    figures = {"rollouts": last["rollouts"], "peak_mib": last["peak_mib"]}
    for name, each in (("first", first), ("last", last)):
        figures[f"{name}_seconds"] = each["seconds"]
        figures[f"{name}_cpu_ms"] = each["cpu_ms"]
        figures[f"{name}_kib"] = (each["peak_mib"] - base) / each["rollouts"] * 1024
    return figures


def _grow(site: Site, contender: Contender, step: int, number: int) -> Figures:
    members = fleet(f"step-{number}", step)
    site.prepare(members)
    cpu = contender.cpu()
    seconds = site.converge([member.creation() for member in members])
    figures = {
        "rollouts": number * step,
        "seconds": seconds,
        "cpu_ms": (contender.cpu() - cpu) / step * 1000,
        "peak_mib": contender.peak(),
    }
    print("growth", figures, file=sys.stderr, flush=True)  # It takes long enough to seem stuck.
    return figures
