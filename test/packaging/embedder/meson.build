project('embedder', 'c', 'cpp', default_options: ['cpp_std=c++20', 'build.cpp_std=c++20'])

generator = executable('generator', '10_generator.cpp', dependencies: dependency('tilewright', native: true), native: true)
kernels = custom_target(output: ['kernels.c', 'kernels.h'], command: [generator, '@OUTPUT0@', 'cpu-avx2', 'cpu-neon'])
executable('plain_c', '10_ahead_of_time.c', kernels, dependencies: meson.get_compiler('c').find_library('OpenCL'))
