#!/usr/bin/env bash
# Checks formatting, lints and types. It needs the build that scripts/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh lint
git ls-files -z '*.c' '*.cc' '*.h' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
.venv/bin/ruff format --check
.venv/bin/ruff check
.venv/bin/mypy
git ls-files -z '*.c' '*.cc' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet
