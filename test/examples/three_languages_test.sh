#!/usr/bin/env bash
# Runs the example, whose path is $1, and looks in each language's part for how it takes the tensor
# and that it computes.
set -euo pipefail

output=$("$1")

expect() {
  local part
  part=$(awk -v name="$1" '/^=== / { wanted = $2 == name } wanted' <<<"$output")
  for pattern in "${@:2}"; do
    grep -qE -- "$pattern" <<<"$part" && continue
    printf 'the part for %s lacks "%s":\n%s\n' "$1" "$pattern" "$part"
    exit 1
  done
}

expect opencl-1.2 'kernel void scaled_relu_kernel' 'global float\* x' '\* scale'
expect gles-3.1 '^#version 310 es' 'binding = 0\) .*buffer' '\* scale'
expect metal-3 '<metal_stdlib>' 'device float\* x \[\[buffer\(0\)\]\]' '\* scale'
