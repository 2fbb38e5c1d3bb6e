#!/usr/bin/env bash
# Usage: lint.sh [TARGETS...]
# Runs every linter, and fails at the end if any did. TARGETS narrows clang-tidy, which is the slow one.
# shellcheck source=tools/dev/linters.sh
source "$(dirname "$0")/linters.sh"
shellcheck=$(conda_prefix shellcheck=0.11.0)/bin/shellcheck

failed=()
check() {
  say "lint: $1"
  "${@:2}" || failed+=("$1")
}

# clang_tidy WORKSPACE TARGETS...
clang_tidy() (
  cd "$1" && "$root/dev" bazel build --keep_going --show_result=0 --ui_event_filters=-info \
    --aspects=@stoker//bazel:clang_tidy.bzl%clang_tidy --aspects_parameters=clang_tidy="$linters/bin/clang-tidy" \
    --output_groups=clang_tidy -- "${@:2}"
)

check clang-format clang_format --dry-run --Werror
check buildifier buildifier --mode=check --lint=warn
check "MODULE.bazel's libraries" diff MODULE.bazel <(module_file)
check shellcheck on 'dev .ci/run *.sh' "$shellcheck" --external-sources
check "ruff check" "$linters/bin/ruff" check --quiet
check "ruff format" "$linters/bin/ruff" format --quiet --diff
check "mypy on tools/dev" on 'tools/dev/*.py' "$linters/bin/mypy" --config-file= --strict --no-error-summary
if (($#)); then
  check clang-tidy clang_tidy . "$@"
else
  check "mypy on the package" tools/dev/python.sh mypy
  check clang-tidy clang_tidy . //...
  check "clang-tidy on the example" clang_tidy examples/pipeline //:trainer
fi

((${#failed[@]} == 0)) || die "lint failed: $(IFS=, && echo "${failed[*]}"). ./dev format fixes layout."
