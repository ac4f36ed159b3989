#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests.
#
#     scripts/test.sh [release|sanitize|threads]
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${1:-release}
build=build
[[ $preset == release ]] || build=build-$preset

scripts/setup.sh test
cmake --preset "$preset"
cmake --build --preset "$preset" --parallel "$(nproc)"
[[ $preset != threads ]] || exec "$build/bin/vmexe_tests" --gtest_brief=1
ctest --test-dir "$build" --output-on-failure
if [[ $preset == sanitize ]]; then
  # Python is not built with the sanitizers, and leaks by design.
  export LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)"
  export ASAN_OPTIONS=detect_leaks=0
fi
.venv/bin/pytest --quiet --bin="$build/bin"
