#!/usr/bin/env bash
# usage: no_loader_test.sh NO-DEVICE-TEST
# Empty files hide the system's libraries. A program that linked one of them would not start.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
touch "$folder"/lib{OpenCL.so{,.1},EGL.so.1,GLESv2.so.2,epoxy.so.0}
LD_LIBRARY_PATH=$folder "$1" --test-case='with no loader*'

ln -s "$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libOpenCL.so.1" && !seen++ { print $NF }')" \
  "$folder/libGLES_mali.so"
LD_LIBRARY_PATH=$folder "$1" --test-case="with a phone's library*"
