"""What each image stands for: a program on this machine, or a root file system of its own."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.cluster.errors import ClusterError


def program(variable: str) -> Path:
    """The program that an environment variable names."""
    path = Path(os.environ.get(variable, ""))
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise ClusterError(f"{variable} must name a program, and '{path}' is none")
    return path.absolute()


@dataclass(frozen=True)
class Image:
    """One that has its own files. Its containers share `root`, and leave mount points in it."""

    root: Path
    user: str  # UID:GID
    entrypoint: Sequence[str]


@dataclass(frozen=True)
class Images:
    numaflow: Path
    numaflow_rs: Path
    nats_server: Path
    python: Path  # That of a virtual environment with Numaflow's SDK.
    functions: Path  # The script that serves every other image, given its name and its tag.
    loaded: Mapping[str, Image] = field(default_factory=dict)  # By name and tag.

    def files(self) -> list[Path]:
        """What a container must see of this machine, besides its system directories."""
        interpreter = [self.python.parents[1], Path(sys.base_prefix)]
        return [self.numaflow, self.numaflow_rs, self.nats_server, self.functions, *interpreter]

    def command(self, image: str, command: Sequence[str], env: Mapping[str, str]) -> list[str]:
        """What runs for a container's `command`, or with none, for its image's entrypoint."""
        if image in self.loaded:
            return [*(command or self.loaded[image].entrypoint)]
        name, _, tag = image.partition(":")
        if name == "numaflow":
            wants_rust = env.get("NUMAFLOW_RUNTIME") == "rust"
            is_rust = command[0].endswith("-rs") if command else wants_rust
            return [str(self.numaflow_rs if is_rust else self.numaflow), *command[1:]]
        if name == "nats":
            return [str(self.nats_server), *command[1:]]
        if name in ("reloader", "exporter"):
            # No message passes through these. The shell swallows their arguments.
            return ["/bin/sh", "-c", "exec sleep infinity", name]
        return [str(self.python), str(self.functions), name, tag]
