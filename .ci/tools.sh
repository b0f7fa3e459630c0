# shellcheck shell=bash
# Sourced by each check: installs what it needs, outside the checkout, and only once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

TOOLS=${EMBERLENS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/emberlens-ci}
mkdir -p "$TOOLS"
export PATH="$TOOLS/python/bin:$TOOLS/node/node_modules/.bin:$PATH"

need_debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

need_python() {
  [ -x "$TOOLS/python/bin/pip" ] || python3 -m venv "$TOOLS/python"
  "$TOOLS/python/bin/pip" install -q --disable-pip-version-check "$@"
}

need_spark() {
  command -v java >/dev/null || need_debian default-jre-headless
  need_python pyspark==4.1.2
}

need_node() {
  npm install --silent --no-audit --no-fund --prefix "$TOOLS/node" "$@"
}

need_conda() {
  [ -d "$TOOLS/conda/$1" ] || micromamba create -q -y -p "$TOOLS/conda/$1" -c conda-forge "$1"
  export PATH="$PATH:$TOOLS/conda/$1/bin"
}

# Builds the wheel without optimizations, into $WHEELS.
WHEELS=$TOOLS/wheels
need_wheel() {
  need_python maturin
  rm -rf "$WHEELS"
  maturin build --quiet --out "$WHEELS"
}
