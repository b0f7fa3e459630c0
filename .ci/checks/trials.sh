#!/usr/bin/env bash
# Advice against real Spark: every setting against its own list, and a few slow jobs run again with what `tune` says.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_spark
export SPARK_LOCAL_IP=127.0.0.1
[ -d "$TOOLS/spark-3.5/pyspark" ] || pip install -q --disable-pip-version-check --target "$TOOLS/spark-3.5" pyspark==3.5.7
for older in "" "$TOOLS/spark-3.5"; do
  PYTHONPATH=$older python benches/trials/spark_settings.py "$TOOLS/spark-settings.json" 2>/dev/null
  SPARK_SETTINGS=$TOOLS/spark-settings.json cargo test --locked --lib real_spark -- --ignored
done

if [ ! -d ../shared ]; then
  echo "SKIPPED: the trials, since ../shared is absent"
  exit
fi
cargo build --locked
python ../shared/yardsticks/advice target/debug/emberlens
need_python zstandard pandas pyarrow tpchgen-cli
# The rows of these jobs sleep, so a busy machine hardly moves their gain. It does move the JVM's start by more than the
# target for predictions allows, so that target is left to runs of all cases on an idle machine.
result=$(python -B ../shared/recorder/trial.py apply "$TOOLS/tpch" target/debug/emberlens skew-then-group merged-too-far || true)
echo "$result"
grep -Eq '^2 of 2 got settings: 0 ran slower.* at least ([7-9][0-9]|1[0-9][0-9])%' <<<"$result"
