#!/usr/bin/env bash
# usage: consumers.sh SOURCE-ROOT
# Packs the last commit with `meson dist`, and builds and runs the programs in consumer/ in each way
# that a user can. Through ccache, the library is compiled only three times: alone, as a subproject,
# and by CMake.
set -euo pipefail

work=${TILEWRIGHT_PACKAGING_DIR:-$(mktemp -d)} # A folder that is named stays, with its cache.
[[ -v TILEWRIGHT_PACKAGING_DIR ]] || trap 'rm -rf "$work"' EXIT
source_root=$(realpath "$1")
mkdir -p "$work"
export CCACHE_DIR=$work/ccache TILEWRIGHT_CACHE_DIR=$work/programs
cd "$work"
rm -rf run && mkdir run && cd run
run=$PWD

# No repository but these local ones can be reached, and no one's settings matter.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE DESTDIR
export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=$run/gitconfig
git config --global user.name test
git config --global user.email test@example.invalid
git config --global safe.directory '*'
git config --global advice.detachedHead false

cxx=(ccache "${TILEWRIGHT_PACKAGING_CXX:-g++}")
export CXX=${cxx[*]}
options=(-Doptimization=0 -Ddebug=false -Dunity=on -Dunity_size=14 -Dlibdir=lib)

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  "$@" >"$run/log" 2>&1 || { cat "$run/log" >&2 && fail "$*"; }
}

