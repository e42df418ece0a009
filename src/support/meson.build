core_sources += files(
  'data_type.cpp',
  'diagnostics.cpp',
  'scalars.cpp',
)
