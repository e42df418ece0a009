core_sources += files(
  'aliasing.cpp',
  'footprint.cpp',
  'generated_kernel.cpp',
  'host_expression.cpp',
  'in_place.cpp',
  'launch.cpp',
  'overlap.cpp',
  'owned_tensors.cpp',
  'resources.cpp',
  'window.cpp',
)
