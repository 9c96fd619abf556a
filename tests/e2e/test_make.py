"""Which targets may install packages, on a system that lacks a library.

Its package manager is a stand-in that notes its arguments, so nothing is ever installed.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cluster.paths import REPOSITORY
from tests.cluster.wait import TIMEOUT

LACKING = "libjansson-dev"


class System:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._requests = home / "requests"
        self._requests.touch()
        self.provide("sudo", 'exec "$@"')
        self.provide("apt-get", f'echo "$*" >>"{self._requests}"')
        self.provide("pkg-config", f'[ "$2" != jansson ] && "{shutil.which("pkg-config")}" "$@"')

    def provide(self, program: str, script: str) -> None:
        path = self._home / program
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)

    def make(self, *goals: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["make", f"BUILD={self._home / 'build'}", f"DESTDIR={self._home / 'root'}", *goals],
            cwd=REPOSITORY,
            env={"PATH": f"{self._home}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )

    def apt_requests(self) -> str:
        return self._requests.read_text()


@pytest.mark.parametrize(
    ("goals", "remedy"),
    [
        ("", "make deps"),
        ("install", "make deps"),
        ("soak", "make deps"),
        ("deb", "make deps FOR='packaging'"),
        ("rootfs", "make deps FOR='packaging'"),
        ("bench", "make deps FOR='test'"),
        ("fuzz", "make deps FOR='fuzz'"),
        ("lint", "make deps FOR='lint'"),
    ],
)
def test_most_targets_only_name_what_is_missing(tmp_path: Path, goals: str, remedy: str) -> None:
    system = System(tmp_path)

    result = system.make(*goals.split())

    assert result.returncode != 0
    assert LACKING in result.stderr
    assert f"run: {remedy}\n" in result.stderr
    assert not system.apt_requests()


@pytest.mark.parametrize("goals", ["deps", "deps FOR=lint", "demo", "up", "test", "test-e2e"])
def test_a_few_install_it(tmp_path: Path, goals: str) -> None:
    system = System(tmp_path)

    result = system.make(*goals.split())

    assert LACKING in system.apt_requests()
    assert "installed, but still not found" in result.stderr
