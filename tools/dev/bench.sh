#!/usr/bin/env bash
# Builds the benchmarks and runs them in the current folder.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

build //tools/bench
exec "$root/bazel-bin/tools/bench/bench" --data "$cache/bench" "$@"
