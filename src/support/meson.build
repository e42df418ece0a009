core_sources += files(
  'diagnostics.cpp',
)
