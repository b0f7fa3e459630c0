#!/usr/bin/env bash
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
cargo clippy --locked --no-default-features -- -D warnings
cargo fmt --check --manifest-path fuzz/Cargo.toml
cargo clippy --manifest-path fuzz/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" -- -D warnings

need_python ruff mypy
ruff check .
git ls-files -z '*.py' ':!tests' | xargs -0 -n1 mypy --ignore-missing-imports --disallow-untyped-defs --cache-dir "$TOOLS/mypy"
