#!/usr/bin/env bash
# Usage: build-deb.sh TREE VERSION DIR
#
# Packs TREE, which `make install PREFIX=/usr` has filled, into a .deb in DIR. It depends on the
# libraries of the release that builds it. DEBFULLNAME and DEBEMAIL name its maintainer.
set -euo pipefail
umask 022

die() {
    echo "build-deb: $*" >&2
    exit 1
}

# dpkg-shlibdeps runs only where there is a debian/control.
dependencies() (
    cd "$scratch"
    mkdir debian
    touch debian/control
    dpkg-shlibdeps -O "$tree/usr/bin/trimtab" | sed 's/^shlibs:Depends=//'
)

(($# == 3)) || die "usage: $0 TREE VERSION DIR"
tree=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

strip "$tree/usr/bin/trimtab"
install -D -m 644 "$tree/usr/share/trimtab/LICENSE" "$tree/usr/share/doc/trimtab/copyright"
depends=$(dependencies)
size=$(du -sk --apparent-size "$tree" | cut -f1)

mkdir -p "$tree/DEBIAN" "$3"
cat >"$tree/DEBIAN/control" <<END
Package: trimtab
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $size
Depends: $depends, tzdata
Recommends: ca-certificates
Section: admin
Priority: optional
Description: Kubernetes operator that rolls out Numaflow pipelines
 Trimtab drains a pipeline before any change that could lose its messages,
 and puts back what others edit. Its manifests are in /usr/share/trimtab.
END
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$tree/DEBIAN/md5sums"
dpkg-deb --root-owner-group --build "$tree" "$3"
