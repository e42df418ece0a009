core_sources += files(
  'expression.cpp',
  'inlining.cpp',
  'names.cpp',
  'opencl.cpp',
  'opencl_names.cpp',
  'print.cpp',
  'ptx.cpp',
)
