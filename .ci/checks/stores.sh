#!/usr/bin/env bash
# Reads from MinIO, Azurite and Spark's History Server, and spreads a batch over a Spark cluster, all on loopback.
# shellcheck source=.ci/tools.sh
source "$(dirname "$0")/../tools.sh"

need_conda minio-server
need_node azurite@3.37
need_spark
need_python boto3 azure-storage-blob

cargo test --locked --test fleet -- --ignored --test-threads 1
