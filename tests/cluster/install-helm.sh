#!/usr/bin/env bash
# Usage: install-helm.sh DIR
#
# Leaves helm in DIR/bin, from PATH or from conda-forge. Without it, the tests that need it skip.
set -euo pipefail

readonly CONDA_VERSION=4.2.0

mkdir -p "$1/bin"
dir=$(realpath "$1")
if [[ -x $dir/bin/helm ]]; then
    exit 0
elif command -v helm >/dev/null; then
    ln -sf "$(command -v helm)" "$dir/bin/helm"
elif conda=$(command -v micromamba || command -v conda); then
    echo "Installing Helm"
    "$conda" create --yes --quiet --prefix "$dir/helm" --override-channels -c conda-forge \
        "kubernetes-helm=$CONDA_VERSION" >/dev/null
    ln -sf "$dir/helm/bin/helm" "$dir/bin/helm"
fi
