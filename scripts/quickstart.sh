#!/usr/bin/env bash
# Installs what is missing, builds, and runs the example.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
cmake -S . -B build
cmake --build build --parallel "$(nproc)"

set -x
build/bin/vmc examples/peaks.onnx -o build/peaks.vmexe
build/bin/vmrun build/peaks.vmexe --input examples/signal.npy --input threshold=0.5
