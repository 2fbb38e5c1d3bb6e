#!/usr/bin/env bash
# Usage: install.sh PREFIX
# Installs the tool, the headers, the library, stoker.pc and the CMake package. The prefix can be moved afterwards.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"
[[ $# == 1 && $1 && $1 != -* ]] || die "usage: ./dev install PREFIX"
prefix=$(realpath -m "$1")

build //:tool //:libstoker.so
cd "$root"

sudo=()
if ! { mkdir -p "$prefix" 2>/dev/null && [[ -w $prefix ]]; }; then
  say "$prefix is not writable; using sudo"
  sudo=(sudo)
fi

# put MODE FOLDER FILE...
put() { "${sudo[@]}" install -D -m "$1" -t "$prefix/$2" "${@:3}"; }

generated=$(mktemp -d)
trap 'rm -rf "$generated"' EXIT
version=$(sed -n 's/^    version = "\(.*\)",$/\1/p' MODULE.bazel)
for template in tools/dev/install/*.in; do
  sed "s/@VERSION@/$version/" "$template" >"$generated/$(basename "$template" .in)"
done

put 755 bin bazel-bin/tools/stoker/stoker
put 755 lib bazel-bin/libstoker.so
put 644 include/stoker include/stoker/*.h
put 644 lib/pkgconfig "$generated"/*.pc
put 644 lib/cmake/stoker "$generated"/*.cmake
put 644 share/doc/stoker LICENSE
say "installed Stoker $version in $prefix"
