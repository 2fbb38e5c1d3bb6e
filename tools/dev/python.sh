#!/usr/bin/env bash
# Usage: python.sh test REPORT.xml [--all]    build the package and run its tests
#        python.sh pytest [--all] ARGS...     the same, for the tests that ARGS choose
#        python.sh run [--all] ARGS...        run Python with the package
#        python.sh mypy                       check the package's types
#        python.sh env [--all]                print the environment's path
#        python.sh peer REQUIREMENTS...       print the path of an environment that has just these
#        python.sh flag                       print the flag with which Bazel builds //python/...
# --all takes the environment that has PyTorch, JAX, TensorFlow and Ray.
# With STOKER_SANITIZER=asan or tsan, the tests run a `stoker` command that is built with that.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

# environment light|heavy: prints its path, after installing what the lists have gained.
environment() {
  local venv=$cache/python/$1 lists=$root/tests/python/requirements stamp uv
  stamp=$venv/.installed-$(cat "$lists"*.txt | digest)
  if [[ ! -e $stamp ]]; then
    uv=$(pip_prefix uv)/bin/uv
    say "installing the $1 Python environment"
    mkdir -p "$cache/python"
    flock "$venv.lock" "$uv" venv --quiet --no-project --allow-existing --python python3 "$venv"
    local install=("$uv" pip install --quiet --python "$venv" --requirement)
    if [[ $1 == light ]]; then
      "${install[@]}" "$lists.txt"
    else
      "${install[@]}" "$lists-heavy.txt"
      "${install[@]}" "$lists-no-deps.txt" --no-deps
    fi
    touch "$stamp"
  fi
  echo "$venv"
}

create_peer() {
  local uv
  uv=$(pip_prefix uv)/bin/uv
  say "installing from PyPI: ${*:2}"
  "$uv" venv --quiet --no-project --python python3 "$1" && "$uv" pip install --quiet --python "$1" "${@:2}"
}

# Both environments have one Python, so one extension serves them.
build_extension() {
  [[ -e $("$light/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    require python3-dev
  "$light/bin/python" "$root/python/building/extension.py"
  export PYTHONPATH=$root/python PATH=$venv/bin:$PATH
  unset PYTHONDONTWRITEBYTECODE # With it, every import of PyTorch takes seconds longer.
}

run_pytest() {
  build_extension
  if [[ ${STOKER_SANITIZER-} ]]; then
    build --config="$STOKER_SANITIZER" //:tool
    export ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66 # 1 would pass for a refusal.
  else
    build "$("$light/bin/python" "$root/python/building/extension.py" flag)" //:tool
  fi
  export STOKER_TOOL=$root/bazel-bin/tools/stoker/stoker # It starts much sooner than `python -m stoker`.
  cd "$root" && exec "$venv/bin/pytest" "${all[@]}" "$@"
}

command=${1-}
arguments=()
all=()
for argument in "${@:2}"; do
  if [[ $argument == --all && ${#all[@]} == 0 ]]; then all=(--all); else arguments+=("$argument"); fi
done
light=$(environment light)
venv=$light
((${#all[@]} == 0)) || venv=$(environment heavy)

case $command in
  test) run_pytest --quiet --junitxml="${arguments[0]}" ;;
  pytest) run_pytest "${arguments[@]}" ;;
  run)
    build_extension
    exec "$venv/bin/python" "${arguments[@]}"
    ;;
  mypy) cd "$root" && exec "$light/bin/mypy" --no-error-summary ;;
  env) echo "$venv" ;;
  peer)
    venv=$cache/python/peers/$(digest <<<"${arguments[*]}")
    once "$venv" create_peer "$venv" "${arguments[@]}"
    echo "$venv"
    ;;
  flag) "$light/bin/python" "$root/python/building/extension.py" flag ;;
  *) die "usage: python.sh test|pytest|run|mypy|env|peer|flag [--all] [ARGS...]" ;;
esac
