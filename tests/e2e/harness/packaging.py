"""Building a source tree, and reading its Dockerfile."""

import os
import re
from pathlib import Path

from tests.cluster.paths import REPOSITORY
from tests.e2e.harness.manifests import run


def make(tree: Path, *arguments: str) -> None:
    # The make that runs these tests would pass its own variables down.
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    run("make", f"-j{os.cpu_count()}", *arguments, cwd=tree, env=environment)


def instruction(name: str, tree: Path = REPOSITORY) -> str:
    [value] = re.findall(rf"^{name} (.*)", (tree / "Dockerfile").read_text(), re.MULTILINE)
    return str(value)
