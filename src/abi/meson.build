core_sources += files(
  'generated_kernel.cpp',
  'resources.cpp',
)
