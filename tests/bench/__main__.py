"""`python -m tests.bench`, which is behind `make bench`."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.bench import churn, extremes, fleets, gaps, greedy, growth, load
from tests.bench.chart import chart
from tests.bench.load import Figures
from tests.bench.report import Results, summary, table
from tests.bench.shapes import SHAPES
from tests.bench.site import numaplane_binary
from tests.cluster.errors import ClusterError
from tests.cluster.paths import REPOSITORY
from tests.numaflow.messages import world

_PARTS = (
    "trimtab",
    "numaplane",
    "policy",
    "isb",
    "pauses",
    "huge",
    "growth",
    "greedy",
    "churn",
    "cli",
    "gaps",
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000], help="of the fleets")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each fleet")
    parser.add_argument("--churn-minutes", type=float, default=60)
    parser.add_argument("--only", nargs="*", choices=_PARTS, default=_PARTS)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES, help="for greedy")
    parser.add_argument("--add", action="store_true", help="keep the runs that the output has")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "build" / "bench")
    return parser.parse_args()


def _runs(
    options: argparse.Namespace, results: Results
) -> Iterator[tuple[str, Callable[[], Figures]]]:
    """Contenders take turns, so that a slow spell of the machine does not fall on one."""
    names = ["trimtab", "numaplane"] if numaplane_binary() else ["trimtab"]
    for _ in range(options.repeats):
        for size in options.sizes:
            for name in names:
                part = f"{name}/{size}"
                thorough = size == max(options.sizes) and part not in results
                yield part, partial(load.measure, name, size, thorough=thorough)
    for size in options.sizes:
        yield f"policy/{size}", partial(fleets.measure_policy, size)
    for size in options.sizes:
        yield f"isb/{size}", partial(extremes.measure_isb_upgrade, size // 5)
    yield "pauses", fleets.measure_pauses
    yield "huge", extremes.measure_huge
    yield "growth", partial(growth.measure_growth, max(options.sizes))
    yield "greedy", partial(greedy.measure_greedy, options.shapes)
    yield "cli", extremes.measure_command_line
    for name in names if world.is_asked_for() else []:
        yield f"gaps/{name}", partial(gaps.measure, name)
    yield "churn", partial(churn.measure, options.churn_minutes)


def main() -> None:
    options = _arguments()
    options.output.mkdir(parents=True, exist_ok=True)
    file = options.output / "results.json"
    results: Results = json.loads(file.read_text())["runs"] if options.add and file.exists() else {}
    for part, measure in _runs(options, results):
        if part.partition("/")[0] not in options.only:
            continue
        try:
            figures = {key: round(value, 4) for key, value in measure().items()}
        except ClusterError as error:
            sys.exit(f"error: {part}: {error}")
        print(part, json.dumps(figures), file=sys.stderr, flush=True)
        results.setdefault(part, []).append(figures)
        file.write_text(json.dumps({"summary": summary(results), "runs": results}, indent=1) + "\n")
    (options.output / "performance.svg").write_text(chart(results))
    print(table(results))
    print(f"\nThe same as JSON, and a chart, are in {options.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
