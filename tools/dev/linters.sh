# shellcheck shell=bash
# Sourced by lint.sh and format.sh: installs the linters, and lists what they work on.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

require git
linters=$(pip_prefix clang-format==23.1.8 clang-tidy==23.1.8 mypy==2.5.0 py-rattler==0.30.2 ruff==0.17.8)
buildifier=$(conda_prefix buildifier=8.5.1)/bin/buildifier
cd "$root"

# on PATTERNS COMMAND...: runs COMMAND on the files, committed or new, that match one of the patterns.
on() {
  local patterns file
  read -ra patterns <<<"$1"
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
    while IFS= read -rd '' file; do if [[ -f $file ]]; then printf '%s\0' "$file"; fi; done |
    xargs -0 --no-run-if-empty "${@:2}"
}

clang_format() { on '*.cc *.h *.proto' "$linters/bin/clang-format" "$@"; }

# Bazel 7 has the C++, protobuf and shell rules built in, so the stand-ins and aspects need no load for them.
buildifier() {
  on '*BUILD *WORKSPACE *.bazel *.bzl' "$buildifier" --warnings=-native-cc-common,-native-cc-info,-native-sh-test "$@"
}

# MODULE.bazel, with the list of installed libraries taken from their table.
module_file() {
  local names
  names=$(sed -n '/ module = /d; s/^    \("[^"]*"\): _library.*/, \1/p' bazel/libraries.bzl | LC_ALL=C sort | tr -d '\n')
  sed "s/^use_repo(installed,.*/use_repo(installed$names)/" MODULE.bazel
}
