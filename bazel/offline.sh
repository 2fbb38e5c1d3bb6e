#!/usr/bin/env bash
# Usage: offline.sh DIR [BAZEL [STARTUP_OPTIONS...]]
# Writes stand-ins for everything that Bazel 7 would download, and DIR/bazelrc, which selects them.
# They serve both WORKSPACE and Bzlmod builds.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/registry"
out=$(cd "$1" && pwd)
shift
rc=$out/bazelrc

cat >"$rc" <<END
common --registry="file://${out// /%20}/registry"
common --lockfile_mode=off
END

# put FILE: appends standard input to FILE, in a package.
put() { mkdir -p "$(dirname "$out/$1")" && touch "$(dirname "$out/$1")/BUILD" && cat >>"$out/$1"; }

# module NAME: an empty module.
module() {
  rm -rf "${out:?}/$1"
  echo "module(name = \"$1\")" | put "$1/MODULE.bazel"
  touch "$out/$1/WORKSPACE"
  echo "common --override_module=\"$1=$out/$1\"" >>"$rc"
}

# rule_set NAME: an empty module that also replaces the repository that Bazel adds to each WORKSPACE.
rule_set() {
  module "$1"
  echo "common --override_repository=\"$1=$out/$1\"" >>"$rc"
}

# library MODULE KEY TARGET...: a module whose targets forward to the installed library KEY.
library() {
  local name=$1 key=$2 target
  module "$name"
  cp "$here"/{installed,libraries}.bzl "$out/$name/"
  echo "use_repo_rule('//:installed.bzl', 'installed_library')(name = 'installed', library = '$key')" |
    put "$name/MODULE.bazel"
  for target in "${@:3}"; do
    echo "alias(name = '$target', actual = '@installed//:$target', visibility = ['//visibility:public'])" |
      put "$name/BUILD"
  done
}

for name in apple_support buildozer rules_java rules_license rules_proto zlib; do module $name; done

rule_set rules_cc
for rule in cc_binary cc_import cc_library cc_test cc_toolchain cc_toolchain_suite; do
  echo "$rule = native.$rule" | put rules_cc/cc/defs.bzl
  echo "$rule = native.$rule" | put rules_cc/cc/$rule.bzl
done

rule_set rules_python
printf 'def %s(**_): pass\n' py_binary py_test | put rules_python/python/defs.bzl

rule_set bazel_skylib
echo 'def bzl_library(**_): pass' | put bazel_skylib/bzl_library.bzl
# Overriding a module that nothing depends on is an error.
echo 'bazel_dep(name = "bazel_skylib")' | put rules_cc/MODULE.bazel

# Bazel 7 carries a copy of @platforms, but uses it only in WORKSPACE mode.
module platforms
install_base=$(cd "$out/platforms" && "${@:-bazel}" --batch --ignore_all_rc_files --output_base="$out/tmp" \
  info install_base --noenable_bzlmod --repository_disable_download 2>"$out/info.log") || {
  cat "$out/info.log" >&2
  exit 1
}
cp -R "$install_base"/platforms/{cpu,host,os} "$out/platforms/"
echo 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")' | put platforms/MODULE.bazel

library boost.interprocess boost.interprocess boost.interprocess
library onetbb onetbb tbb
library xxhash xxhash xxhash
library zstd zstd zstd
library protobuf com_google_protobuf protobuf protoc cc_toolchain
for rule in proto_library cc_proto_library; do
  echo "$rule = native.$rule" | put protobuf/bazel/$rule.bzl
done
