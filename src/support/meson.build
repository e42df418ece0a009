core_sources += files(
  'data_type.cpp',
  'diagnostics.cpp',
  'diophantine.cpp',
  'packing.cpp',
  'scalars.cpp',
  'tensor_format.cpp',
  'window.cpp',
)
