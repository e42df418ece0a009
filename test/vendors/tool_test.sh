#!/usr/bin/env bash
# usage: tool_test.sh TILEWRIGHT
# Tries the command as a user would.
set -euo pipefail
tool=$1
vendors=$(mktemp -d)
trap 'rm -rf "$vendors"' EXIT

# usage: expect STATUS PATTERN ARGUMENT...
expect() {
  local status=0 output
  output=$("$tool" "${@:3}" 2>&1) || status=$?
  ((status == $1)) && grep -qE "$2" <<<"$output" && return
  echo "tilewright ${*:3} gave $status and not $1, or lacks $2: $output" >&2
  exit 1
}

expect 0 'integer dot' info
expect 0 '"format": "tilewright-target"' info --json
expect 1 'no device matches "abacus"' info --device abacus
expect 0 '^4 agree with the interpreter' check --random 4
echo libmissing.so >"$vendors/broken.icd"
cp /etc/OpenCL/vendors/pocl.icd "$vendors"
OCL_ICD_VENDORS=$vendors expect 0 'broken.icd names did not load: libmissing.so' info
