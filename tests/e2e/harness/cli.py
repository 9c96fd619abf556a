"""Running the commands of `trimtab`, and the golden files of what they print."""

from __future__ import annotations

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from pathlib import Path

from tests.cluster import kinds
from tests.cluster.host import isolated_environment
from tests.cluster.objects import Object
from tests.cluster.paths import PROGRAMS, REPOSITORY, TOOLS
from tests.cluster.wait import TIMEOUT, wait_until
from tests.e2e.harness import manifests
from tests.e2e.harness.config import GLOBAL_CONFIG
from tests.e2e.harness.controllers import ControllerRollout
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import Rollout
from tests.e2e.harness.specs import Edits, edit
from tests.e2e.harness.traffic import Traffic

GOLDEN = REPOSITORY / "tests" / "e2e" / "golden"
FILES = ("plan", "-f", "new.json", "--from", "old.json")


def is_updating_golden() -> bool:
    return bool(os.environ.get("UPDATE_GOLDEN"))


def assert_golden(name: str, text: str) -> None:
    """With UPDATE_GOLDEN=1 the file is written first, for `git diff` to show."""
    __tracebackhide__ = True
    if is_updating_golden():
        (GOLDEN / name).write_text(text)
    assert text == (GOLDEN / name).read_text()


def manifest(
    kind: type[Rollout], name: str | None = None, edits: Edits | None = None, **fields: object
) -> Object:
    """A rollout as a file has it. `edits` are to the child's spec; `fields` are its own."""
    spec = edit(deepcopy(kind.default_spec), edits or {})
    return {
        "apiVersion": kind.kind.api_version,
        "kind": kind.kind.name,
        "metadata": {"name": name or kind.default_name},
        "spec": {kind.key: spec if kind is ControllerRollout else {"spec": spec}} | fields,
    }


def stream(*objects: Object) -> str:
    return "\n".join(map(json.dumps, objects))


def steps(entry: Object) -> list[str]:
    """The names of the steps in an entry of `plan -o json`."""
    return [each["step"] for each in entry["steps"]]


def global_config(**settings: object) -> Object:
    """Trimtab's own ConfigMap, as a file has it."""
    data = {"config.yaml": json.dumps(settings)}
    return manifests.manifest(kinds.CONFIG_MAP, GLOBAL_CONFIG, data=data)


def declare(cli: Cli, old: list[Object], new: list[Object]) -> None:
    """Write the files that `FILES` compares."""
    (cli.home / "old.json").write_text(stream(*old))
    (cli.home / "new.json").write_text(stream(*new))


def planned(cli: Cli, old: list[Object], new: list[Object]) -> Object:
    """The entry of the last rollout."""
    declare(cli, old, new)
    return dict(cli.json(*FILES, status=1)["rollouts"][-1])