# usage: check PROGRAM shared|static
check() {
  local expected='12 with width 2' output needed linkage=static
  needed=$(readelf --dynamic "$1")
  [[ ${1##*/} != uses_core* ]] || expected='12 twice_kernel caught'
  [[ ! $(ldd "$1") =~ lib(OpenCL|EGL|GLES|epoxy|fmt) ]] || fail "$1 links ${BASH_REMATCH[0]}"
  [[ $needed != *libtilewright* ]] || linkage=shared
  [[ $linkage == "$2" ]] || fail "$1 should be $2, and is $linkage"
  output=$("$1")
  [[ $output == "$expected" ]] || fail "$1 should print '$expected', and printed '$output'"
  echo "ok: $1"
}

# usage: with_pkg_config PREFIX PACKAGE PROGRAM
with_pkg_config() (
  export PKG_CONFIG_PATH=$run/$1/lib/pkgconfig
  local program=$1-pkg-config/$3 flags shared static
  mkdir -p "$1-pkg-config"
  read -ra flags < <(pkg-config --cflags "$2")
  read -ra shared < <(pkg-config --libs "$2")
  read -ra static < <(pkg-config --libs --static "$2" | sed -E 's/-l(tilewright[a-z-]*)/-l:lib\1.a/g')
  "${cxx[@]}" -std=c++20 "${flags[@]}" -c "consumer/$3.cpp" -o "$program.o"
  "${cxx[@]}" "$program.o" "${shared[@]}" -Wl,-rpath,"$run/$1/lib" -o "$program"
  "${cxx[@]}" "$program.o" "${static[@]}" -o "${program}_static"
  check "$program" shared
  check "${program}_static" static
)

# usage: with_cmake PREFIX PROGRAM...
# The installation is moved first.
with_cmake() {
  local program
  mv "$1" "$1-moved"
  quietly cmake -S consumer -B "$1-cmake" -G Ninja -DCMAKE_PREFIX_PATH="$run/$1-moved" \
    -DWANTED_VERSION="$version"
  quietly ninja -C "$1-cmake" -j1 # So that each second target finds its object in the cache.
  for program in "${@:2}"; do
    check "$1-cmake/$program" shared
    check "$1-cmake/${program}_static" static
  done
}

# usage: with_embedder FOLDER shared|static CMAKE-OPTION...
with_embedder() {
  quietly cmake -S embedder -B "$1" -G Ninja "${@:3}"
  quietly ninja -C "$1"
  check "$1/uses_runtime" "$2"
  check "$1/uses_core" "$2"
  quietly "$1/plain_c"
  [[ ! $(readelf --dynamic "$1/plain_c") =~ tilewright|stdc ]] || fail "plain_c links C++"
}

# The sources of the library that the build in the folder $1 has compiled.
sources_in() {
  ninja -C "$1" -t deps | grep -oP '/src/\K[a-z0-9_/]+\.cpp$' | sort -u
}

# usage: stand_in WRAP FOLDER HEADER...
# Makes the wrap's address lead to a repository with the system's copy of the headers in FOLDER.
stand_in() {
  local wrap=clone/subprojects/$1.wrap repository=$run/upstream/$1
  mkdir -p "$repository/$2"
  (cd /usr/include && cp -r --parents "${@:3}" "$repository/$2")
  git -C "$repository" init --quiet --initial-branch=main
  git -C "$repository" add .
  git -C "$repository" commit --quiet --message "$1"
  git -C "$repository" tag "$(sed -n 's/^revision = //p' "$wrap")"
  git config --global "url.file://$repository.insteadOf" "$(sed -n 's/^url = //p' "$wrap")"
  forced+=("$1")
}

# usage: as_subproject shared|static OPTION... <WRAP
# Always in the same folders, whose names the cache sees.
as_subproject() {
  local headers wrap
  rm -rf consumer/subprojects outer
  mkdir -p consumer/subprojects/packagefiles
  cp "$archive" consumer/subprojects/packagefiles
  {
    cat
    printf 'directory = %s\n[provide]\ndependency_names = tilewright, tilewright-core\n' "$release"
  } >consumer/subprojects/tilewright.wrap
  quietly meson setup outer consumer "${options[@]}" "${@:2}" \
    --force-fallback-for="$(IFS=, && echo "tilewright,${forced[*]}")"
  [[ $(meson introspect outer --tests) == '[]' ]] || fail "the subproject has tests"
  [[ $(meson introspect outer --targets | grep -o '"executable"' | wc -l) == 2 ]] ||
    fail "the subproject has programs"
  quietly ninja -C outer
  headers=$(ninja -C outer -t deps)
  for wrap in "${forced[@]}"; do
    [[ $headers == */subprojects/$wrap/* ]] || fail "no header came from the wrap $wrap"
  done
  check outer/uses_runtime "$1"
  check outer/uses_core "$1"
}

git clone --quiet --no-tags "$source_root" clone
git -C clone tag tested
cp -r clone/test/packaging/{consumer,embedder} .
cp clone/examples/10_* consumer/*.?pp embedder
quietly meson setup dist clone -Druntime=disabled
quietly meson dist -C dist --no-tests --formats gztar
archive=$(echo "$run"/dist/meson-dist/tilewright-*.tar.gz)
release=$(basename "$archive" .tar.gz)
version=${release#tilewright-}
tar -xf "$archive"

quietly meson setup build-core "$release" "${options[@]}" --prefix "$run/core" \
  -Druntime=disabled
quietly meson install -C build-core
[[ ! -e core/lib/libtilewright.a ]] || fail "the runtime was built"
[[ $(ninja -C build-core -t deps) != */CL/* ]] || fail "the core includes OpenCL's headers"
with_pkg_config core tilewright-core uses_core
with_cmake core uses_core

quietly meson setup build-whole "$release" "${options[@]}" --prefix "$run/whole" \
  -Druntime=enabled -Dtests=false -Dprograms=disabled
quietly meson install -C build-whole
clone/test/packaging/check_exports.py whole
quietly whole/bin/tilewright info --json
with_pkg_config whole tilewright uses_runtime
with_cmake whole uses_runtime uses_core
with_embedder found shared -DCMAKE_PREFIX_PATH="$run/whole-moved"

with_embedder fetched static -DGIT_URL="file://$run/clone"
diff <(sources_in build-whole) <(sources_in fetched) || fail "Meson and CMake have other sources"
for library in whole-moved/lib/libtilewright{,-core}.a fetched/_deps/tilewright-build/libtilewright.a; do
  nm --demangle "$library" >symbols
  ! grep -m5 -E '\b(fmt|nlohmann|cl)::| U (cl|egl|gl)[A-Z]' symbols || fail "$library may clash with a host's"
done
with_embedder fetched shared -DGIT_URL= -DFOLDER="$run/fetched/_deps/tilewright-src" -DBUILD_SHARED_LIBS=ON
exported() { nm --dynamic --defined-only "$1" | awk '$2 == "T" { print $3 }'; }
diff <(exported whole-moved/lib/libtilewright.so) <(exported fetched/_deps/tilewright-build/libtilewright.so) ||
  fail "Meson and CMake export other functions"

forced=()
stand_in dlpack include dlpack
stand_in hana include boost/hana boost/hana.hpp
stand_in nlohmann_json include nlohmann
stand_in opencl-clhpp include CL/opencl.hpp
stand_in xxhash . xxhash.h

as_subproject shared <<END
[wrap-file]
source_filename = $release.tar.gz
source_hash = $(sha256sum <"$archive" | cut -d' ' -f1)
END
as_subproject static -Dtilewright:default_library=static <<END
[wrap-git]
url = file://$run/clone
revision = tested
END
