#!/usr/bin/env bash
# The CI recipes in integrations/, and the gate on the recorded truth runs.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_conda actionlint
need_debian shellcheck
# Airflow pins many libraries, so it gets an environment of its own.
[ -x "$TOOLS/airflow/bin/pip" ] || python3 -m venv "$TOOLS/airflow"
"$TOOLS/airflow/bin/pip" install -q --disable-pip-version-check 'apache-airflow>=3,<4' pytest pyyaml s3fs
# Its operator is only rendered here, which takes neither Spark nor its client libraries.
"$TOOLS/airflow/bin/pip" install -q --disable-pip-version-check --no-deps apache-airflow-providers-apache-spark
need_conda minio-server
need_wheel
"$TOOLS/airflow/bin/pip" install -q --disable-pip-version-check --force-reinstall "$WHEELS"/*.whl

# actionlint checks the inputs and outputs of an action only if it is in the same repository.
repository=$(mktemp -d)
trap 'rm -rf "$repository"' EXIT
mkdir -p "$repository/.github/workflows" "$repository/.git" "$repository/action"
cp integrations/github/action.yml "$repository/action/"
sed 's|OWNER/emberlens/integrations/github@main|./action|' integrations/github/workflow.yml >"$repository/.github/workflows/gate.yml"
(cd "$repository" && actionlint)
actionlint integrations/github/workflow.yml

cargo build --locked
PATH="${CARGO_TARGET_DIR:-$PWD/target}/debug:$PATH" "$TOOLS/airflow/bin/python" -B -m pytest -q -p no:cacheprovider tests/gate/recipes.py

cargo test --locked --test gate -- --ignored
