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
  override_options: ['optimization=0'], # It only parses and prints, and CLI11 optimises slowly.
)

own_runtime = executable('own_runtime', 'own_runtime.cpp', dependencies: [core_dep, opencl])
three_languages = executable(
  'three_languages',
  'three_languages.cpp',
  dependencies: core_dep,
  override_options: ['optimization=0'],
)

lessons = {}
foreach name, dependencies : {
  '01_first_kernel': tilewright_dep,
  '02_image_filter': [tilewright_dep, stb],
  '03_borders_and_textures': tilewright_dep,
  '04_softmax': tilewright_dep,
  '05_gemm': tilewright_dep,
  '06_fusion': tilewright_dep,
  '07_tuning': [tilewright_dep, cli11, fmt],
  '08_embedding': [tilewright_dep, runtime_headers, opencl],
  '09_debugging': core_dep,
  '11_image_pipeline': [tilewright_dep, stb],
  '12_simulation': [tilewright_dep, stb],
  '13_scan_and_sort': [tilewright_dep, stb],
}
  # Their time goes on the library and the device, so optimising them only slows the build.
  options = ['optimization=0', 'unity=off']
  lessons += {name: executable(name, name + '.cpp', dependencies: dependencies, override_options: options)}
endforeach

# This one has two halves, and the C program links only OpenCL.
generator = executable('10_generator', '10_generator.cpp', dependencies: tilewright_dep, override_options: options)
kernels = custom_target(
  output: ['kernels.c', 'kernels.h'],
  command: [generator, '@OUTPUT0@', 'cpu-avx2', 'cpu-neon', 'opencl-1.2'],
)
name = '10_ahead_of_time'
lessons += {name: executable(name, name + '.c', kernels, dependencies: opencl, override_options: c_options)}

subdir('neighbours')
subdir('resnet')
if build_chat
  subdir('chat')
endif
