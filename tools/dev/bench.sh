#!/usr/bin/env bash
# Usage: bench.sh [--chart FILE | --python | --peers | --sweep | --pack | --libtorch | --stages] [ARGS...]
# Builds one of the benchmarks and runs it in the current folder. docs/performance.md says what each measures.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

data=(--data "$cache/bench")
bench=("$root/bazel-bin/tools/bench/bench" "${data[@]}")
tool=(--tool "$root/bazel-bin/tools/stoker/stoker")
run() { "$root/tools/dev/python.sh" run --all "$root/tools/bench/python/$1" "${@:2}"; }
pack_workloads() { build //tools/bench //:tool && "${bench[@]}" --sections pack >/dev/null; }

case ${1-} in
  --chart)
    build //tools/bench
    results=$("${bench[@]}" --json "${@:3}")
    run charts.py "${2-}" <<<"$results"
    ;;
  --python)
    pack_workloads
    run targets.py "${data[@]}" "${tool[@]}" "${@:2}"
    ;;
  --peers)
    apt_install libopencv-dev libturbojpeg0-dev python3-dev || say "FFCV needs OpenCV and libjpeg-turbo to install"
    pack_workloads
    run compare.py "${data[@]}" "${tool[@]}" "${@:2}"
    ;;
  --sweep)
    build //:tool
    run sweep.py "${data[@]}" "${tool[@]}" "${@:2}"
    ;;
  --pack)
    build //:tool
    run packing.py "${data[@]}" "${tool[@]}" "${@:2}"
    ;;
  --libtorch)
    require dataset-fashion-mnist libtorch-dev
    build //tools/bench/libtorch
    "$root/bazel-bin/tools/bench/libtorch/libtorch" "${data[@]}" "${@:2}"
    ;;
  --stages) run stages.py "${@:2}" ;;
  *)
    build //tools/bench
    "${bench[@]}" "$@"
    ;;
esac
