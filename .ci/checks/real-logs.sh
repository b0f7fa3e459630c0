#!/usr/bin/env bash
# The logs that are too large to bundle, or belong to others: totals against Spark's History Server, the simulator
# against real runs, and the findings against planted faults.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

cargo test --locked --test core -- --ignored
if [ ! -d ../shared ]; then
  echo "SKIPPED: the totals and the simulator's accuracy, since ../shared is absent"
  exit
fi
python3 ../shared/yardsticks/totals target/debug/emberlens
python3 ../shared/yardsticks/accuracy target/debug/emberlens
python3 ../shared/yardsticks/clusters target/debug/emberlens
