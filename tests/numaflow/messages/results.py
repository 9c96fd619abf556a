"""What a case has counted, and the table of a whole run."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Count:
    backlog: int  # When the change began.
    owed: int
    lost: int
    duplicated: int
    longest_gap: float | None  # None if ingest was meant to end.
    warnings: frozenset[str]  # The reasons of Trimtab's Warning Events.


@dataclass(frozen=True)
class Result:
    passed: bool
    seconds: float
    count: Count | None  # None if the case failed before it could count.


def table(results: Mapping[str, Result]) -> str:
    heads = ["Case", "Backlog", "Owed", "Lost", "Duplicated", "Longest gap, s", "Warnings"]
    heads += ["Took, s", "Verdict"]
    rows = [heads, ["---"] * len(heads)]
    for name, result in sorted(results.items()):
        verdict = "passed" if result.passed else "FAILED"
        rows.append([name, *_cells(result.count), f"{result.seconds:.0f}", verdict])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cells(count: Count | None) -> list[str]:
    if count is None:
        return [""] * 6
    numbers = map(str, (count.backlog, count.owed, count.lost, count.duplicated))
    gap = "" if count.longest_gap is None else f"{count.longest_gap:.0f}"
    return [*numbers, gap, ", ".join(sorted(count.warnings))]
