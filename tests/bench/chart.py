"""The headline figures as bars, in an SVG that reads on a light page and on a dark one."""

from contextlib import suppress

from tests.bench.report import Medians, Results, number

_PANELS = [
    ("Peak memory", "MiB", "peak_mib"),
    ("CPU time per rollout created", "ms", "create_cpu_ms"),
    ("CPU time per heal", "ms", "heal_cpu_ms"),
    ("Hand edit to healed", "ms", "heal_ms"),
    ("All created and healthy", "s", "converge_s"),
]
_CONTENDERS = [
    ("trimtab", "", "Trimtab", "#2f81f7"),
    ("numaplane", "", "Numaplane", "#8b949e"),
    ("trimtab", "bare_", "Bare client", "#c9a227"),
]
_LEFT, _LONGEST, _ROW = 100, 420, 20


def chart(results: Results) -> str:
    medians = Medians(results)
    shapes = [_text(10, 20, f"{medians.large:,} PipelineRollouts; shorter is better", bold=True)]
    y = 30
    for title, unit, key in _PANELS:
        bars = []
        for part, prefix, name, colour in _CONTENDERS:
            with suppress(KeyError):
                bars.append((name, colour, medians.of(f"{part}/{medians.large}", prefix + key)))
        y += _ROW + 6
        shapes.append(_text(10, y, title, bold=True))
        for name, colour, value in bars:
            y += _ROW
            width = max(round(_LONGEST * value / max(each[2] for each in bars)), 1)
            shapes += [
                _text(10, y, name),
                f'<rect x="{_LEFT}" y="{y - 12}" width="{width}" height="14" fill="{colour}"/>',
                _text(_LEFT + width + 6, y, f"{number(value)} {unit}"),
            ]
    size = f'width="620" height="{y + 14}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} rx="6" fill="#fff"/>', *shapes, "</svg>\n"])


def _text(x: int, y: int, text: str, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}"{weight}>{text}</text>'
