#!/usr/bin/env bash
# Usage: bench.sh [--python | --pack | --libtorch | --stages] [ARGS...]
# Builds the benchmarks and runs them in the current folder: the C++ ones, the Python package's,
# or those of `stoker pack`.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

case ${1-} in
  --stages) exec "$root/tools/dev/python.sh" run --all "$root/tools/bench/stages.py" "${@:2}" ;;
  --libtorch)
    require dataset-fashion-mnist libtorch-dev
    build //tools/bench/libtorch
    exec "$root/bazel-bin/tools/bench/libtorch/libtorch" --data "$cache/bench" "${@:2}"
    ;;
esac
if [[ ${1-} == --pack ]]; then
  build //:tool
  exec "$root/tools/dev/python.sh" run --all "$root/tools/bench/pack/main.py" \
    --tool "$root/bazel-bin/tools/stoker/stoker" --data "$cache/bench" "${@:2}"
fi

build //tools/bench
bench=("$root/bazel-bin/tools/bench/bench" --data "$cache/bench")
[[ ${1-} == --python ]] || exec "${bench[@]}" "$@"
"${bench[@]}" --sections pack >/dev/null
exec "$root/tools/dev/python.sh" run --all "$root/tools/bench/python/targets.py" --data "$cache/bench" "${@:2}"
