"""Seeds one bug at a time into a copy of the planner, and checks that the model test fails."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.paths import REPOSITORY

SEEDS = 1000


@dataclass(frozen=True)
class Bug:
    title: str
    file: str
    right: str
    wrong: str


BUGS = [
    Bug(
        "Consent is never spent",
        "observe/consent.c",
        "value_on(rollout) && !covered_by(rollout) &&",
        "value_on(rollout) &&",
    ),
    Bug(
        "An abort acts again after a retry",
        "observe/approval.c",
        " && !streq(value, used)",
        "",
    ),
    Bug(
        "A pause that has timed out counts as drained",
        "observe/drain.c",
        'return inconclusive(with_count(r, it, "is Paused, and not drained"));',
        "return (struct drain){DRAIN_DONE};",
    ),
    Bug(
        "A destructive change goes on undrained",
        "observe/drain.c",
        "class <= CHANGE_RISKY",
        "class <= CHANGE_DESTRUCTIVE",
    ),
    Bug(
        "A removed vertex does not wait for what feeds it",
        "upgrade/attempt.c",
        "pipeline_upstream(child_spec(child), names)",
        "pipeline_upstream(child ? NULL : names, names)",
    ),
    Bug(
        "Open windows need no consent",
        "upgrade/route.c",
        "route->reduce && consent < CONSENT_PROCEED ? ROUTE_BLOCKED : ROUTE_DRAIN",
        "ROUTE_DRAIN",
    ),
    Bug(
        "An ISB does not wait for its pipelines",
        "upgrade/platform.c",
        "survey.standing_by > 0",
        "survey.standing_by > 1",
    ),
    Bug(
        "A place that is granted and not yet used counts as free",
        "fleet/grants.c",
        "    return unused;",
        "    return 0;",
    ),
    Bug(
        "A canary that is changing holds no wave",
        "cluster/fleet/waves.c",
        "counts[STANDING_WAITING] || counts[STANDING_CHANGING] ||",
        "counts[STANDING_WAITING] ||",
    ),
    Bug(
        "Policies with opposite waves wait for each other",
        "fleet/gates.c",
        "seat->skips_waves ? NO_WAVE : waves_ahead_of(seat)",
        "waves_ahead_of(seat)",
    ),
    Bug(
        "An ignored path is written",
        "child/write.c",
        "ignore_overlay(spec, child_spec(child), child->ignore);",
        "",
    ),
    Bug(
        "An inconclusive analysis passes",
        "trial/analysis.c",
        'streq(record->phase, "Successful")',
        'str_in(record->phase, "Successful", "Inconclusive")',
    ),
    Bug(
        "A trial takes too many pods",
        "trial/shares.c",
        "total - (share.is_untouched ? smaller_half(share.kept) : share.kept)",
        "total",
    ),
    Bug(
        "A retired Pipeline is deleted when it expires",
        "retire/pipeline.c",
        "expired && !r->config->settings.recycling.keeps_undrained",
        "expired",
    ),
    Bug(
        "An ISB is deleted while in use",
        "retire/deletion.c",
        "deletion_awaits_users(r, family) ? DELETION_IN_USE",
        "deletion_awaits_users(r, family) && !r->kind->hosts_buffers ? DELETION_IN_USE",
    ),
    Bug(
        "A new child replays its stream",
        "observe/lineage.c",
        "if (!streq(inherited, own))",
        "if (!inherited)",
    ),
    Bug(
        "A rider that is dropped stays",
        "sync/objects.c",
        "    step_announce(plan_write(r, K8S_DELETE, resource,",
        "    if (r->kind->bare)\n    step_announce(plan_write(r, K8S_DELETE, resource,",
    ),
]


def verdict(tree: Path, bug: Bug) -> str | None:
    """What the oracle says of the first seed that fails, if any does."""
    source = tree / "rollout" / bug.file
    original = source.read_text()
    if original.count(bug.right) != 1:
        sys.exit(f"{bug.file} no longer has the one place for the bug: {bug.title}")
    source.write_text(original.replace(bug.right, bug.wrong))
    subprocess.run(
        ["make", "-s", "CFLAGS=-O1 -w", "build/model"],
        cwd=tree,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    source.write_text(original)
    run = subprocess.run(
        [tree / "build/model", "--count", str(SEEDS)], capture_output=True, text=True
    )
    caught = [line for line in run.stdout.splitlines() if "replay it with" in line]
    return caught[0].removeprefix("FAILED: ") if caught else None


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        shutil.copytree(REPOSITORY, tree, ignore=shutil.ignore_patterns("build", ".*"))
        for bug in BUGS:
            found = verdict(tree, bug)
            missed += found is None
            print(f"{bug.title}: {found or 'MISSED'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
