#!/usr/bin/env bash
# What a release ships: the dependencies' licences and sources, the crate and the workflows.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_conda cargo-deny
cargo deny --locked --workspace check licenses sources bans

need_conda actionlint
actionlint .github/workflows/*.yml

cargo package --locked --allow-dirty
