#!/usr/bin/env bash
# The HTML report of a million tasks: its size, its time to write against the text report's, and its time to draw.
# Usage: benches/html.sh [BINARY]. Needs hyperfine, Chromium, and `npm install` in tests/html/browser.
set -euo pipefail
cd "$(dirname "$0")/.."

emberlens=${1:-target/release/emberlens}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

node tests/html/browser/large-log.js 1000000 500 50 >"$work/log"
hyperfine --warmup 1 --runs 5 \
  --command-name text "$emberlens $work/log -o $work/report.txt" \
  --command-name html "$emberlens $work/log -o $work/report.html"
wc -c "$work/log" "$work/report.html"
node tests/html/browser/time-views.js "$work/report.html"
