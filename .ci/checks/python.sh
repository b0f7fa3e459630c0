#!/usr/bin/env bash
# The wheel, installed outside the checkout: its calls, its types, a notebook on real Spark, and the MCP server through
# the official client.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_spark
need_python duckdb ipykernel mcp mypy nbclient pandas polars pyarrow pytest
need_wheel
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# By itself, it must need nothing else.
python3 -m venv "$scratch/bare"
"$scratch/bare/bin/pip" install -q --disable-pip-version-check --no-index "$WHEELS"/*.whl
"$scratch/bare/bin/emberlens" testdata/jobs/demo.zstd | grep data-skew
"$scratch/bare/bin/python" -I python/generate_results.py | diff python/emberlens/results.py -

pip install -q --disable-pip-version-check --force-reinstall "$WHEELS"/*.whl
cargo build --locked
export EMBERLENS=${CARGO_TARGET_DIR:-$PWD/target}/debug/emberlens SPARK_LOCAL_IP=127.0.0.1
tests=$PWD/tests/python
cd "$scratch"
mypy --strict --cache-dir "$TOOLS/mypy" "$tests/sample.py"
python -B -m pytest -q -p no:cacheprovider "$tests"