def account(ns: Namespace, name: str, *verbs: str) -> tuple[Path, Traffic]:
    """The kubeconfig and the requests of one who has `verbs` on custom resources, and no more."""
    metadata = {"metadata": {"name": name}}
    groups = [kinds.PIPELINE.group, kinds.PIPELINE_ROLLOUT.group]
    ns.create(kinds.SERVICE_ACCOUNT, metadata)
    ns.create(
        kinds.ROLE,
        metadata | {"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": verbs}]},
    )
    binding: Object = {
        "roleRef": {"kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name}],
    }
    ns.create(kinds.ROLE_BINDING, metadata | binding)
    user = f"system:serviceaccount:{ns.name}:{name}"
    access = {"namespace": ns.name, "verb": "list", "group": groups[0], "resource": "pipelines"}
    review = {"spec": {"user": user, "resourceAttributes": access}}
    wait_until(
        lambda: ns.plane.api.create(kinds.ACCESS_REVIEW, review)["status"]["allowed"], "the role"
    )
    token = ns.plane.service_account_token(ns.name, name)
    return ns.plane.credentials.token_kubeconfig(name, token), Traffic(ns.plane.audit, user)


class Cli:
    """Runs `trimtab` in `home`. Each run must end with `status`, and clean under the sanitizers."""

    def __init__(self, home: Path, *flags: str | Path) -> None:
        self.home = home
        self.environment = isolated_environment(home) | {"TERM": "xterm", "NO_COLOR": ""}
        self._flags = flags

    def on(self, ns: Namespace, kubeconfig: Path | None = None) -> Cli:
        return Cli(self.home, "--kubeconfig", kubeconfig or ns.plane.kubeconfig, "-n", ns.name)

    def __call__(self, *arguments: str | Path, stdin: str = "", status: int = 0) -> str:
        """The output of a run that complains of nothing."""
        __tracebackhide__ = True
        result = self.run(*arguments, stdin=stdin, status=status)
        assert result.stderr == ""
        return result.stdout

    def json(self, *arguments: str | Path, stdin: str = "", status: int = 0) -> Object:
        return dict(json.loads(self(*arguments, "-o", "json", stdin=stdin, status=status)))

    def fails(self, *arguments: str | Path, stdin: str = "") -> str:
        """The complaint of a run that cannot do its job."""
        __tracebackhide__ = True
        result = self.run(*arguments, stdin=stdin, status=2)
        assert result.stdout == ""
        return result.stderr

    def run(
        self, *arguments: str | Path, stdin: str = "", status: int = 0
    ) -> subprocess.CompletedProcess[str]:
        __tracebackhide__ = True
        result = self.attempt(*arguments, stdin=stdin)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def shell(self, script: str) -> subprocess.CompletedProcess[str]:
        """A script that has `trimtab` and `kubectl`, up to its first failure. Errors are output."""
        path = os.pathsep.join(map(str, (PROGRAMS, TOOLS, os.defpath)))
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            env=self.environment | {"PATH": path},
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * TIMEOUT,
            check=False,
        )
        _assert_clean(result.stdout)
        return result

    def attempt(self, *arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """A run that may end with any status."""
        result = subprocess.run(
            [PROGRAMS / "trimtab", *arguments, *self._flags],
            env=self.environment,
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        _assert_clean(result.stderr)
        return result

    def in_terminal(self, *arguments: str | Path) -> AbstractContextManager[Terminal]:
        return self._in_terminal(PROGRAMS / "trimtab", *arguments, *self._flags)

    def in_shell(self, *command: str) -> AbstractContextManager[Terminal]:
        """An interactive shell, which gets no hold of the terminal that runs the tests."""
        return self._in_terminal("setsid", "--ctty", *command)

    @contextmanager
    def _in_terminal(self, *command: str | Path) -> Iterator[Terminal]:
        ours, theirs = pty.openpty()
        with subprocess.Popen(
            command,
            env=self.environment,
            cwd=self.home,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        ) as process:
            os.close(theirs)
            try:
                yield Terminal(process, ours)
            finally:
                process.kill()
                os.close(ours)


class Terminal:
    """A command that is running on a pseudo-terminal."""

    def __init__(self, process: subprocess.Popen[bytes], descriptor: int) -> None:
        self.process = process
        self._descriptor = descriptor
        self._output = b""
        self._deadline = time.monotonic() + 2 * TIMEOUT

    @property
    def text(self) -> str:
        return self._output.decode(errors="replace")

    def expect(self, text: str) -> None:
        while text not in self.text:
            assert self._read(), f"it ended without {text!r}:\n{self.text}"

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self._descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect_screen(self, holds: Callable[[list[str]], object]) -> list[str]:
        """The lines of the next frame of `status --watch` that is as wanted, without colours."""
        while True:
            assert self._read(), f"it ended:\n{self.text}"
            *frames, _ = self.text.split("\x1b[J")
            frame = frames[-1].rpartition("\x1b[H")[2] if frames else ""
            lines = re.sub(r"\x1b\[[?\d]*[a-zA-Z]", "", frame).splitlines()
            if lines and holds(lines):
                return lines

    def enter(self, line: str) -> None:
        os.write(self._descriptor, f"{line}\n".encode())

    def finish(self) -> int:
        while self._read():
            pass
        _assert_clean(self.text)
        return self.process.wait(TIMEOUT)

    def _read(self) -> bytes:
        assert time.monotonic() < self._deadline, f"it takes too long:\n{self.text}"
        assert select.select([self._descriptor], [], [], TIMEOUT)[0], f"it is silent:\n{self.text}"
        chunk = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            chunk = os.read(self._descriptor, 1 << 16)
        self._output += chunk
        return chunk


def _assert_clean(output: str) -> None:
    """A sanitizer exits 1, which several commands also do."""
    assert "Sanitizer" not in output, output
    assert "runtime error" not in output, output
