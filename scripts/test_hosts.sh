#!/usr/bin/env bash
# Tests the build of scripts/test.sh inside Triton and Ray. Arguments go to pytest.
#
# Both listen on every address, so they get a network that has only loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${VMEXE_HOSTS_VENV:-build/hosts-venv}
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement requirements-hosts.txt
# Only its server is used, and its dependencies would hold NumPy back.
"$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps 'nvidia-pytriton~=0.7.0'
unshare --net --map-root-user sh -c 'ip link set lo up && exec "$@"' sh \
  "$venv/bin/pytest" --quiet --hosts tests/hosts "$@"
