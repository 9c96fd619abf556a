"""The figures set against their targets, as a Markdown table."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from tests.bench.gaps import DRAINS, TRIALS, Scene
from tests.bench.load import Figures
from tests.bench.shapes import SHAPES
from tests.cluster.objects import Object

# By part, such as "trimtab/5000" or "churn": the figures of each run.
Results = dict[str, list[Figures]]


class Medians:
    """Raises KeyError for what was not measured."""

    def __init__(self, results: Results) -> None:
        self._results = results
        sizes = sorted(
            int(part.partition("/")[2])
            for part in results
            if part.startswith(("trimtab/", "policy/", "isb/"))
        )
        self.small, self.large = (sizes[0], sizes[-1]) if sizes else (0, 0)

    def of(self, part: str, key: str) -> float:
        if values := [run[key] for run in self._results[part] if key in run]:
            return statistics.median(values)
        raise KeyError(key)

    def ours(self, key: str) -> float:
        return self.of(f"trimtab/{self.large}", key)

    def theirs(self, key: str) -> float:
        return self.of(f"numaplane/{self.large}", key)


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    value: Callable[[Medians], float]
    limit: float | None = None
    peer: Callable[[Medians], float] | None = None
    share: float | None = None  # The most that ours may be of Numaplane's.


def _versus(measure: str, unit: str, key: str, limit: float | None, share: float | None) -> Row:
    return Row(measure, unit, lambda m: m.ours(key), limit, lambda m: m.theirs(key), share)


def _ratio(measure: str, part: str, top: str, bottom: str, limit: float) -> Row:
    return Row(measure, "x", lambda m: m.of(part, top) / m.of(part, bottom), limit)


def _own_ratio(measure: str, top: str, bottom: str, limit: float) -> Row:
    return Row(measure, "x", lambda m: m.ours(top) / m.ours(bottom), limit)


def _versus_bare(measure: str, key: str, limit: float) -> Row:
    return _own_ratio(f"The same, over {measure}", key, f"bare_{key}", limit)


def _own(measure: str, unit: str, key: str) -> Row:
    return Row(measure, unit, lambda m: m.ours(key))


def _scaling(part: str, key: str) -> Row:
    def growth(m: Medians) -> float:
        return m.of(f"{part}/{m.large}", key) / m.of(f"{part}/{m.small}", key)

    return Row("The same, the large fleet over the small", "x", growth, 1.2)


def _of_isb(measure: str, unit: str, key: str, limit: float | None = None) -> Row:
    return Row(measure, unit, lambda m: m.of(f"isb/{m.large}", key), limit)


def _growth(m: Medians, key: str, base: float) -> float:
    return (m.ours(key) - base) / (m.of(f"trimtab/{m.small}", key) - base)


def _under_policy(measure: str, unit: str, key: str) -> list[Row]:
    large = Row(f"Under one policy: {measure}", unit, lambda m: m.of(f"policy/{m.large}", key))
    return [large, _scaling("policy", key)]


def _plain(measure: str, unit: str, part: str, key: str, limit: float | None = None) -> Row:
    return Row(measure, unit, lambda m: m.of(part, key), limit)


def _gap(scene: Scene, measure: str, unit: str, key: str, limit: float | None = None) -> Row:
    strategy = "progressive" if scene.tries else "pause-and-drain"
    return Row(
        f"{scene.title}, by {strategy}: {measure}",
        unit,
        lambda m: m.of("gaps/trimtab", f"{scene.key}_{key}"),
        limit,
        lambda m: m.of("gaps/numaplane", f"{scene.key}_{key}"),
        0.5 if key == "overhead_s" else None,
    )


def _gaps(scene: Scene) -> list[Row]:
    return [
        _gap(scene, "gap", "s", "gap_s", 2 if scene.tries else None),
        _gap(scene, "the operator's part of it", "s", "overhead_s", 2),
        _gap(scene, "messages lost", "", "lost", 0),
        _gap(scene, "pods started", "", "pods"),
    ]


_SHARES = {1: "below Numaplane", 0.5: "half of Numaplane", 0.1: "a tenth of Numaplane"}

_ROWS = [
    _versus("Peak resident memory, a restart included", "MiB", "peak_mib", 64, 0.1),
    _versus("Resident memory with no rollouts", "MiB", "idle_mib", 20, None),
    _versus("Hand edit to healed, median", "ms", "heal_ms", None, 1),
    _own_ratio("The same, over a bare write", "heal_ms", "bare_write_ms", 1.5),
    _versus("The same during the creation, 99th percentile", "s", "busy_heal_p99_s", None, None),
    _own_ratio("The same, over the creation's time", "busy_heal_p99_s", "converge_s", 0.1),
    _versus("CPU time per rollout created", "ms", "create_cpu_ms", None, 0.1),
    _versus_bare("the bare client's", "create_cpu_ms", 3),
    _versus("CPU time per heal", "ms", "heal_cpu_ms", None, 0.1),
    _versus_bare("the bare client's", "heal_cpu_ms", 3),
    _versus("Writes to create a rollout, before Numaflow answers", "", "first_writes", 4, None),
    _versus("Requests per rollout created, in all", "", "requests_per_rollout", None, None),
    _versus("All created and healthy", "s", "converge_s", None, 1),
    _versus_bare("the bare client's time", "converge_s", 1.3),
    _versus("Requests in a minute at rest", "", "rest_requests", 0, None),
    _versus("Writes after a restart", "", "restart_writes", 0, None),
    _own_ratio("Restart to ready, over a bare list", "ready_s", "bare_list_s", 3),
    Row("Time, the large fleet over the small", "x", lambda m: _growth(m, "converge_s", 0), 12),
    Row(
        "Memory above the base, likewise",
        "x",
        lambda m: _growth(m, "peak_mib", m.ours("idle_mib")),
        12,
    ),
    Row(
        "Children whose generation moved in a take-over",
        "",
        lambda m: m.theirs("generations_moved"),
        0,
    ),
    _own("One commit to a fifth of the fleet", "s", "commit_s"),
    _versus_bare("the bare client's writes", "commit_s", 1.5),
    _own("Its CPU time per pipeline", "ms", "commit_cpu_ms"),
    _scaling("trimtab", "commit_cpu_ms"),
    _own("Its median pause of a pipeline", "s", "commit_pause_s"),
    _own("Hand edit to healed during one, 99th percentile", "ms", "commit_heal_p99_ms"),
    _own_ratio("The same, over a bare write then", "commit_heal_p99_ms", "commit_write_ms", 10),
    _own("Peak resident memory during such commits", "MiB", "commit_peak_mib"),
    *_under_policy("CPU time to join the line", "ms", "join_cpu_ms"),
    *_under_policy("CPU time per change", "ms", "change_cpu_ms"),
    *_under_policy("requests per change", "", "change_requests"),
    *(
        _plain(
            f"Paused pipeline-seconds, ISB {change}, one of 30 {it}",
            "",
            "pauses",
            f"{change}_{it}_s",
        )
        for change in ("upgrade", "replacement")
        for it in ("slow", "stuck")
    ),
    _of_isb("An upgrade of an ISB with a fifth as many pipelines", "s", "seconds"),
    Row(
        "The same, over the bare client's writes",
        "x",
        lambda m: m.of(f"isb/{m.large}", "seconds") / m.of(f"isb/{m.large}", "bare_s"),
        1.5,
    ),
    _of_isb("Its CPU time per pipeline", "ms", "cpu_ms"),
    _scaling("isb", "cpu_ms"),
    _of_isb("Its requests per pipeline", "", "requests"),
    _scaling("isb", "requests"),
    _of_isb("Its longest time without a request", "s", "longest_gap_s", 1),
    _ratio("Memory under churn and faults, most over least", "churn", "most_mib", "least_mib", 1.1),
    _ratio("Descriptors, late over early", "churn", "late_descriptors", "early_descriptors", 1.1),
    _ratio(
        "CPU time, 500 vertices over 125", "huge", "cpu_ms_500_vertices", "cpu_ms_125_vertices", 4.8
    ),
    _ratio("CPU time, a spec of 1 MB over 250 kB", "huge", "cpu_ms_1_mb", "cpu_ms_250_kb", 4.8),
    _plain("Slowest heal of another rollout meanwhile", "s", "huge", "slowest_heal_s"),
    _plain("Rollouts that the fleet grew to", "", "growth", "rollouts"),
    _plain("Peak resident memory then", "MiB", "growth", "peak_mib"),
    _ratio("Memory per rollout, then over the first step", "growth", "last_kib", "first_kib", 1.2),
    _ratio("CPU time per rollout created, likewise", "growth", "last_cpu_ms", "first_cpu_ms", 1.2),
    *(
        _plain(f"Greedy rollout `{shape}`: {measure}", unit, "greedy", f"{shape}_{key}", limit)
        for shape in SHAPES
        for measure, unit, key, limit in (
            ("longest turn", "ms", "turn_ms", 250),
            ("memory", "MiB", "mib", 32),
        )
    ),
    _plain("Peak memory, 16 greedy rollouts changed at once", "MiB", "greedy", "crowd_mib", 256),
    _plain("`validate` of a file of 5,000", "s", "cli", "validate_s", 2),
    _plain("`hash` of it", "s", "cli", "hash_s", 2),
    _plain("`plan --from` of it, with no change", "s", "cli", "plan_s", 2),
    _plain("`plan --from`, with all changed", "s", "cli", "plan_changed_s"),
    _ratio(
        "The same, over `validate` of both files", "cli", "plan_changed_s", "validate_both_s", 3
    ),
    *(row for scene in DRAINS + TRIALS for row in _gaps(scene)),
]


def _measured(read: Callable[[Medians], float] | None, medians: Medians) -> float | None:
    try:
        return read(medians) if read else None
    except (KeyError, ZeroDivisionError):
        return None


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _entry(row: Row, value: float, peer: float | None) -> Object:
    targets, verdicts = [], []
    if row.limit is not None:
        targets.append(f"at most {_shown(row.limit, row.unit)}")
        verdicts.append(value <= row.limit)
    if row.share is not None and peer is not None:
        targets.append(_SHARES[row.share])
        verdicts.append(value <= peer * row.share)
    return {
        "measure": row.measure,
        "unit": row.unit,
        "trimtab": round(value, 4),
        "numaplane": peer,
        "ratio": round(value / peer, 3) if peer else None,
        "target": ", ".join(targets),
        "met": all(verdicts) if verdicts else None,
    }


def summary(results: Results) -> list[Object]:
    """An entry for each row that was measured."""
    medians = Medians(results)
    values = [(row, _measured(row.value, medians), _measured(row.peer, medians)) for row in _ROWS]
    return [_entry(row, value, peer) for row, value, peer in values if value is not None]


def _shown(amount: float | None, unit: str) -> str:
    return "" if amount is None else f"{number(amount)} {unit}".strip()


def table(results: Results) -> str:
    size = Medians(results).large
    title = f"At {size:,} rollouts" if size else "Measure"
    lines = [[title, "Trimtab", "Numaplane", "Ratio", "Target", ""], ["---"] * 6]
    for entry in summary(results):
        figures = [_shown(entry[key], entry["unit"]) for key in ("trimtab", "numaplane")]
        verdict = {True: "met", False: "**missed**", None: ""}[entry["met"]]
        lines.append(
            [entry["measure"], *figures, _shown(entry["ratio"], ""), entry["target"], verdict]
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
