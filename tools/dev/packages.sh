# shellcheck shell=bash
# Sourced by the other scripts: installs Debian, conda-forge and PyPI packages on first use.
# Sets $root, the checkout, and $cache, which all checkouts of one user share.
set -euo pipefail
shopt -s inherit_errexit
trap 'exit 130' INT # Bazel and pytest catch Ctrl-C, so Bash would go on to the next step.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
home=~ # Even where HOME is not set.
cache=$(realpath -m "${STOKER_CACHE:-${XDG_CACHE_HOME:-$home/.cache}/stoker}")

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

[[ $cache != *[[:space:]:]* ]] || die "Bazel cannot work under '$cache'; set STOKER_CACHE to a path with no space or colon"

have() { command -v "$1" >/dev/null; }

# digest: a short name for the bytes on standard input.
digest() { sha256sum | cut -c1-12; }

# once DIR COMMAND...: runs COMMAND to fill DIR, unless an earlier call ran it to the end.
once() {
  local dir=$1
  [[ -e $dir/.complete ]] && return
  mkdir -p "$(dirname "$dir")"
  (
    flock 9
    [[ -e $dir/.complete ]] && exit
    rm -rf "$dir"
    "${@:2}" >&2 9>&- || die "could not set up $dir"
    touch "$dir/.complete"
  ) 9>"$dir.lock"
}

# apt_install PACKAGE...: installs the missing ones. Fails if it cannot.
apt_install() {
  local missing sudo=()
  have apt-get || return
  mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null | sed -n 's/^installed //p' | sort -u))
  ((${#missing[@]})) || return 0
  say "installing with apt: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists at hand"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# require PACKAGE...: apt_install, for packages that we cannot do without. Systems without apt bring their own.
require() {
  have apt-get || return 0
  apt_install "$@" || die "could not install Debian packages; as root, run: apt-get install $*"
}

create_venv() {
  have python3 || require python3
  python3 -c 'import ensurepip' 2>/dev/null || require python3-venv
  say "installing from PyPI: ${*:2}"
  python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# pip_prefix REQUIREMENT...: prints the path of a virtual environment that has them.
pip_prefix() {
  local prefix
  prefix=$cache/pypi/$(digest <<<"$*")
  once "$prefix" create_venv "$prefix" "$@"
  echo "$prefix"
}

create_conda_prefix() {
  local tool venv
  say "installing from conda-forge: $2"
  for tool in micromamba mamba conda; do
    if have $tool; then
      $tool create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2" >/dev/null
      return
    fi
  done
  venv=$(pip_prefix py-rattler==0.30.2) && "$venv/bin/python" "$root/tools/dev/conda_install.py" "$1" "$2"
}

# conda_prefix NAME=VERSION: prints the path of a prefix that has the package.
conda_prefix() {
  local prefix=$cache/conda/${1/=/-}
  once "$prefix" create_conda_prefix "$prefix" "$1"
  echo "$prefix"
}

# build TARGET...: builds them, into $root/bazel-bin, with little output unless it fails.
build() { (cd "$root" && ./dev bazel build --show_result=0 --ui_event_filters=-info "$@"); }
