#!/usr/bin/env bash
# Installs the outside checkers beside this file, and runs all of them or those named.
set -euo pipefail
cd "$(dirname "$0")/../.."
here=infra/checkers

node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(+(a * 100 + b < 2219))' ||
  { echo "The outside checkers need Node 22.19 or newer on PATH." >&2; exit 1; }
(cd $here && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)

# Apart from .venv, so that its dependencies cannot move the product's pins.
[ -d $here/.venv ] || .venv/bin/python -m venv $here/.venv
$here/.venv/bin/python -m pip install --quiet --disable-pip-version-check schemathesis==4.32.5

SCHEMATHESIS=$PWD/$here/.venv/bin/schemathesis exec .venv/bin/python -m infra.checkers.check "$@"
