core_sources += files(
  'data_type.cpp',
  'diagnostics.cpp',
  'diophantine.cpp',
  'encoding.cpp',
  'nibbles.cpp',
  'packing.cpp',
  'small_floats.cpp',
  'scalars.cpp',
  'tensor_format.cpp',
  'window.cpp',
)
