core_sources += files(
  'layout.cpp',
)
