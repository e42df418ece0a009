core_sources += files(
  'bindings.cpp',
  'extension.cpp',
  'features.cpp',
  'formats.cpp',
  'target.cpp',
)
