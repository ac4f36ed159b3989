#!/usr/bin/env bash
# Runs the C++ tests and the example on emulated processors: x86-64 without AVX, and AArch64 with
# and without dot products. It needs Debian, and the build that scripts/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh emulate
root=$PWD/build-aarch64/root
if [[ ! -d $root ]]; then
  mkdir -p build-aarch64
  packages=(
    flatbuffers-compiler libabsl-dev libc6-dev libcli11-dev libdlpack-dev libflatbuffers-dev
    libgmock-dev libhwy-dev libomp5 librapidcheck-dev libstdc++-14-dev libxxhash-dev libzip-dev
    nlohmann-json3-dev
  )
  # Debian 12's libstdc++ has too little of C++23.
  mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${packages[*]}" \
    trixie "$root"
  ln -s usr/lib "$root/lib"
  ln -s libomp.so.5 "$root/usr/lib/aarch64-linux-gnu/libomp.so"
fi
cmake -S . -B build-aarch64 --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT="$root" \
  -DFLATC="qemu-aarch64;-L;$root;$root/usr/bin/flatc" \
  -DVMEXE_BUILD_COMPILER=OFF -DVMEXE_BUILD_TESTS=ON
cmake --build build-aarch64 --parallel "$(nproc)" --target vmexe_tests vmrun

build/bin/vmc examples/spots.relay -o build/spots.vmexe
example=(build/spots.vmexe --input examples/sky.npy --input 100)
check() {
  local build=$1
  shift
  "$@" "$build/bin/vmexe_tests" --gtest_brief=1
  diff <(build/bin/vmrun "${example[@]}") <("$@" "$build/bin/vmrun" "${example[@]}")
}
check build qemu-x86_64 -cpu Westmere
check build-aarch64 qemu-aarch64 -L "$root" -cpu cortex-a72
check build-aarch64 qemu-aarch64 -L "$root" -cpu neoverse-n1
