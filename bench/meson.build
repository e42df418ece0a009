bench_reference = static_library(
  'bench-reference',
  files('fused_kernels.cpp', 'fused_workloads.cpp', 'matrix.cpp', 'product.cpp'),
  dependencies: [core_dep, fmt],
)
bench_reference_dep = declare_dependency(
  link_with: bench_reference,
  include_directories: include_directories('.'),
)

bench_tools = static_library(
  'bench-tools',
  'report.cpp',
  'timing.cpp',
  dependencies: [example_kernels_dep, fmt, runtime_headers],
  override_options: ['optimization=1'],
)
bench_tools_dep = declare_dependency(link_with: bench_tools)

launch_generator = executable(
  'launch-generator',
  'launch_generator.cpp',
  dependencies: tilewright_dep,
  override_options: ['optimization=0'],
)
generated_launch = custom_target(
  output: ['generated.c', 'generated.h'],
  command: [launch_generator, '@OUTPUT0@', 'cpu-avx512', 'cpu-avx2', 'cpu-neon', 'opencl-1.2'],
)
generated_dep = declare_dependency(
  link_with: static_library('generated', generated_launch, dependencies: opencl, override_options: ['unity=off']),
  sources: generated_launch[1],
)

bench_dependencies = [bench_reference_dep, bench_tools_dep, example_kernels_dep, generated_dep, dl, fmt, opencl]
benchmarks = static_library(
  'benchmarks',
  'attention.cpp',
  'classics/classics.cpp',
  'classics/images.cpp',
  'classics/primitives.cpp',
  'classics/science.cpp',
  'contest.cpp',
  'convolution.cpp',
  'encoder_layer.cpp',
  'fused.cpp',
  'fusion.cpp',
  'gemm.cpp',
  'generation.cpp',
  'launch.cpp',
  'layer_families.cpp',
  'layers.cpp',
  'nearest.cpp',
  'published_layers.cpp',
  'quantised.cpp',
  'spelled_products.cpp',
  'spellings.cpp',
  'startup.cpp',
  'streaming.cpp',
  dependencies: bench_dependencies,
)
peers = static_library(
  'peers',
  'peers/child_process.cpp',
  'peers/clblast.cpp',
  'peers/cublas.cpp',
  'peers/hand_written.cpp',
  'peers/openblas.cpp',
  'peers/own_kernel.cpp',
  dependencies: bench_dependencies,
  override_options: ['unity=off'], # The peers spell their libraries' constants alike.
)

bench = executable(
  'tilewright-bench',
  'main.cpp',
  'peers/python.cpp',
  cpp_args: '-DTW_PYTHON_PEERS="@0@"'.format(meson.current_source_dir() / 'peers/python_peers.py'),
  link_whole: [benchmarks, peers],
  dependencies: [bench_dependencies, cli11, runtime_headers],
  # These only parse and print, and optimise slowly. At 0, the linker would give the library their
  # slow copies of the standard templates.
  override_options: ['optimization=1'],
)

if build_chat
  llm_bench = executable(
    'tilewright-bench-llm',
    'llm.cpp',
    dependencies: [bench_tools_dep, chat_dep, cli11, fmt],
    override_options: ['optimization=1'],
  )
endif
