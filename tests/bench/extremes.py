"""Trimtab alone: a crowded ISB, huge pipelines, and the command line on a long file."""

import itertools
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from tests.bench import heals, replay
from tests.bench.fleet import Member, fleet, isb_rollout, pipeline_spec, rollout_of
from tests.bench.load import Figures
from tests.bench.site import OPERATOR, Contender, Site, fresh_site, running
from tests.bench.tally import is_settled
from tests.cluster import kinds
from tests.cluster.objects import Object
from tests.cluster.paths import PROGRAMS


def measure_isb_upgrade(size: int) -> Figures:
    members = fleet("isb", size, per_namespace=size)
    with fresh_site() as site:
        with running(site, "trimtab") as contender:
            site.populate(members)
            site.wait_quiet()
            journal, cpu = site.journal(), contender.cpu()
            seconds = _upgrade_isb(site, members)
            cpu = contender.cpu() - cpu
        served = sorted(journal.of(OPERATOR), key=lambda each: each.began)
        return {
            "seconds": seconds,
            "cpu_ms": cpu / size * 1000,
            "requests": len(served) / size,
            "longest_gap_s": max(b.began - a.ended for a, b in itertools.pairwise(served)),
            "bare_s": replay.seconds_to_write(site, served, members),
        }


def _upgrade_isb(site: Site, members: list[Member]) -> float:
    began = time.time()
    api = site.api.within(members[0].namespace)
    with (
        site.tally(kinds.ISB_ROLLOUT, is_settled) as isb,
        site.tally(kinds.PIPELINE_ROLLOUT, is_settled) as pipelines,
    ):
        api.patch(kinds.ISB_ROLLOUT, "default", {"spec": isb_rollout("2.10.11")["spec"]})
        return max(isb.wait(1), pipelines.wait(len(members))) - began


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


def measure_command_line(size: int = 5000) -> Figures:
    members = fleet("fleet", size)
    with tempfile.TemporaryDirectory() as directory:
        old, new = f"{directory}/old.yaml", f"{directory}/new.yaml"
        _save(old, [member.rollout for member in members])
        _save(new, [member.rollout | member.with_new_image() for member in members])
        commands = {
            "validate": ["validate", "-f", new],
            "hash": ["hash", "-f", new],
            "plan": ["plan", "-f", old, "--from", old],
            "validate_both": ["validate", "-f", old],
            "plan_changed": ["plan", "-f", new, "--from", old, "--fail-on", "replace"],
        }
        figures = {
            f"{name}_s": statistics.median(_cpu_seconds(arguments) for _ in range(3))
            for name, arguments in commands.items()
        }
        figures["validate_both_s"] += figures["validate_s"]
        return figures | {"megabytes": Path(old).stat().st_size / 1e6}


def _save(path: str, rollouts: list[Object]) -> None:
    Path(path).write_text(yaml.dump_all(rollouts, Dumper=yaml.CSafeDumper))


def _cpu_seconds(arguments: list[str]) -> float:
    before = os.times()
    subprocess.run([PROGRAMS / "trimtab", *arguments], stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
