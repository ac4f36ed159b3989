#!/usr/bin/env bash
# Builds a wheel that carries its libraries, in the given folder or else in dist/.
#
# It suits systems whose glibc is at least as new as this one's.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${1:-dist}")
cd "$(dirname "$0")/.."

scripts/setup.sh test
plain=$(mktemp --directory)
trap 'rm -r "$plain"' EXIT
.venv/bin/pip install --quiet --disable-pip-version-check auditwheel patchelf
.venv/bin/pip wheel --disable-pip-version-check --no-deps --wheel-dir "$plain" .
PATH=$PWD/.venv/bin:$PATH auditwheel repair --wheel-dir "$folder" "$plain"/*.whl
