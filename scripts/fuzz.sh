#!/usr/bin/env bash
# Runs fuzz targets under the sanitizers, one on each core. It needs the build that
# scripts/test.sh makes, whose tests supply the seeds. Findings are left in build-fuzz/findings.
#
#     scripts/fuzz.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."
export seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(executable operators arrays onnx tflite tensorflow paddle relay)

scripts/setup.sh fuzz
cmake --preset fuzz
cmake --build --preset fuzz --parallel "$(nproc)"
if [[ ! -d build-fuzz/corpus ]]; then
  # The tests of ONNX's nodes use that package's files, and not our own.
  VMEXE_SEEDS=build-fuzz/corpus PYTHONPATH=tests/fuzz .venv/bin/pytest --quiet -p harvest \
    --ignore tests/compiler/test_onnx_nodes.py
fi

fuzz() {
  local program=build-fuzz/bin/fuzz_$1
  [[ -x $program ]] || program=build-fuzz/bin/fuzz_model
  mkdir -p "build-fuzz/corpus/$1" build-fuzz/findings
  "$program" "build-fuzz/corpus/$1" -max_total_time="$seconds" -timeout=10 \
    -artifact_prefix="build-fuzz/findings/$1-" 2>"build-fuzz/$1.log"
  local status=$?
  echo "$1: $(tail --lines 1 "build-fuzz/$1.log")"
  return $status
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$1"' bash
