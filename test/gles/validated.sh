#!/usr/bin/env bash
# usage: validated.sh GLSLANG-VALIDATOR PROGRAM [ARGUMENT...]
# Runs a test program, and then the reference compiler on every shader that it generated.
set -euo pipefail
validator=$1
shift

shaders=$(mktemp -d)
trap 'rm -r "$shaders"' EXIT
TILEWRIGHT_TEST_SHADERS=$shaders "$@"

cd "$shaders"
# It names each file, and says nothing more of a good one. It fails if there is none.
if ! complaints=$("$validator" ./*.comp) || grep -q WARNING <<<"$complaints"; then
  grep -B1 -E 'ERROR|WARNING' <<<"$complaints"
  exit 1
fi
echo "$(grep -c '\.comp$' <<<"$complaints") shaders are valid"
