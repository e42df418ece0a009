#!/usr/bin/env bash
# usage: layers.sh SOURCE-ROOT
# Includes run one way: a folder of src/ sees itself and the layers below it, and nothing else.
set -euo pipefail
cd "$1"

declare -A rests_on=(
  [support]=""
  [layout]="support"
  [ir]="layout"
  [target]="layout"
  [analysis]="ir target"
  [abi]="analysis"
  [writer]="analysis"
  [transforms]="writer"
  [lower]="abi"
  [print]="abi"
  [compile]="lower print"
  [interpret]="abi"
  [vendors]="lower print interpret"
  [runtime]="compile"
  [tune]="runtime"
  [describe]="tune"
  [aot]="describe writer"
  [kernels]=""
)

# A layer and all below it, one to a line.
visible_from() {
  local below
  echo "$1"
  for below in ${rests_on[$1]}; do visible_from "$below"; done
}

status=0
# Fails if standard input has any line, and shows each after the rule that it breaks.
forbid() {
  if sed "s|^|$1: |" | grep .; then status=1; fi
}

for folder in src/*/; do
  layer=$(basename "$folder")
  if [[ ! -v rests_on[$layer] ]]; then
    forbid "not in the table of layers" <<<"$folder"
    continue
  fi
  allowed=$(visible_from "$layer" | paste -sd '|')
  forbid "$layer may not include this" < <(
    grep -rn --exclude-dir=c '^#include "' "$folder" | grep -Ev "#include \"(tilewright|$allowed)(/[a-z0-9_]+)+\.hpp\""
  )
  [[ $layer == runtime ]] || forbid "only the runtime sees OpenCL" < <(
    grep -rn --exclude-dir=c '^#include <CL/' "$folder"
  )
  [[ ! $layer =~ ^(layout|ir|analysis|lower|compile|interpret)$ ]] ||
    forbid "general code asks for features, and names no API or vendor" < <(
      grep -rnE 'Api::|Vendor::|has_inline_ptx|has_wgmma|compute_capability|target_?\.(gles|opencl)' "$folder"
    )
  [[ $allowed == *runtime* ]] || forbid "the core does not see the runtime" < <(
    grep -rnE '^#include "tilewright/(device|event|launcher|prepared_launch|stages|target_description|tensor|tilewright|tuner)\.hpp' "$folder" \
      --exclude='*_launcher.cpp' --exclude-dir=primitives
  )
done

forbid "MSVC lacks this, so it belongs in src/runtime/system" < <(
  grep -rnE --include='*.[ch]pp' --exclude-dir=system \
    '^[^"]*(__builtin_|__int128|_Float16|\[\[gnu::|#pragma GCC|#include <(sys/|unistd|pthread|dlfcn|fcntl))' src include
)
forbid "MSVC takes no literal as long as this file" < <(find src/aot/c -type f -size +16000c)
forbid "public headers see only each other, the standard library and Hana" < <(
  grep -rn '^#include' include | grep -Ev '#include ("tilewright/|<[a-z_]+>|<boost/hana/)'
)
exit "$status"
