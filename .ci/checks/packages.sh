#!/usr/bin/env bash
# What a release ships: the dependencies' licences and sources, the crate, the wheel and the workflows.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_conda cargo-deny
cargo deny --locked check licenses sources bans

need_conda actionlint
actionlint .github/workflows/*.yml

cargo package --locked --allow-dirty

need_python maturin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
maturin build --out "$scratch"
python3 -m venv "$scratch/environment"
"$scratch/environment/bin/pip" install -q --disable-pip-version-check --no-index "$scratch"/*.whl
"$scratch/environment/bin/emberlens" testdata/jobs/demo.zstd | grep data-skew
