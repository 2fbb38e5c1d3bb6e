#!/usr/bin/env bash
# Usage: lint.sh [--all | TARGETS...]
# Runs every linter, and fails at the end if any did. TARGETS narrows clang-tidy, which is the slow one.
# --all adds the targets tagged "slow", which need the packages that `./dev test --all` installs.
# shellcheck source=tools/dev/linters.sh
source "$(dirname "$0")/linters.sh"
shellcheck=$(conda_prefix shellcheck=0.11.0)/bin/shellcheck

failed=()
check() {
  say "lint: $1"
  "${@:2}" || failed+=("$1")
}

# clang_tidy WORKSPACE ARGS...
clang_tidy() (
  cd "$1" && "$root/dev" bazel build --keep_going --show_result=0 --ui_event_filters=-info \
    --aspects=@stoker//bazel:clang_tidy.bzl%clang_tidy --aspects_parameters=clang_tidy="$linters/bin/clang-tidy" \
    --aspects_parameters=compiler="$(command -v g++)" \
    --aspects_parameters=gcc_folder="$(dirname "$(realpath "$(g++ -print-libgcc-file-name)")")" \
    --output_groups=clang_tidy "${@:2}"
)

check clang-format clang_format --dry-run --Werror
check buildifier buildifier --mode=check --lint=warn
check "MODULE.bazel's libraries" diff MODULE.bazel <(module_file)
check shellcheck on 'dev .ci/run *.sh' "$shellcheck" --external-sources
check "ruff check" "$linters/bin/ruff" check --quiet
check "ruff format" "$linters/bin/ruff" format --quiet --diff
check "mypy on tools/dev" on 'tools/dev/*.py' "$linters/bin/mypy" --config-file= --strict --no-error-summary
if (($#)) && [[ $1 != --all ]]; then
  check clang-tidy clang_tidy . "$(tools/dev/python.sh flag)" -- "$@"
else
  check "mypy on the package" tools/dev/python.sh mypy
  # A query, since //... leaves out the targets tagged "manual".
  query='kind("cc_(binary|library|test)", //...)'
  # Clang cannot parse libtorch 1.13's headers as C++20 or later.
  query+=' except attr(linkopts, "-ltorch_cpu", //...)'
  (($#)) || query+=' except attr(tags, "\bslow\b", //...)'
  labels=$(./dev bazel query --ui_event_filters=-info --noshow_progress "$query")
  mapfile -t targets <<<"$labels"
  check clang-tidy clang_tidy . "$(tools/dev/python.sh flag)" "${targets[@]}"
  check "clang-tidy on the example" clang_tidy examples/pipeline //:trainer
fi

((${#failed[@]} == 0)) || die "lint failed: $(IFS=, && echo "${failed[*]}"). ./dev format fixes layout."
