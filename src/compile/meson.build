core_sources += files(
  'compile.cpp',
)
