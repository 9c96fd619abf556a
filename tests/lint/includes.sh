#!/usr/bin/env bash
# Checks that the product's includes point one way. Run it at the root of a source tree.
set -euo pipefail

# A folder, with its sub-folders, includes only itself and those before it.
# docs/architecture.md says what each is for.
layers="core heal k8s $(echo rollout/{numaflow,api,record,cluster,round,observe,child,upgrade,sync,trial,history,fleet,retire,plan,operator,cli})"

# Prints "FROM TO" for each include. A source and its header count as one module.
edges() {
    grep -roE '^#include "[^"]+"' --include='*.[ch]' core heal k8s rollout |
        sed -E 's/\.[ch]:#include "/ /; s/\.h"$//'
}

edges | awk -v layers="$layers" '
    function folder(module) { match(module, "^(rollout/)?[^/]*"); return substr(module, 1, RLENGTH) }
    BEGIN { for (n = split(layers, names); n > 0; n--) rank[names[n]] = n }
    {
        from = folder($1); to = folder($2)
        if (!(from in rank) || !(to in rank)) problem = "one of which is in no layer"
        else if (rank[to] > rank[from]) problem = "which is in a later layer"
        else if (from == "k8s" && to == "heal") problem = "of which it is to know nothing"
        else next
        print $1 " includes " $2 ".h, " problem > "/dev/stderr"
        failed = 1
    }
    END { exit failed }'

# tsort names the modules of any circle.
edges | tsort >/dev/null
