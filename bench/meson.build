bench_reference = static_library(
  'bench-reference',
  files('matrix.cpp', 'product.cpp'),
  dependencies: [core_dep, fmt],
)
bench_reference_dep = declare_dependency(
  link_with: bench_reference,
  include_directories: include_directories('.'),
)

bench = executable(
  'tilewright-bench',
  files(
    'contest.cpp',
    'gemm.cpp',
    'generation.cpp',
    'main.cpp',
    'nearest.cpp',
    'peers/clblast.cpp',
    'peers/cublas.cpp',
    'peers/openblas.cpp',
    'report.cpp',
    'timing.cpp',
  ),
  dependencies: [bench_reference_dep, example_kernels_dep, cli11, dl, fmt, json, opencl],
)
