#!/usr/bin/env bash
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

# By file, since `cargo fmt` passes over modules that a macro declares.
git ls-files -z '*.rs' | xargs -0 rustfmt --check --edition 2024
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy --locked --no-default-features -- -D warnings
cargo clippy --manifest-path fuzz/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib

need_python ruff mypy
ruff check .
mypy --strict --cache-dir "$TOOLS/mypy" python/emberlens python/generate_results.py
git ls-files -z '*.py' ':!tests' ':!python' | xargs -0 -n1 mypy --ignore-missing-imports --disallow-untyped-defs --cache-dir "$TOOLS/mypy"
