#!/usr/bin/env bash
# Usage: run.sh BUILD SECONDS TARGET
#
# Runs one fuzzer and says how far it got. What it learns stays in BUILD for the next run. An input
# that fails is put into the corpus of the repository, where `make test` replays it.
set -euo pipefail

build=$1 seconds=$2 target=$3
corpus=tests/fuzz/corpus/$target
learnt=$build/learnt/$target
log=$build/$target.log
mkdir -p "$learnt"

TIMEFORMAT='%0U %0S'
if ! cpu=$({ time "$build/fuzzers/$target" -max_total_time="$seconds" -max_len=4096 \
    -print_final_stats=1 -artifact_prefix="$corpus/" "$learnt" "$corpus" &>"$log"; } 2>&1); then
    tail -n 40 "$log"
    echo "$target fails; the whole log is $log" >&2
    exit 1
fi
runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
echo "$target: $runs executions in $((${cpu/ /+})) s of processor time"
