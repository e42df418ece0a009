# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: tilewright
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    - >-
      meson setup build-conda ${MESON_ARGS} --wrap-mode=nodownload -Druntime=enabled -Dgles=disabled
      -Dtool=enabled -Dprograms=disabled -Dtests=false
    - meson install -C build-conda

requirements:
  build:
    - ${{ compiler('cxx') }}
    - meson >=1.0
    - ninja
    - pkg-config
  host:
    - clhpp
    - cli11
    - dlpack
    - doctest
    - fmt >=9.1
    - libboost-headers
    - nlohmann_json >=3.11
    - opencl-headers
    - xxhash
  run:
    - libboost-headers
  # Only their headers are used.
  ignore_run_exports:
    from_package: [fmt, xxhash]
  run_exports:
    - ${{ pin_subpackage('tilewright', upper_bound='x.x') }}

tests:
  - package_contents:
      bin: [tilewright]
      include: [tilewright/tilewright.hpp]
      lib: [tilewright, tilewright-core]

about:
  summary: Compute kernels written in tiles, for OpenCL, GLSL ES and Metal
  license: MIT
  license_file: LICENSE
