#!/usr/bin/env bash
# usage: packages.sh RESULT-FOLDER [debian|conda|minimal]
# Builds a package of the last commit, or all three. Each is installed outside the checkout and tried.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
results=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" source

# usage: run_readme COMPILER LIBRARY-FOLDER
run_readme() {
  local flags
  block() { awk -v n="$1" '/^```/ { inside = $0 == "```cpp" && ++seen == n; next } inside' source/README.md; }
  cat >readme.cpp <<END
$(block 1)
int main() {
  const std::int64_t rows = 200, depth = 70, columns = 150;
  const std::vector<float> host_a(rows * depth, 2), host_b(depth * columns, 3);
$(block 2)
  return product != std::vector<float>(rows * columns, 6 * depth);
}
END
  read -ra flags < <(PKG_CONFIG_PATH=$2/pkgconfig pkg-config --cflags --libs tilewright)
  "$1" -std=c++20 readme.cpp "${flags[@]}" -Wl,-rpath,"$2" -o readme
  ./readme
  echo "ok: the README's program, with $2"
}

debian() {
  "$root/dev" install debhelper build-essential
  (cd source && dpkg-buildpackage --build=binary --no-sign)
  for package in {libtilewright0.1,libtilewright-dev,tilewright}_*.deb; do dpkg --extract "$package" unpacked; done
  cp ./*.deb "$results"
  unpacked/usr/bin/tilewright info
  PKG_CONFIG_SYSROOT_DIR=$work/unpacked run_readme g++ "$work/unpacked/usr/lib/$(g++ -print-multiarch)"
}

conda() {
  type micromamba >/dev/null
  local create=(micromamba create --quiet --yes --override-channels)
  "${create[@]}" --prefix "$work/tools" --channel conda-forge rattler-build
  tools/bin/rattler-build build --recipe source/packaging/conda --channel conda-forge --output-dir channel
  cp channel/*/tilewright-*.conda "$results"
  "${create[@]}" --prefix "$work/installed" --channel "$work/channel" --channel conda-forge tilewright gxx
  run_readme installed/bin/g++ "$work/installed/lib"
}

minimal() {
  local limit=1500000 bytes
  meson setup small source --native-file source/packaging/machines/minimal.ini --prefix "$work/core" \
    -Dlibdir=lib --strip
  meson install --quiet -C small
  g++ -std=c++20 source/examples/three_languages.cpp -Icore/include -Lcore/lib -ltilewright-core \
    -Wl,-rpath,"$work/core/lib" -o three_languages
  source/test/examples/three_languages_test.sh "$work/three_languages"
  bytes=$(stat --dereference --format=%s core/lib/libtilewright-core.so)
  echo "the minimal library has $bytes bytes, and the limit is $limit"
  ((bytes <= limit))
}

case ${2:-} in
debian | conda | minimal) "$2" ;;
"") for package in minimal debian conda; do ("$package"); done ;;
*) echo "there is no package $2; there are debian, conda and minimal" >&2 && exit 2 ;;
esac
