core_sources += files(
  'arrangements.cpp',
  'layout.cpp',
  'tensor_cores.cpp',
)
