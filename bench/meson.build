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
    'attention.cpp',
    'contest.cpp',
    'convolution.cpp',
    'fusion.cpp',
    'gemm.cpp',
    'generation.cpp',
    'main.cpp',
    'nearest.cpp',
    'peers/child_process.cpp',
    'peers/clblast.cpp',
    'peers/cublas.cpp',
    'peers/openblas.cpp',
    'peers/own_kernel.cpp',
    'peers/python.cpp',
    'report.cpp',
    'streaming.cpp',
    'timing.cpp',
  ),
  cpp_args: '-DTW_PYTHON_PEERS="@0@"'.format(meson.current_source_dir() / 'peers/python_peers.py'),
  dependencies: [bench_reference_dep, example_kernels_dep, cli11, dl, fmt, json, opencl],
  override_options: ['unity=off'], # The peers spell their libraries' constants alike.
)
