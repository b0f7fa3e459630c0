#!/usr/bin/env bash
# accuracy.sh BINARY [LOG...]: predicts each run in testdata/cores from its twin on another number of cores, then
# prints the raw replay's error for each LOG, against its wall time and against the time that jobs ran. Needs jq.
set -euo pipefail
binary=$(realpath "$1")
shift

for workload in "$(dirname "$0")"/../testdata/cores/*/; do
  for from in 1 2; do
    to=$((3 - from))
    real=$("$binary" "$workload/local$to.zstd" --format json | jq .time.wall_ms)
    "$binary" simulate "$workload/local$from.zstd" --cores "$to" --format json |
      jq -r --argjson real "$real" --arg name "$(basename "$workload") $from->$to" '.simulation[0]
        | "\($name): error \((.wall_ms / $real - 1) * 1000 | round / 10)%, in range: \(.low_ms <= $real and $real <= .high_ms)"'
  done
done

for log in "$@"; do
  "$binary" simulate "$log" --format json 2>/dev/null |
    jq -r --arg name "$(basename "$log")" 'select(.application.complete and .model_error and (.cluster.local | not))
      | "\($name): \(.model_error * 1000 | round / 10 + 0)% of wall, \(.model_error_in_jobs * 1000 | round / 10)% of job time"'
done
