core_sources += files(
  'compile.cpp',
  'descriptors.cpp',
)
