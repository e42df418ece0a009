core_sources += files(
  'arrangements.cpp',
  'layout.cpp',
  'scans.cpp',
  'tensor_cores.cpp',
)
