core_sources += files(
  'bindings.cpp',
  'features.cpp',
  'formats.cpp',
  'target.cpp',
)
