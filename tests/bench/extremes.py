"""Trimtab alone: a crowded ISB, huge pipelines, long churn, and the command line on a long file."""

import itertools
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from tests.bench import heals
from tests.bench.fleet import Member, Request, fleet, isb_rollout, pipeline_spec, rollout_of
from tests.bench.load import Figures
from tests.bench.site import OPERATOR, Contender, Site, fresh_site, running
from tests.bench.tally import is_settled
from tests.cluster import kinds
from tests.cluster.paths import PROGRAMS

_CHURNED = 200


def measure_isb_upgrade() -> Figures:
    figures: Figures = {}
    with fresh_site() as site, running(site, "trimtab") as contender:
        for size in (50, 200):
            members = fleet(f"isb{size}", size, per_namespace=size)
            site.populate(members)
            runs = [_upgrade(site, contender, members, f"2.10.{11 + run}") for run in range(3)]
            figures |= {f"{key}_{size}": statistics.median(r[key] for r in runs) for key in runs[0]}
    return figures


def _upgrade(site: Site, contender: Contender, members: list[Member], version: str) -> Figures:
    site.wait_quiet()
    journal, cpu, began = site.journal(), contender.cpu(), time.time()
    api = site.api.within(members[0].namespace)
    with (
        site.tally(kinds.ISB_ROLLOUT, is_settled) as isb,
        site.tally(kinds.PIPELINE_ROLLOUT, is_settled) as pipelines,
    ):
        api.patch(kinds.ISB_ROLLOUT, "default", {"spec": isb_rollout(version)["spec"]})
        seconds = max(isb.wait(1), pipelines.wait(len(members))) - began
    served = sorted(journal.of(OPERATOR), key=lambda each: each.began)
    return {
        "seconds": seconds,
        "cpu_ms": (contender.cpu() - cpu) * 1000,
        "requests": len(served),
        "longest_gap_s": max(b.began - a.ended for a, b in itertools.pairwise(served)),
    }


def measure_huge() -> Figures:
    """The CPU time to create and heal one pipeline, at a quarter of the size and at all of it."""
    shapes = {"125_vertices": (125, 0), "500_vertices": (500, 0)}
    shapes |= {"250_kb": (12, 250_000), "1_mb": (12, 1_000_000)}
    with fresh_site() as site, running(site, "trimtab") as contender:
        probes = fleet("probe", 100)
        site.populate(probes)
        rounds = [
            {
                f"cpu_ms_{shape}": _cost(site, contender, f"p{size[0]}-{size[1]}-{number}", size)
                for shape, size in shapes.items()
            }
            for number in range(7)
        ]
        figures = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
        journal = site.journal()
        with heals.editing(site, probes, gap=0.05):
            _create_and_heal(site, "wide", shapes["500_vertices"])
            _create_and_heal(site, "heavy", shapes["1_mb"])
        figures["slowest_heal_s"] = max(heals.latencies(journal))
    return figures


def _cost(site: Site, contender: Contender, name: str, size: tuple[int, int]) -> float:
    cpu = contender.cpu()
    _create_and_heal(site, name, size)
    contender.wait_idle()
    return (contender.cpu() - cpu) * 1000


def _create_and_heal(site: Site, name: str, size: tuple[int, int]) -> None:
    member = Member("probe-0", name, 0)
    rollout = rollout_of(name, pipeline_spec(name, *size))
    api = site.api.within(member.namespace)
    api.create(kinds.PIPELINE_ROLLOUT, rollout)
    api.wait_for(kinds.PIPELINE_ROLLOUT, name, is_settled)
    api.patch(kinds.PIPELINE, member.child, {"spec": {"limits": {"readBatchSize": 7}}})
    heals.wait_healed(site, member)
    api.wait_for(kinds.PIPELINE_ROLLOUT, name, is_settled)


def measure_churn(minutes: float) -> Figures:
    """Resident memory after each round. The first quarter of the time is the warm-up."""
    samples: list[tuple[float, float]] = []
    chance = random.Random(1)
    with fresh_site() as site, running(site, "trimtab") as contender:
        site.populate(fleet("steady", _CHURNED))
        site.prepare(fleet("churn", _CHURNED))
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < minutes * 60:
            members = chance.sample(fleet("churn", _CHURNED), 50)
            _churn(
                site, [Member(m.namespace, f"r{len(samples)}{m.name}", m.vertices) for m in members]
            )
            samples.append((elapsed, contender.resident()))
    warm = [resident for elapsed, resident in samples if elapsed >= minutes * 15]
    return {
        "minutes": minutes,
        "rollouts": len(samples) * 50,
        "least_mib": min(warm),
        "most_mib": max(warm),
    }


def _churn(site: Site, members: list[Member]) -> None:
    def new_image(member: Member) -> list[Request]:
        rollout = member.rollout
        rollout["spec"]["pipeline"]["spec"]["vertices"][1]["udf"]["container"]["image"] += "-b"
        return [member.request("patch", kinds.PIPELINE_ROLLOUT, {"spec": rollout["spec"]})]

    site.converge([member.creation() for member in members])
    site.converge([new_image(member) for member in members])
    heals.edit_in_turn(site, members, gap=0)
    site.send([member.request("delete", kinds.PIPELINE_ROLLOUT, {})] for member in members)
    for member in members:
        site.api.within(member.namespace).wait_gone(kinds.PIPELINE_ROLLOUT, member.name)


def measure_command_line(size: int = 5000) -> Figures:
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "rollouts.yaml"
        rollouts = [member.rollout for member in fleet("fleet", size)]
        file.write_text(yaml.dump_all(rollouts, Dumper=yaml.CSafeDumper))
        commands = {"validate": [], "hash": [], "plan": ["--from", str(file)]}
        return {"megabytes": file.stat().st_size / 1e6} | {
            f"{name}_s": statistics.median(_time(name, "-f", str(file), *flags) for _ in range(3))
            for name, flags in commands.items()
        }


def _time(*arguments: str) -> float:
    began = time.monotonic()
    subprocess.run([PROGRAMS / "trimtab", *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began
