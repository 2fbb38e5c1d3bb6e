#!/usr/bin/env bash
# Usage: bench.sh [--python | --peers] [ARGS...]
# Builds the benchmarks and runs them in the current folder: the C++ ones, the Python package's, or other loaders'.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

build //tools/bench
bench=("$root/bazel-bin/tools/bench/bench" --data "$cache/bench")
case ${1-} in
  --python) script=targets.py ;;
  --peers) script=compare.py ;;
  *) exec "${bench[@]}" "$@" ;;
esac
"${bench[@]}" --sections pack >/dev/null
exec "$root/tools/dev/python.sh" run --all "$root/tools/bench/python/$script" --data "$cache/bench" "${@:2}"
