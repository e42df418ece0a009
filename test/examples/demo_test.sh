#!/usr/bin/env bash
# Runs the demo, whose path is $1, on part of Fashion-MNIST and on files that it must reject.
set -euo pipefail

demo=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Checks that the demo exits with status $1 and prints $2, when given the other arguments.
expect() {
  local status=0
  "$demo" "${@:3}" >output 2>&1 || status=$?
  if ((status != $1)) || ! grep -qF -- "$2" output; then
    echo "expected status $1 and \"$2\" from ${*:3}, but got status $status and:"
    cat output
    exit 1
  fi
}

# A brute-force search in integers gets 912 right.
expect 0 '912 of 1201 correct' --train-limit 1009 --test-limit 1201 --source
grep -q 'kernel .*void nearest_neighbour' output
head -c 4 neighbours.png | grep -qa PNG

# Two images of 1x3 pixels, and their labels.
printf '\0\0\10\3\0\0\0\2\0\0\0\1\0\0\0\3abcxyz' >images
printf '\0\0\10\1\0\0\0\2\4\7' >labels
own=(--test-images images --test-labels labels)
expect 0 '2 of 2 correct' "${own[@]}" --train-images images --train-labels labels
expect 1 'images: its images are 1x3' "${own[@]}"
expect 1 'absent: No such file' "${own[@]}" --train-images absent --train-labels labels
expect 1 'absent/out.png: No such file' "${own[@]}" --train-images images --train-labels labels \
  --picture absent/out.png
