"""A version of Trimtab as its user gets it: a source tree, and the image that is built from it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.paths import REPOSITORY
from tests.e2e.harness.manifests import run
from tests.e2e.harness.packaging import instruction, make
from tests.numaflow.node.images import Image


@dataclass(frozen=True)
class Release:
    tag: str
    manifests: Path
    image: Image

    @property
    def image_name(self) -> str:
        return f"localhost/trimtab:{self.tag}"


def working_tree(scratch: Path) -> Release:
    return _build("new", REPOSITORY, scratch)


def commit(name: str, scratch: Path) -> Release:
    """Its tree stays under build/, so that it is compiled once."""
    tree = REPOSITORY / "build" / "releases" / name
    tree.mkdir(parents=True, exist_ok=True)
    run("git", "archive", f"--output={scratch / 'source.tar'}", name, cwd=REPOSITORY)
    run("tar", "--extract", "--file", scratch / "source.tar", "--directory", tree)
    # An old Makefile may try to install packages. A missing header says as much, and at once.
    return _build(name, tree, scratch, "--old-file=need-build", "--old-file=need-packaging")


def _build(tag: str, tree: Path, scratch: Path, *flags: str) -> Release:
    make(tree, *flags, "rootfs")
    root = shutil.copytree(tree / "build" / "rootfs", scratch / "root", symlinks=True)
    image = Image(root, instruction("USER", tree), json.loads(instruction("ENTRYPOINT", tree)))
    return Release(tag, tree / "manifests", image)
