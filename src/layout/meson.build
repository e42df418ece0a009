core_sources += files(
  'arrangements.cpp',
  'layout.cpp',
)
