#!/usr/bin/env bash
# Usage: test.sh [--all]
# Runs the linters and every test, goes on past failures, and ends with the count of test cases.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"
[[ $# == 0 || $* == --all ]] || die "usage: ./dev test [--all]"
cd "$root"
require dataset-fashion-mnist graphviz
if (($#)); then require libonnx-dev libtorch-dev; fi
have cmake || require cmake make
pytest=$(pip_prefix pytest)

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT

# step NAME COMMAND...: COMMAND may write $reports/NAME.xml (JUnit) or NAME.json (Bazel's build events).
steps=()
step() {
  local status=0 start=$SECONDS
  "${@:2}" || status=$?
  say "$1 took $((SECONDS - start)) s"
  steps+=("$1=$status")
}

bazel_step() { step "$1" ./dev bazel test --keep_going --build_event_json_file="$reports/$1.json" "${@:2}" //...; }

step lint ./dev lint "$@"
if (($#)); then
  for sanitizer in asan tsan; do
    bazel_step $sanitizer --config=$sanitizer --build_tests_only --test_tag_filters=-no-sanitizer,-slow
    STOKER_SANITIZER=$sanitizer step $sanitizer-tool \
      tools/dev/python.sh pytest --quiet --junitxml="$reports/$sanitizer-tool.xml" tests/formats tests/tool
  done
  # //... leaves out those that are "manual" because they need a large package.
  mapfile -t slow < <(./dev bazel query --noshow_progress 'attr(tags, "\bslow\b", //...)')
  bazel_step c++ "${slow[@]}"
else
  bazel_step c++ --test_tag_filters=-slow --build_tag_filters=-slow
fi
step python tools/dev/python.sh test "$reports/python.xml" "$@"
step consumers "$pytest/bin/pytest" -c tests/consumers/pytest.ini --junitxml="$reports/consumers.xml" tests/consumers

"$pytest/bin/python" tools/dev/tally.py "$reports" "${steps[@]}"
