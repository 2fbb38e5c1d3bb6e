#!/usr/bin/env bash
# Usage: demo.sh [[NAME=]FILE...]
# Packs the files, or else Fashion-MNIST, then describes the dataset and times shuffled epochs over it.
# shellcheck source=tools/dev/packages.sh
source "$(dirname "$0")/packages.sh"

fashion=/usr/share/datasets/fashion-mnist
mkdir -p "$cache"
demo=$(mktemp -d "$cache/demo.XXXXXX") # Not /tmp, which may be too small for a user's data.
trap 'rm -rf "$demo"' EXIT

# IDX files with the shapes of Fashion-MNIST's: uint8[60000,28,28] and uint8[60000].
generate() {
  { printf '\0\0\x08\x03\0\0\xea\x60\0\0\0\x1c\0\0\0\x1c' && head -c $((60000 * 28 * 28)) /dev/urandom; } >"$1"
  { printf '\0\0\x08\x01\0\0\xea\x60' && head -c 60000 /dev/urandom; } >"$2"
}

stoker() {
  printf '\n$ stoker%s\n' "$(printf ' %q' "$@")"
  "$root/bazel-bin/tools/stoker/stoker" "$@"
}

build //:tool
if (($#)); then
  sources=("$@")
elif [[ -d $fashion ]] || { apt_install dataset-fashion-mnist && [[ -d $fashion ]]; }; then
  sources=("image=$fashion/train-images-idx3-ubyte.gz" "label=$fashion/train-labels-idx1-ubyte.gz")
else
  say "Debian's dataset-fashion-mnist cannot be installed here, so this demo uses generated data of the same shape"
  generate "$demo/images-idx3-ubyte" "$demo/labels-idx1-ubyte"
  sources=("image=$demo/images-idx3-ubyte" "label=$demo/labels-idx1-ubyte")
fi

stoker pack "${sources[@]}" -o "$demo/dataset" --overwrite
stoker info "$demo/dataset"
stoker bench "$demo/dataset"
