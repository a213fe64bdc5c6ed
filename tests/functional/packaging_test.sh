#!/usr/bin/env bash
# Gets the SDK as a user would, and runs the main job with it from another folder.
# Usage: packaging_test.sh MODE SOURCE BUILD WARNINGS_AS_ERRORS [PYTHON]
set -euo pipefail
mode=$1 source=$2 build=$3 python=${5:-python3}
# The same flags as the build's, so that a compiler cache can serve them.
same_flags=OVL_WARNINGS_AS_ERRORS=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

expect() { grep -q -- "$1" output || { cat output; echo "Expected: $1"; exit 1; }; }

# Usage: run_main_job PROGRAM PLUGIN_FOLDER
run_main_job() {
  OVL_LOG_LEVEL=info "$1" result.npy >output 2>&1
  expect "Loaded the CPU plugin from $2"
  expect 'Back end: *CPU plugin'
  expect 'Allocations: 1 from the engine'
}

# Usage: check_consumer CMAKE_OPTION...
check_consumer() {
  # No way may need the test packages.
  cmake -S "$source/tests/functional/consumer" -B consumer -DSAMPLES="$source/samples" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark}=ON "-D$same_flags" --no-warn-unused-cli "$@" >/dev/null
  cmake --build consumer --parallel 2 >/dev/null
  run_main_job consumer/preprocess "$(pwd -P)"

  find . -name libopenvino_like_cpu_plugin.so -delete
  consumer/preprocess portable.npy >output 2>&1
  expect 'warning: Host operations will run on the slower portable executor'
  cmp result.npy portable.npy
}

# Usage: check_pkg_config PREFIX
check_pkg_config() {
  local folder flags
  folder=$(dirname "$(find "$1" -name openvino_like.pc)")
  read -ra flags <<<"$(PKG_CONFIG_PATH=$folder pkg-config --cflags --libs openvino_like)"
  c++ -std=c++20 "$source/samples/preprocess.cpp" "${flags[@]}" -Wl,-rpath,"$folder/.." -o plain
  run_main_job ./plain "$(realpath "$1")"
}

# Usage: check_pip REQUIREMENT
check_pip() {
  "$python" -m venv environment
  environment/bin/pip install --quiet numpy "$1"
  OVL_LOG_LEVEL=info environment/bin/python -I "$source/samples/preprocess.py" >output 2>&1
  expect "Loaded the CPU plugin from $(pwd -P)/environment"
  expect "Equal to NumPy's: True"
  expect 'Back end: plugin'
  environment/bin/ovl devices >output
  expect '^CPU .*SIMD'
  grep -q 'def normalize' environment/lib/*/site-packages/openvino_like/_native.pyi
}

case $mode in
  plugin)
    cmake --install "$build" --prefix installed >/dev/null
    cmake --install "$build" --prefix installed --component conformance >/dev/null
    cp -r "$source/samples/plugin" .
    cmake -S plugin -B plugin/build -DCMAKE_PREFIX_PATH="$work/installed" -DCMAKE_C_FLAGS='-O2 -Wall -Wextra -Werror' >/dev/null
    cmake --build plugin/build >/dev/null
    installed/bin/ovl-conformance --plugin=plugin/build/libopenvino_like_sample_plugin.so >output || { cat output; exit 1; }
    expect 'OK \] .*/SAMPLE_0'
    ;;
  archive)
    cpack --config "$build/CPackConfig.cmake" -G TGZ -B packages >/dev/null
    tar -xf packages/*.tar.gz
    mv openvino_like-* unpacked
    check_pkg_config "$work/unpacked"
    mv unpacked 'moved here'
    'moved here/bin/ovl' devices >output
    expect '^CPU .*SIMD'
    check_consumer -DCMAKE_PREFIX_PATH="$work/moved here"
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -G DEB -B packages >/dev/null
    dpkg-deb --field packages/*.deb Depends >output
    expect libtbb
    dpkg-deb --extract packages/*.deb root
    check_pkg_config "$work/root/usr"
    ;;
  subdirectory) check_consumer -DOVL_SOURCE="$source" -DOVL_BUILD_CUDA=OFF ;;
  fetch) check_consumer -DOVL_URL="file://$source" -DOVL_TAG="$(git -C "$source" rev-parse HEAD)" ;;
  wheel)
    "$source/scripts/make-wheel" "$python" packages "--config-settings=cmake.define.$same_flags"
    check_pip packages/*.whl
    # Nothing but the C and C++ runtimes may come from the system.
    find environment -path '*/openvino_like/*' -name '*.so*' -exec ldd {} + | grep '=>' >output
    if grep -vE "$(pwd -P)|lib(c|m|z|gcc_s|stdc\+\+|dl|rt|pthread)\.so" output; then exit 1; fi
    ;;
  pip_git) check_pip "git+file://$source" ;;
  *) echo "No such mode: $mode"; exit 2 ;;
esac
