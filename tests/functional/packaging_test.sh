#!/usr/bin/env bash
# Builds the sample as a user's project would, and runs it from another folder.
# Usage: packaging_test.sh install|subdirectory SOURCE BUILD
set -euo pipefail
mode=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() { grep -q -- "$1" output || { cat output; echo "Expected: $1"; exit 1; }; }

# Neither way may need the test packages.
options=(-DSAMPLES="$source/samples" -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark}"=ON" --no-warn-unused-cli)
if [[ $mode == install ]]; then
  cmake --install "$build" --prefix installed >/dev/null
  mv installed 'moved here'
  options+=(-DCMAKE_PREFIX_PATH="$work/moved here")
else
  options+=(-DOVL_SOURCE="$source")
fi
cmake -S "$source/tests/functional/consumer" -B consumer "${options[@]}" >/dev/null
cmake --build consumer --parallel 2 >/dev/null

OVL_LOG_LEVEL=info consumer/preprocess result.npy >output 2>&1
expect "Loaded the CPU plugin from $(pwd -P)"
expect 'Back end: *CPU plugin'
expect 'Allocations: 1 from the engine'

find . -name libopenvino_like_cpu_plugin.so -delete
consumer/preprocess portable.npy >output 2>&1
expect 'warning: Host operations will run on the slower portable executor'
cmp result.npy portable.npy
