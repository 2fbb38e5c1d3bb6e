#!/usr/bin/env bash
# Formats all code in place.
# shellcheck source=tools/dev/linters.sh
source "$(dirname "$0")/linters.sh"

module=$(module_file)
echo "$module" >MODULE.bazel
clang_format -i
buildifier --lint=fix
"$linters/bin/ruff" check --quiet --select=I --fix
"$linters/bin/ruff" format --quiet
