#!/usr/bin/env bash
# usage: under_oclgrind.sh TEST-PROGRAM [ARGUMENT...]
# Oclgrind reports races and bad accesses but exits as the program did. This fails on any report,
# and if the arguments select no test.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

status=0
TILEWRIGHT_DEVICE=oclgrind oclgrind --data-races --max-errors 10 --log "$scratch/reports" "$@" |
  tee "$scratch/output" || status=1
if grep -s . "$scratch/reports"; then status=1; fi
grep -Eq 'test cases: *[1-9]' "$scratch/output" || status=1
exit "$status"
