example_kernels_dep = declare_dependency(
  include_directories: include_directories('.'),
  dependencies: tilewright_dep,
)

nearest = static_library(
  'nearest',
  files('nearest/idx.cpp', 'nearest/picture.cpp', 'nearest/search.cpp'),
  dependencies: [example_kernels_dep, fmt, stb, zlib],
)
nearest_dep = declare_dependency(link_with: nearest, dependencies: example_kernels_dep)

nearest_neighbour = executable(
  'nearest_neighbour',
  'nearest/main.cpp',
  dependencies: [nearest_dep, cli11, fmt],
)

own_runtime = executable('own_runtime', 'own_runtime.cpp', dependencies: [core_dep, opencl])

tune_gemm = executable('tune_gemm', 'tune_gemm.cpp', dependencies: [example_kernels_dep, cli11, fmt])
