core_sources += files(
  'c_family.cpp',
  'expression.cpp',
  'glsl.cpp',
  'glsl_names.cpp',
  'glsl_resources.cpp',
  'inlining.cpp',
  'metal.cpp',
  'names.cpp',
  'opencl.cpp',
  'opencl_names.cpp',
  'print.cpp',
  'ptx.cpp',
)
