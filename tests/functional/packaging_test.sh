#!/usr/bin/env bash
# Builds a sample as a user's project would, and runs it from another folder.
# Usage: packaging_test.sh install|subdirectory|plugin SOURCE BUILD
set -euo pipefail
mode=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() { grep -q -- "$1" output || { cat output; echo "Expected: $1"; exit 1; }; }

if [[ $mode == plugin ]]; then
  cmake --install "$build" --prefix installed >/dev/null
  cmake --install "$build" --prefix installed --component conformance >/dev/null
  cp -r "$source/samples/plugin" .
  cmake -S plugin -B plugin/build -DCMAKE_PREFIX_PATH="$work/installed" -DCMAKE_C_FLAGS='-O2 -Wall -Wextra -Werror' >/dev/null
  cmake --build plugin/build >/dev/null
  installed/bin/ovl-conformance --plugin=plugin/build/libopenvino_like_sample_plugin.so >output || { cat output; exit 1; }
  expect 'OK \] .*/SAMPLE_0'
  exit
fi

# Neither way may need the test packages.
options=(-DSAMPLES="$source/samples" -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark}"=ON" --no-warn-unused-cli)
if [[ $mode == install ]]; then
  cmake --install "$build" --prefix installed >/dev/null
  mv installed 'moved here'
  'moved here/bin/ovl' devices >output
  expect '^CPU .*SIMD'
  options+=(-DCMAKE_PREFIX_PATH="$work/moved here")
else
  options+=(-DOVL_SOURCE="$source" -DOVL_BUILD_CUDA=OFF)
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
