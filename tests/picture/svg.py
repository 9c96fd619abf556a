"""A terminal's text as an SVG. Its own background makes it suit a light page and a dark one."""

import re
from collections.abc import Iterator
from html import escape

_CELL, _ROW, _MARGIN = 8.4, 20, 20
_FONT = "ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace"
_BACKGROUND, _BORDER, _TEXT, _FAINT = "#161b22", "#3d444d", "#e6edf3", "#9da7b3"

# By the codes that rollout/cli/terminal.c writes.
_STYLES = {
    "0": "",
    "1": ' font-weight="bold"',
    "2": f' fill="{_FAINT}"',
    "31": ' fill="#ff7b72"',
    "32": ' fill="#56d364"',
    "33": ' fill="#e3b341"',
}
_ESCAPE = re.compile(r"\x1b\[(\d+)m")

# Drawn as lines from the top middle of their cell, since a font's own would not meet across rows.
_TREE = {
    "│": f"v{_ROW}",
    "├": f"v{_ROW}m0 {-_ROW / 2}h{_CELL / 2}",
    "└": f"v{_ROW / 2}h{_CELL / 2}",
    "─": f"m{-_CELL / 2} {_ROW / 2}h{_CELL}",
}
_PIECE = re.compile("[{0}]|[^ {0}]+(?: [^ {0}]+)*".format("".join(_TREE)))


def svg(screen: str) -> str:
    lines = screen.splitlines()
    width = round(max(len(_ESCAPE.sub("", line)) for line in lines) * _CELL) + 2 * _MARGIN
    height = len(lines) * _ROW + 2 * _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="{_FONT}" font-size="14" fill="{_TEXT}">',
            f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8"'
            f' fill="{_BACKGROUND}" stroke="{_BORDER}"/>',
            *(_shape(row, *piece) for row, line in enumerate(lines) for piece in _pieces(line)),
            "</svg>\n",
        ]
    )


def _pieces(line: str) -> Iterator[tuple[int, str, str]]:
    """The column, the style and the text of each run of words, and of each part of a tree."""
    parts = ["0", *_ESCAPE.split(line)]
    column = 0
    for code, text in zip(parts[::2], parts[1::2], strict=True):
        for piece in _PIECE.finditer(text):
            yield column + piece.start(), _STYLES[code], piece[0]
        column += len(text)


def _shape(row: int, column: int, style: str, text: str) -> str:
    """Each is held to its cells, so that columns line up in whatever font the reader has."""
    x, y = _MARGIN + column * _CELL, _MARGIN + row * _ROW
    if text in _TREE:
        return f'<path d="M{x + _CELL / 2:.1f} {y}{_TREE[text]}" fill="none" stroke="{_FAINT}"/>'
    place = f'x="{x:.1f}" y="{y + 15}" textLength="{len(text) * _CELL:.1f}"'
    return f"<text {place}{style}>{escape(text, quote=False)}</text>"
