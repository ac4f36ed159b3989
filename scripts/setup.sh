#!/usr/bin/env bash
# Installs whichever packages are missing, on Debian 12 or Ubuntu 24.04.
#
#     scripts/setup.sh [build|test|lint|fuzz|emulate]
#
# Each level after `build` includes `test`, which also makes .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
level=${1:-build}

packages=(
  cmake g++ make pkgconf flatbuffers-compiler protobuf-compiler
  libabsl-dev libcli11-dev libflatbuffers-dev libhwy-dev libprotobuf-dev libxxhash-dev libzip-dev
  nlohmann-json3-dev
)
if [[ $level != build ]]; then
  packages+=(
    iproute2 libbenchmark-dev libdlpack-dev libgmock-dev libgtest-dev librapidcheck-dev python3-dev
    python3-venv
  )
fi
if [[ $level == lint || $level == fuzz ]]; then
  packages+=(clang-format-14 clang-tidy-14 git libomp-14-dev)
fi
[[ $level != fuzz ]] || packages+=(clang-14 libclang-rt-14-dev llvm-14)
[[ $level != emulate ]] || packages+=(g++-aarch64-linux-gnu mmdebstrap qemu-user)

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
