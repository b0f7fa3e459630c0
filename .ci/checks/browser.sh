#!/usr/bin/env bash
# Lints and type-checks the report's script, then uses reports in headless Chromium and Firefox.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_debian chromium firefox-esr zstd
npm install --silent --no-audit --no-fund --no-package-lock --prefix tests/html/browser
PATH="$PWD/tests/html/browser/node_modules/.bin:$PATH"

biome ci --error-on-warnings .
tsc --project tests/html/browser

cargo build --locked
EMBERLENS="${CARGO_TARGET_DIR:-target}/debug/emberlens" node --test --test-concurrency=1 tests/html/browser/*.test.js
