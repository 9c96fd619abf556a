"""One fleet's life under one contender: creation, heals, rest, a restart and a commit."""

import signal
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.bench import heals, replay
from tests.bench.fleet import Member, fleet
from tests.bench.records import Served
from tests.bench.site import CLIENT, OPERATOR, Contender, Site, fresh_site, running
from tests.cluster import kinds

Figures = dict[str, float]

_PROBES = 100
_REST_SECONDS = 60
_RESTART_SECONDS = 15


def measure(name: str, size: int, *, thorough: bool) -> Figures:
    """What takes a fixed time and does not vary is measured only in a `thorough` run."""
    members, probes = fleet("fleet", size), fleet("probe", _PROBES)
    edited = members[:: size // _PROBES]
    with fresh_site() as site:
        with running(site, name) as contender:
            site.wait_quiet()
            figures = {"idle_mib": contender.resident()}
            site.populate(probes)
            site.wait_quiet()
            figures |= _first_writes(site, probes[0].namespace)
            site.prepare(members)
            creation, created = _create(site, contender, members, probes)
            healing, healed = _heal(site, contender, edited)
            figures |= creation | healing | (_rest(site) if thorough else {})
            figures["peak_mib"] = contender.peak()
        if thorough:
            restart = _restart(site, name)
            figures |= restart | {"peak_mib": max(figures["peak_mib"], restart["peak_mib"])}
        if name == "numaplane":
            return figures | (_take_over(site) if thorough else {})
        journal = site.journal()
        figures |= _commit(site, members)
        watches = journal.standing_watches(OPERATOR)
        floor = replay.of_heals(site, healed, edited, watches, lambda: _edit_in_turn(site, edited))
    figures |= {"bare_heal_cpu_ms": floor.cpu_ms, "watches": len(watches)}
    return figures | _create_barely(created, members, watches)


def _create(
    site: Site, contender: Contender, members: list[Member], probes: list[Member]
) -> tuple[Figures, list[Served]]:
    site.wait_quiet()
    journal, cpu = site.journal(), contender.cpu()
    with heals.editing(site, probes, gap=1):
        seconds = site.converge([member.creation() for member in members])
    site.wait_quiet()
    cpu = contender.cpu() - cpu
    own = [each for each in journal.of(OPERATOR) if (each.namespace or "").startswith("fleet")]
    return {
        "converge_s": seconds,
        "create_cpu_ms": cpu / len(members) * 1000,
        "requests_per_rollout": len(own) / len(members),
        "busy_heal_p99_s": heals.percentile(heals.latencies(journal), 0.99),
    }, own


def _create_barely(served: list[Served], members: list[Member], watches: list[str]) -> Figures:
    with fresh_site() as site:
        site.prepare(members, plain_isbs=True)
        floor = replay.of_creation(site, served, members, watches)
    return {"bare_converge_s": floor.seconds, "bare_create_cpu_ms": floor.cpu_ms}


def _edit_in_turn(site: Site, members: list[Member]) -> None:
    heals.edit_in_turn(site, members, gap=0.5)


def _heal(site: Site, contender: Contender, members: list[Member]) -> tuple[Figures, list[Served]]:
    journal, cpu = site.journal(), contender.cpu()
    _edit_in_turn(site, members)
    site.wait_quiet()
    return {
        "heal_cpu_ms": (contender.cpu() - cpu) / len(members) * 1000,
        "heal_ms": statistics.median(heals.latencies(journal)) * 1000,
        "bare_write_ms": heals.bare_write_seconds(journal) * 1000,
    }, journal.of(OPERATOR)


def _pause_seconds(served: list[Served]) -> list[float]:
    """From the first write to each Pipeline to the last, which pause and resume it."""
    writes = defaultdict(list)
    for each in served:
        if each.writes and each.resource == "pipelines":
            writes[each.namespace, each.name].append(each.ended)
    return [max(times) - min(times) for times in writes.values()]


def _commit(site: Site, members: list[Member]) -> Figures:
    """A new image for a fifth of the fleet. Then for another, while a third is edited by hand."""
    timed, disturbed, edited = (
        members[len(members) * i // 5 :][: len(members) // 5] for i in range(3)
    )
    with running(site, "trimtab") as contender:
        contender.wait_idle()
        journal, cpu = site.journal(), contender.cpu()
        seconds = site.converge([member.new_image() for member in timed])
        site.wait_quiet()
        served = journal.of(CLIENT) + journal.of(OPERATOR)
        figures = {
            "commit_s": seconds,
            "commit_cpu_ms": (contender.cpu() - cpu) / len(timed) * 1000,
            "commit_pause_s": statistics.median(_pause_seconds(served)),
            "commit_requests": len(journal.of(OPERATOR)) / len(timed),
        }
        journal = site.journal()
        with heals.editing(site, edited, gap=0.25):
            site.converge([member.new_image() for member in disturbed])
        figures |= {
            "commit_heal_p99_ms": heals.percentile(heals.latencies(journal), 0.99) * 1000,
            "commit_write_ms": heals.bare_write_seconds(journal) * 1000,
            "commit_peak_mib": contender.peak(),
        }
    return figures | {"bare_commit_s": replay.seconds_to_write(site, served, timed)}


def _rest(site: Site) -> Figures:
    site.wait_quiet()
    journal = site.journal()
    time.sleep(_REST_SECONDS)
    return {"rest_requests": len(journal.of(OPERATOR))}


def _first_writes(site: Site, namespace: str) -> Figures:
    site.simulator.process.send(signal.SIGSTOP)
    try:
        journal = site.journal()
        site.send([Member(namespace, "one-more", 3).creation()])
        site.wait_quiet()
        count = sum(each.writes for each in journal.of(OPERATOR))
    finally:
        site.simulator.process.send(signal.SIGCONT)
    site.wait_quiet()
    return {"first_writes": count}


def _bare_list_seconds(site: Site) -> float:
    """Both large kinds at once, read and thrown away."""

    def read(path: str) -> None:
        connection = site.api.transport.connection()
        connection.request("GET", path, headers=site.editor.transport.headers)
        connection.getresponse().read()
        connection.close()

    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        list(pool.map(read, (kinds.PIPELINE_ROLLOUT.path(), kinds.PIPELINE.path())))
    return time.monotonic() - began


def _restart(site: Site, name: str) -> Figures:
    figures = {"bare_list_s": statistics.median(_bare_list_seconds(site) for _ in range(3))}
    journal = site.journal()
    with running(site, name) as contender:
        time.sleep(_RESTART_SECONDS)
        figures["peak_mib"] = contender.peak()
        figures["restart_writes"] = sum(each.writes for each in journal.of(OPERATOR))
        if name == "trimtab":  # Numaplane's probe does not wait for its caches.
            figures["ready_s"] = contender.seconds_to_ready
    return figures


def _generations(site: Site) -> set[tuple[str, int]]:
    children = [*site.api.list(kinds.PIPELINE), *site.api.list(kinds.ISB)]
    return {(each["metadata"]["uid"], each["metadata"]["generation"]) for each in children}


def _take_over(site: Site) -> Figures:
    before = _generations(site)
    with running(site, "trimtab"):
        site.wait_quiet(5)
    adopted = [each for each in site.api.list(kinds.PIPELINE_ROLLOUT) if "child" in each["status"]]
    return {"adopted": len(adopted), "generations_moved": len(before - _generations(site))}
