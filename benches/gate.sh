#!/usr/bin/env bash
# Times a check against 30 saved baselines, and against 30 saved reports, as a multiple of analyzing the log.
#
#   benches/gate.sh BINARY LOG...
#
# Needs hyperfine and jq. The three commands take turns, so that a drift in the machine's speed hits them alike.
set -euo pipefail
binary=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/baselines" "$work/reports"

for log; do
  "$binary" check "$log" --save-baseline "$work/baselines/1.json" >/dev/null
  "$binary" analyze "$log" -o "$work/reports/1.json"
  for copy in {2..30}; do
    cp "$work/baselines/1.json" "$work/baselines/$copy.json"
    cp "$work/reports/1.json" "$work/reports/$copy.json"
  done
  for round in $(seq "${ROUNDS:-10}"); do
    hyperfine -N --style none --warmup 1 --runs "${RUNS:-5}" --export-json "$work/round-$round.json" \
      "'$binary' analyze '$log'" \
      "'$binary' check '$log' --baseline '$work/baselines'" \
      "'$binary' check '$log' --baseline '$work/reports'" 2>/dev/null
  done
  jq -rs --arg log "$log" 'def ratio($analyze): . / $analyze * 100 | round / 100;
    [map(.results) | transpose[] | map(.times[]) | sort | .[length / 2 | floor]] as [$analyze, $baselines, $reports]
    | "\($log): analyze \($analyze * 1e4 | round / 10) ms, 30 baselines \($baselines | ratio($analyze))x, 30 reports \($reports | ratio($analyze))x"' \
    "$work"/round-*.json
done
