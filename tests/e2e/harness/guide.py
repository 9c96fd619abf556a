"""Following a page of docs/guide/ as its reader would. The language of a block says what to do:

    yaml      Save it, under the name in the comment that is its first line.
    diff      Make that edit to the file that is named likewise.
    sh        Run it. It must succeed.
    console   Run each command after a `$`. It must print what follows, where a first or a last
              line of `...` stands for any lines.

With UPDATE_GOLDEN=1, output that differs is written into the page, for `git diff` to show.
"""

import re
import time
from contextlib import suppress
from pathlib import Path

from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import WaitTimeoutError
from tests.cluster.paths import MANIFESTS, REPOSITORY
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli, is_updating_golden

GUIDE = REPOSITORY / "docs" / "guide"

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_EXCHANGE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_ELLIPSIS = "...\n"

# These only look. A reader who comes too early looks again.
_LOOK = re.compile(r"kubectl (-n \S+ )?get |trimtab (history|status)(?!.*--wait)")
# When pages are updated there is nothing to wait for, so output counts once it has stood this long.
_STEADY_SECONDS = 8

# What differs from run to run. Spec hashes and the times that are settings do not.
_SPAN = r"(?:\d+(?:ms|[dhms]))+"
_SPAN_IN_COLUMN = re.compile(rf"(?<=  )(?:{_SPAN}|-)(?=  |$)", re.MULTILINE)  # Under 1s it is "-".
_VARYING = {
    r"\d{4}-\d\d-\d\dT[\d:]{8}Z": "TIME",
    rf"(?<=\(for ){_SPAN}|{_SPAN}(?= left| ago)": "SPAN",
    r"\d+ messages? (?:is|are)|\d+ messages?": "MESSAGES",
    r"(?<=\w)_[0-9a-f-]{8,}": "_ID",  # Of a Lease's holder.
}

# Whether a pause has this Event depends on who looks at the drain first, Trimtab or Numaflow.
_CHANCE_EVENT = re.compile(r"^ +\S+  DrainFlagCleared .*\n(?: {20,}.*\n)*", re.MULTILINE)


class Reader:
    """An administrator with a shell, in a directory that has the checkout's manifests."""

    def __init__(self, plane: ControlPlane, home: Path) -> None:
        home.mkdir()
        (home / "manifests").symlink_to(MANIFESTS)
        self._cli = Cli(home)
        self._cli.environment["KUBECONFIG"] = str(plane.credentials.token_kubeconfig())

    def follow(self, page: Path) -> None:
        __tracebackhide__ = True
        shown = page.read_text()
        assert "```console" in shown, "the page has nothing to try"
        seen = _BLOCK.sub(lambda it: f"```{it[1]}\n{self._follow_block(it[1], it[2])}```", shown)
        if seen != shown:
            page.write_text(seen)

    def run(self, script: str) -> str:
        """What the script prints, in whole lines."""
        __tracebackhide__ = True
        result = self._cli.shell(script)
        status = 1 if script.startswith("trimtab plan") else 0  # That is how it reports a change.
        assert result.returncode == status, f"$ {script}\n{result.stdout}"
        return "".join(f"{line.rstrip()}\n" for line in result.stdout.rstrip().splitlines())

    def _follow_block(self, language: str, text: str) -> str:
        """The block as the page should have it."""
        match language:
            case "yaml":
                self._file_of(text).write_text(text)
            case "diff":
                self._edit(self._file_of(text), text.splitlines(keepends=True)[1:])
            case "sh":
                self.run(text)
            case "console":
                assert text.startswith("$ "), text
                return _EXCHANGE.sub(lambda it: f"$ {it[1]}\n{self._check(it[1], it[2])}", text)
            case _:
                raise AssertionError(f"nothing tests this block:\n{text}")
        return text

    def _file_of(self, block: str) -> Path:
        named = re.match(r" ?# ([\w-]+\.yaml)\n", block)
        assert named, f"this block names no file:\n{block}"
        return self._cli.home / named[1]

    def _edit(self, file: Path, diff: list[str]) -> None:
        old, new = ("".join(it[1:] for it in diff if it[0] in side) for side in (" -", " +"))
        text = file.read_text()
        assert text.count(f"\n{old}") == 1, f"{file.name} does not have this just once:\n{old}"
        file.write_text(text.replace(f"\n{old}", f"\n{new}"))

    def _check(self, command: str, shown: str) -> str:
        """The output as the page should have it."""
        __tracebackhide__ = True
        seen, changed = "", time.monotonic()

        def is_over() -> bool:
            nonlocal seen, changed
            earlier = seen
            seen = _shortened(_CHANCE_EVENT.sub("", self.run(command)), like=shown)
            if _gist(seen) != _gist(earlier):
                changed = time.monotonic()
            is_steady = is_updating_golden() and time.monotonic() > changed + _STEADY_SECONDS
            return _gist(seen) == _gist(shown) or is_steady or not _LOOK.match(command)

        with suppress(WaitTimeoutError):
            wait_until(is_over, "the output")
        if _gist(seen) == _gist(shown):
            return shown
        assert is_updating_golden(), f"$ {command}\n{seen}\nBut the page shows:\n{shown}"
        return seen


def _shortened(output: str, like: str) -> str:
    lines, kept = output.splitlines(keepends=True), like.count("\n") - 1
    if like.startswith(_ELLIPSIS):
        return "".join([_ELLIPSIS, *lines[len(lines) - kept :]])
    if like.endswith(f"\n{_ELLIPSIS}"):
        return "".join([*lines[:kept], _ELLIPSIS])
    return output


def _gist(output: str) -> str:
    """The words alone, since the width of what varies moves columns and the ends of lines."""
    text = " ".join(_SPAN_IN_COLUMN.sub("SPAN", output).replace("│", "").split())
    for pattern, name in _VARYING.items():
        text = re.sub(pattern, name, text)
    return text
