core_sources += files(
  'c_family.cpp',
  'expression.cpp',
  'inlining.cpp',
  'metal.cpp',
  'names.cpp',
  'opencl.cpp',
  'opencl_names.cpp',
  'print.cpp',
  'ptx.cpp',
)
