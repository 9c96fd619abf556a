"""The examples in the manual, for tests to run as they stand."""

import re
from pathlib import Path

from tests.cluster.paths import REPOSITORY


def page(name: str) -> str:
    return (REPOSITORY / "docs" / name).read_text()


def write_files(name: str, directory: Path) -> list[Path]:
    """Write out the page's blocks of YAML whose first line is a comment with their path."""
    paths = []
    for relative, text in re.findall(r"```yaml\n# ([\w/]+\.yaml)\n(.*?)```", page(name), re.S):
        paths.append(path := directory / relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return paths
