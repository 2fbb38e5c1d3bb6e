#!/usr/bin/env bash
# Installs Bazel and the libraries if they are missing, then runs Bazel in the current folder.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

# column NAME: that column of the table of libraries.
column() { sed -n "s/^    \".* $1 = \"\([^\"]*\)\".*/\1/p" "$root/bazel/libraries.bzl" | tr ' ' '\n'; }

mapfile -t debian < <(column apt)
require git pkg-config "${debian[@]}"
gcc_version=$(g++ -dumpversion 2>/dev/null || echo 0)
((${gcc_version%%.*} >= 16)) || die "Stoker needs GCC 16 or later: put its gcc and g++ first on your PATH"

prefixes=${STOKER_PREFIX:+$STOKER_PREFIX:}
for package in $(column conda); do prefixes+=$(conda_prefix "$package"):; done

# Bazel 7 is the last to carry its C++ rules, and so to build without downloads.
bazel=("$(readlink -f "$(command -v bazel)" || true)")
if [[ ! ${bazel[0]} || $(cd "$root" && "${bazel[0]}" --version 2>/dev/null) != "bazel 7."[4-9]* ]]; then
  bazel=("$(conda_prefix "bazel=$(<"$root/.bazelversion")")/bin/bazel")
fi
# conda-forge's launcher splits arguments at spaces, so do its work here.
if [[ -x ${bazel[0]}-real && -d ${bazel[0]%/bin/*}/share/bazel ]]; then
  export JAVA_HOME=${bazel[0]%/bin/*}/lib/jvm
  bazel=("${bazel[0]}-real" "--output_user_root=${bazel[0]%/bin/*}/share/bazel")
fi

offline=$cache/offline/$(cat "$root"/bazel/{offline.sh,installed.bzl,libraries.bzl} | digest)
once "$offline" "$root/bazel/offline.sh" "$offline" "${bazel[@]}"

settings="import \"$offline/bazelrc\"
startup --host_jvm_args=-Xmx1g --host_jvm_args=-XX:+UseSerialGC --host_jvm_args=-XX:TieredStopAtLevel=1
startup --max_idle_secs=1800
common --repo_env=STOKER_PREFIX=\"$prefixes/usr/local:/usr\"
build --disk_cache=\"$cache/actions\" --experimental_disk_cache_gc_max_size=10G"
rc=$offline/$(digest <<<"$settings").bazelrc
[[ -e $rc ]] || { echo "$settings" >"$rc.$$" && mv "$rc.$$" "$rc"; }

exec "${bazel[@]}" --bazelrc="$rc" "$@"
