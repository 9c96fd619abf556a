"""Where things are, relative to the checkout."""

import os
from pathlib import Path

from tests.cluster.errors import MissingDataError

REPOSITORY = Path(__file__).resolve().parents[2]
MANIFESTS = REPOSITORY / "manifests"
PROGRAMS = REPOSITORY / os.environ.get("TRIMTAB_BUILD", "build")
TOOLS = REPOSITORY / os.environ.get("TRIMTAB_TOOLS", "build/tools") / "bin"
PLAYGROUND = REPOSITORY / "build" / "cluster"

# Numaflow's and Numaplane's own files are not ours to ship. Tests that need them skip without.
NUMAFLOW_DATA = REPOSITORY.parent / "shared" / "data" / "numaflow"
NUMAPLANE_DATA = NUMAFLOW_DATA.with_name("numaplane")


def numaplane_file(*path: str) -> Path:
    if not (file := NUMAPLANE_DATA.joinpath(*path)).exists():
        raise MissingDataError(f"Numaplane's {file} is not at hand")
    return file
