#!/usr/bin/env bash
# Usage: install-promtool.sh DIR
#
# Leaves promtool in DIR/bin, from the first source that has it: PATH, Debian's packages, conda-forge.
set -euo pipefail

readonly CONDA_VERSION=2.34.0

die() {
    echo "install-promtool: $*" >&2
    exit 1
}

from_path() {
    command -v promtool >/dev/null && ln -sf "$(command -v promtool)" "$promtool"
}

# The package is unpacked, because installing `prometheus` would start a server.
from_debian() {
    (cd "$staging" && apt-get -qq download "$1") 2>/dev/null &&
        dpkg-deb --extract "$staging/$1"_*.deb "$staging/$1" &&
        mv -f "$staging/$1/usr/bin/promtool" "$promtool"
}

from_conda() {
    local conda
    conda=$(command -v micromamba || command -v conda) &&
        "$conda" create --yes --quiet --prefix "$staging/conda" --override-channels -c conda-forge \
            "prometheus=$CONDA_VERSION" >/dev/null &&
        mv -f "$staging/conda/bin/promtool" "$promtool"
}

(($# == 1)) || die "usage: $0 DIR"
mkdir -p "$1/bin"
promtool=$(realpath "$1")/bin/promtool
[[ ! -x $promtool ]] || exit 0

echo "Installing promtool"
staging=$(mktemp -d "$1/download.XXXXXX")
trap 'rm -rf "$staging"' EXIT
from_path || from_debian promtool || from_debian prometheus || from_conda ||
    die "please put Prometheus's promtool on PATH"
