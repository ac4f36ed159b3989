#!/usr/bin/env bash
# Installs what is missing, builds, and runs the example.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
cmake -S . -B build
cmake --build build --parallel "$(nproc)"

set -x
build/bin/vmc examples/spots.relay -o build/spots.vmexe
build/bin/vmrun build/spots.vmexe --input examples/sky.npy --input threshold=100
