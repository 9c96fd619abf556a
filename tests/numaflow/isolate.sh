#!/usr/bin/env bash
# Usage: isolate.sh COMMAND...
#
# Runs the command with mounts of its own, on a network that has only loopback. Numaflow's
# controller listens on fixed ports of every interface and dials names that only a cluster
# resolves, so it must not see the machine's network. No privileges are needed.
set -euo pipefail

die() {
    echo "isolate: $*" >&2
    exit 1
}

(($# > 0)) || die "usage: $0 COMMAND..."

PATH=$PATH:/usr/sbin:/sbin
command -v ip >/dev/null || die "ip is missing; it comes with iproute2"

enter=(unshare --user --map-root-user --net --mount)
"${enter[@]}" true || die "this system does not let you create user, network and mount namespaces"
exec "${enter[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
