#!/usr/bin/env bash
# usage: tuning_test.sh LESSON
# With no budget each run makes one trial, so the second shows that a new process resumes.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

for expected in 1 2; do
  output=$("$1" --shape 70,50,30 --seconds 0 --file "$folder/tuning.json")
  echo "$output"
  [[ $(grep -c '^Trial .* ms$' <<<"$output") == "$expected" ]]
done
