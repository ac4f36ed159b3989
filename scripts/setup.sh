#!/usr/bin/env bash
# Installs whichever packages are missing, on Debian. GCC 16 and CMake 4.4 must be there already.
#
#     scripts/setup.sh [build|test|lint|fuzz|emulate]
#
# Each level after `build` includes `test`, which also makes .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
level=${1:-build}

packages=(
  binutils libc6-dev make pkgconf flatbuffers-compiler protobuf-compiler
  libabsl-dev libcli11-dev libflatbuffers-dev libhwy-dev libprotobuf-dev libxxhash-dev libzip-dev
  nlohmann-json3-dev
)
if [[ $level != build ]]; then
  packages+=(
    iproute2 libbenchmark-dev libdlpack-dev libgmock-dev libgtest-dev librapidcheck-dev python3-dev
    python3-venv
  )
fi
case $level in
  lint) packages+=(clang-format-22 clang-tidy-22 git libomp-22-dev) ;;
  fuzz) packages+=(clang-22 libclang-rt-22-dev libomp-22-dev llvm-22) ;;
  emulate) packages+=(clang-22 libomp-22-dev lld-22 mmdebstrap qemu-user) ;;
esac

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "Installing ${missing[*]}"
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"
fi

if [[ $level != build ]]; then
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
fi
