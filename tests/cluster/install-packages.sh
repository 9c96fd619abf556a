#!/usr/bin/env bash
# Usage: install-packages.sh [--check] build|packaging|test|fuzz|lint...
#
# Installs what the groups need and this system lacks, from Debian's packages. It looks for the
# programs and headers themselves, not for packages, so any system that has them passes. With
# --check it installs nothing, and fails with the names of what is missing.
set -euo pipefail

missing=()

die() {
    echo "install-packages: $*" >&2
    exit 1
}

has_program() { command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_header() { echo "#include <$1>" | cc -E -; }
has_module() { python3 -c "import $1"; }
has_libfuzzer() { compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*"; }
has_trust_store() { [[ -s /etc/ssl/certs/ca-certificates.crt || -s /etc/pki/tls/cert.pem ]]; }

# need PACKAGE PROBE...
need() {
    "${@:2}" >/dev/null 2>&1 || [[ " ${missing[*]} " == *" $1 "* ]] || missing+=("$1")
}

probe_build() {
    need gcc has_program cc
    need libc6-dev has_header stdio.h
    need pkg-config has_program pkg-config
    need libuv1-dev has_library libuv
    need libcurl4-openssl-dev has_library libcurl
    need libjansson-dev has_library jansson
    need libyaml-dev has_library yaml-0.1
    need libxxhash-dev has_library libxxhash
    need libmicrohttpd-dev has_library libmicrohttpd
    need uthash-dev has_header uthash.h
    need tzdata test -f /usr/share/zoneinfo/Europe/Berlin
}

probe_packaging() {
    need binutils has_program strip
    need dpkg-dev has_program dpkg-shlibdeps
    need ca-certificates has_trust_store
}

probe_test() {
    need libcmocka-dev has_library cmocka
    need python3 has_program python3
    need python3-venv has_module ensurepip
    need openssl has_program openssl
    need curl has_program curl
    need ca-certificates has_trust_store
    need util-linux has_program setpriv
    need zsh has_program zsh
}

probe_fuzz() {
    need clang has_program clang
    need libclang-rt-dev has_libfuzzer
}

probe_lint() {
    probe_test
    need clang-format has_program clang-format
    need clang-tidy has_program clang-tidy
    need shellcheck has_program shellcheck
}

find_missing() {
    missing=()
    probe_build # Every group compiles.
    for group; do
        case $group in
        build) ;;
        packaging | test | fuzz | lint) "probe_$group" ;;
        *) die "unknown group '$group'; choose from build, packaging, test, fuzz and lint" ;;
        esac
    done
}

# name_missing GROUP...
name_missing() {
    local target=deps
    [[ $* == build ]] || target="deps FOR='$*'"
    die "these packages are missing: ${missing[*]}
On Debian or Ubuntu, run: make $target
Elsewhere, install this system's equivalents."
}

install_missing() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)

    has_program apt-get >/dev/null ||
        die "please install this system's equivalents of Debian's ${missing[*]}"
    if ((EUID != 0)); then
        has_program sudo >/dev/null || die "please run as root: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that we need.
    "${apt[@]}" update || echo "install-packages: going on with the package lists at hand" >&2
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

only_check=false
if [[ ${1:-} == --check ]]; then
    only_check=true
    shift
fi
(($# > 0)) || die "usage: $0 [--check] build|packaging|test|fuzz|lint..."
find_missing "$@"
((${#missing[@]} > 0)) || exit 0
if $only_check; then name_missing "$@"; fi
install_missing
find_missing "$@"
((${#missing[@]} == 0)) || die "installed, but still not found: ${missing[*]}"
