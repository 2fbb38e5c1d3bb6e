#!/usr/bin/env bash
# Usage: fuzz.sh [TARGETS...] [-FLAG=VALUE...]
# Runs libFuzzer on each target in turn, under ASan and UBSan, and fails at the end if any found something.
# The flags are libFuzzer's, such as -max_total_time=60. FUZZER names a binary that is already built.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

targets=()
flags=()
for argument; do
  if [[ $argument == -* ]]; then flags+=("$argument"); else targets+=("$argument"); fi
done

scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
if [[ ! ${FUZZER-} ]]; then
  require clang-22 libclang-rt-22-dev llvm-22
  build --config=fuzz //tests/fuzz:fuzzer
  FUZZER=$(readlink -f "$root/bazel-bin/tests/fuzz/fuzzer")
fi
"$("$root/tools/dev/python.sh" env)/bin/python" "$root/tests/fuzz/samples.py" "$scratch/samples"
fuzzer=("$FUZZER" --samples="$scratch/samples")
all=$("${fuzzer[@]}" --list)
((${#targets[@]})) || mapfile -t targets <<<"$all"
for target in "${targets[@]}"; do
  grep -qxF -- "$target" <<<"$all" || die "there is no target '$target' among: ${all//$'\n'/ }"
done

failed=()
TIMEFORMAT='%0R s, with %0U + %0S s of CPU'
for target in "${targets[@]}"; do
  kept=$cache/fuzz/$target # The corpus grows from run to run.
  mkdir -p "$kept/corpus" "$scratch/$target"
  say "fuzzing $target; the log and any finding go to $kept"
  { time "${fuzzer[@]}" --target="$target" --scratch="$scratch/$target" --seeds="$kept/corpus" -artifact_prefix="$kept/" \
    -max_total_time=600 -max_len=32768 -timeout=20 -rss_limit_mb=2048 -print_final_stats=1 "${flags[@]}" \
    "$kept/corpus"; } &>"$kept/log" || failed+=("$target")
  say "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$kept/log") runs in $(tail -1 "$kept/log")"
done
((${#failed[@]} == 0)) || die "found something in: ${failed[*]}"
