#!/usr/bin/env bash
# Usage: stage-rootfs.sh PROGRAM DIR
#
# Makes DIR, which must not exist, the root filesystem of the image: the program, the libraries
# that it loads, a user, the time zones and the public certificate authorities. It works on Debian
# and its kin.
set -euo pipefail
umask 022

readonly USER_ID=65532
readonly TRUST_STORE=/etc/ssl/certs/ca-certificates.crt

die() {
    echo "stage-rootfs: $*" >&2
    exit 1
}

# With /usr merged, dpkg may know a file with that prefix or without it.
package_of() {
    local path owner
    path=$(realpath "$1")
    owner=$(dpkg-query --search "$path" 2>/dev/null || dpkg-query --search "${path#/usr}") ||
        die "no package owns $1"
    sed -n '/^diversion /!s/: .*//p' <<<"$owner"
}

# A package's licence goes with its files, and its version where vulnerability scanners look.
record_package() {
    local name=${1%:*}
    install -D -m 644 "/usr/share/doc/$name/copyright" "$root/usr/share/doc/$name/copyright"
    dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/$name"
}

stage_libraries() {
    local needs library package
    needs=$(ldd "$root/usr/bin/trimtab")
    [[ $needs != *'not found'* ]] || die "a library is missing:"$'\n'"$needs"
    while read -r library; do
        install -D -m 755 "$library" "$root$library"
        package=$(package_of "$library")
        record_package "$package"
    done < <(sed -n 's|^\s*\(\S* => \)\?\(/\S*\) (0x.*|\2|p' <<<"$needs")
}

stage_etc() {
    install -D -m 644 "$TRUST_STORE" "$root$TRUST_STORE"
    record_package ca-certificates
    install -m 644 /etc/os-release "$root/etc/os-release"
    echo "trimtab:x:$USER_ID:$USER_ID::/nonexistent:/sbin/nologin" >"$root/etc/passwd"
    echo "trimtab:x:$USER_ID:" >"$root/etc/group"
    echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
}

# For the windows of a RolloutPolicy. The zones are the names with a capital.
stage_time_zones() {
    mkdir -p "$root/usr/share/zoneinfo"
    cp -R --preserve=links /usr/share/zoneinfo/[[:upper:]]* "$root/usr/share/zoneinfo"
    record_package tzdata
}

(($# == 2)) || die "usage: $0 PROGRAM DIR"
root=$2
mkdir "$root"
mkdir -p "$root/var/lib/dpkg/status.d"

install -D -m 755 --strip "$1" "$root/usr/bin/trimtab"
install -D -m 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/trimtab/copyright"
stage_libraries
stage_etc
stage_time_zones
