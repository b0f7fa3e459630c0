#!/usr/bin/env bash
# `export` and `watch` against Prometheus, a Pushgateway, the node exporter, gmond and Spark, all on loopback.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

# Debian starts what it installs. These would listen on every interface, and gmond would multicast.
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
policy=/usr/sbin/policy-rc.d
servers=(prometheus prometheus-pushgateway prometheus-node-exporter ganglia-monitor)
if ! dpkg -s "${servers[@]}" >/dev/null 2>&1 && [ ! -e "$policy" ]; then
  printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install -m 755 /dev/stdin "$policy"
  trap '"${as_root[@]}" rm -f "$policy"' EXIT
fi
need_debian "${servers[@]}"
need_spark

PYSPARK_PYTHON="$TOOLS/python/bin/python" cargo test --locked --test monitoring -- --ignored
