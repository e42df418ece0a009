#!/usr/bin/env bash
# usage: run.sh BUILD-FOLDER [arm64|libcxx|windows] [meson test options]
# Builds and tests for one other platform, or for all three.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
machines=$root/packaging/machines
mkdir -p "$1"
builds=$(realpath "$1")

# usage: set_up NAME MESON-OPTION...
set_up() {
  build=$builds/$1
  [[ -e $build/build.ninja ]] ||
    meson setup "$build" "$root" -Dwerror=true -Doptimization=1 -Druntime=enabled \
      -Dprograms=disabled -Dextra_drivers=disabled "${@:2}"
}

arm64() {
  "$root/dev" install g++-aarch64-linux-gnu qemu-user mmdebstrap
  export QEMU_LD_PREFIX=$builds/arm64-root
  if [[ ! -d $QEMU_LD_PREFIX ]]; then
    rm -rf "$QEMU_LD_PREFIX.part"
    mmdebstrap --variant=extract --skip=check/qemu --arch=arm64 \
      --include=pocl-opencl-icd,ocl-icd-libopencl1 bookworm "$QEMU_LD_PREFIX.part"
    mv "$QEMU_LD_PREFIX.part" "$QEMU_LD_PREFIX"
  fi
  set_up arm64 --cross-file "$machines/linux-arm64.ini" -Dgles=disabled
  ninja -C "$build"
  # PoCL starts a linker, which qemu leaves to this machine, and finds its files from its own path.
  export COMPILER_PATH=$builds/arm64-linker
  export OCL_ICD_VENDORS=$QEMU_LD_PREFIX/usr/lib/aarch64-linux-gnu/libpocl.so.2
  mkdir -p "$COMPILER_PATH"
  printf '#!/bin/sh\nexec aarch64-linux-gnu-ld -L%s "$@"\n' \
    "$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")" >"$COMPILER_PATH/ld"
  chmod +x "$COMPILER_PATH/ld"
  meson test -C "$build" --print-errorlogs --timeout-multiplier 10 "$@"
  (($# > 0)) || cross_generate
}

# Each build system's rule makes lesson 10 for arm64, with a generator for this machine.
cross_generate() {
  local project=$builds/embedder opencl=$builds/embedder/lib program
  "$root/dev" install cmake
  mkdir -p "$project/subprojects" "$opencl"
  cp -u "$root"/test/packaging/embedder/* "$root"/examples/10_* "$project"
  ln -sfn "$root" "$project/subprojects/tilewright"
  ln -sf "$QEMU_LD_PREFIX/usr/lib/aarch64-linux-gnu/libOpenCL.so.1" "$opencl/libOpenCL.so"
  (
    unset COMPILER_PATH
    cmake -S "$project" -B "$project/cmake" -G Ninja -DFOLDER="$root" -DCMAKE_SYSTEM_NAME=Linux \
      -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
      -DOpenCL_LIBRARY="$opencl/libOpenCL.so"
    [[ -e $project/meson/build.ninja ]] ||
      meson setup "$project/meson" "$project" --cross-file "$machines/linux-arm64.ini" -Ddebug=false \
        -Dc_link_args="-L$opencl" -Dunity=on -Dunity_size=14 --force-fallback-for=tilewright
    for program in cmake meson; do ninja -C "$project/$program" plain_c; done
  )
  for program in "$project"/{cmake,meson}/plain_c; do qemu-aarch64 -cpu cortex-a72 "$program"; done
}

libcxx() {
  "$root/dev" install clang-19 libc++-19-dev libc++abi-19-dev
  set_up libcxx --native-file "$machines/clang-libcxx.ini" -Dgles=disabled
  # Mesa's Clover is built with libstdc++, and crashes when libc++ destroys one of its exceptions.
  OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd meson test -C "$build" --print-errorlogs "$@"
}

windows() {
  "$root/dev" install g++-mingw-w64-x86-64-posix wine wine64
  # These headers are the same on every system, but the rest of their folder is not.
  mkdir -p "$builds/headers"
  ln -sf /usr/include/{boost,CL,dlpack,doctest,fmt,nlohmann,xxhash.h} "$builds/headers"
  export WINEPREFIX=$builds/wine WINEDEBUG=-all
  wineboot --init
  set_up windows --cross-file "$machines/windows-mingw.ini" -Dcpp_args="-isystem $builds/headers"
  ninja -C "$build"
  meson test -C "$build" --print-errorlogs --timeout-multiplier 3 --suite host "$@"
}

case ${2:-} in
arm64 | libcxx | windows) "${@:2}" ;;
"") for platform in libcxx windows arm64; do ("$platform"); done ;;
*) echo "there is no platform $2; there are arm64, libcxx and windows" >&2 && exit 2 ;;
esac
