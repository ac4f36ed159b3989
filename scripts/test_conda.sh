#!/usr/bin/env bash
# Builds with conda-forge's newest Clang and libraries, and runs the tests. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
prefix=$PWD/build-conda/prefix
[[ -d $prefix ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
  benchmark clangxx cli11 dlpack flatbuffers gmock gtest libabseil libhwy libprotobuf libzip \
  llvm-openmp nlohmann_json pkg-config rapidcheck xxhash
export PATH=$prefix/bin:$PATH
CC=clang CXX=clang++ cmake --preset release -B build-conda -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build-conda --parallel "$(nproc)"
ctest --test-dir build-conda --output-on-failure
# Otherwise NumPy brings in the system's older one first.
export LD_PRELOAD=$prefix/lib/libstdc++.so.6
.venv/bin/pytest --quiet --bin=build-conda/bin --ignore tests/tools/test_install.py
