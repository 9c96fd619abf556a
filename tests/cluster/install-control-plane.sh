#!/usr/bin/env bash
# Usage: install-control-plane.sh DIR
#
# Leaves etcd, kube-apiserver, kube-controller-manager and kubectl in DIR/bin. Each comes from the
# first source that has it: KUBEBUILDER_ASSETS, PATH, conda-forge, the project's own release.
# KUBERNETES_RELEASE_URL and ETCD_RELEASE_URL point the last of these at a mirror.
set -euo pipefail

readonly PROGRAMS=(etcd kube-apiserver kube-controller-manager kubectl)
readonly KUBERNETES_VERSION=1.34.3
readonly ETCD_CONDA_VERSION='3.4.*'
readonly ETCD_RELEASE_VERSION=3.5.21
: "${KUBERNETES_RELEASE_URL:=https://dl.k8s.io/release}"
: "${ETCD_RELEASE_URL:=https://github.com/etcd-io/etcd/releases/download}"

warn() { echo "install-control-plane: $*" >&2; }

die() {
    warn "$@"
    exit 1
}

missing_programs() {
    for program in "${PROGRAMS[@]}"; do
        [[ -x $dir/bin/$program ]] || echo "$program"
    done
}

is_complete() { [[ -z $(missing_programs) ]]; }

# adopt PROGRAM FILE: links FILE in, if it is there.
adopt() {
    if [[ -x $2 && ! $2 -ef $dir/bin/$1 ]]; then
        ln -sf "$(realpath "$2")" "$dir/bin/$1"
    fi
}

# An explicit choice also replaces what an earlier run installed.
from_assets() {
    [[ -n ${KUBEBUILDER_ASSETS:-} ]] || return 0
    [[ -d $KUBEBUILDER_ASSETS ]] || die "KUBEBUILDER_ASSETS is not a directory: $KUBEBUILDER_ASSETS"
    for program in "${PROGRAMS[@]}"; do
        adopt "$program" "$KUBEBUILDER_ASSETS/$program"
    done
}

# A kubectl or an etcd with no API server beside it may be of any age, so it is left alone.
from_path() {
    command -v kube-apiserver >/dev/null || return 0
    for program in $(missing_programs); do
        adopt "$program" "$(command -v "$program")"
    done
}

from_conda() {
    local conda
    conda=$(command -v micromamba || command -v conda) || return 0
    echo "Installing Kubernetes $KUBERNETES_VERSION and etcd from conda-forge"
    rm -rf "$dir/conda"
    if ! "$conda" create --yes --quiet --prefix "$dir/conda" --override-channels -c conda-forge \
        "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" \
        "etcd=$ETCD_CONDA_VERSION" >/dev/null; then
        warn "conda-forge did not deliver; trying the official releases"
        return 0
    fi
    for program in $(missing_programs); do
        adopt "$program" "$dir/conda/bin/$program"
    done
}

release_architecture() {
    case $(uname -sm) in
    'Linux x86_64') echo amd64 ;;
    'Linux aarch64') echo arm64 ;;
    'Linux ppc64le' | 'Linux s390x') uname -m ;;
    *) die "there is no release for $(uname -sm); set KUBEBUILDER_ASSETS" ;;
    esac
}

fetch() {
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 "$@" ||
        die "cannot download $1"
}

# fetch_verified URL FILE SHA256
fetch_verified() {
    local actual
    echo "Downloading $1"
    fetch "$1" --output "$2"
    actual=$(sha256sum <"$2" | cut -d' ' -f1)
    [[ $actual == "$3" ]] || die "$1 has the checksum $actual, but ${3:-none} is published"
}

# download_kubernetes PROGRAM ARCHITECTURE
download_kubernetes() {
    local url=$KUBERNETES_RELEASE_URL/v$KUBERNETES_VERSION/bin/linux/$2/$1 sum
    sum=$(fetch "$url.sha256" | awk '{ print $1 }')
    fetch_verified "$url" "$staging/$1" "$sum"
}

# download_etcd ARCHITECTURE
download_etcd() {
    local release=$ETCD_RELEASE_URL/v$ETCD_RELEASE_VERSION name=etcd-v$ETCD_RELEASE_VERSION-linux-$1
    local sum
    sum=$(fetch "$release/SHA256SUMS" | awk -v file="$name.tar.gz" '$2 == file { print $1 }')
    fetch_verified "$release/$name.tar.gz" "$staging/etcd.tar.gz" "$sum"
    tar -xzf "$staging/etcd.tar.gz" -C "$staging" --no-same-owner --strip-components=1 "$name/etcd"
}

# Downloads are staged, so that a partial or unverified file is never taken for a program.
from_releases() {
    local architecture
    architecture=$(release_architecture)
    staging=$(mktemp -d "$dir/download.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    for program in $(missing_programs); do
        if [[ $program == etcd ]]; then
            download_etcd "$architecture"
        else
            download_kubernetes "$program" "$architecture"
        fi
        chmod 755 "$staging/$program"
        mv -f "$staging/$program" "$dir/bin/$program"
    done
}

(($# == 1)) || die "usage: $0 DIR"
mkdir -p "$1/bin"
dir=$(realpath "$1")

from_assets
is_complete || from_path
is_complete || from_conda
is_complete || from_releases
