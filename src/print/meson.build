core_sources += files(
  'c_family.cpp',
  'expression.cpp',
  'glsl/dialect.cpp',
  'glsl/names.cpp',
  'glsl/resources.cpp',
  'inlining.cpp',
  'metal/dialect.cpp',
  'names.cpp',
  'opencl/dialect.cpp',
  'opencl/masked_moves.cpp',
  'opencl/names.cpp',
  'print.cpp',
)
