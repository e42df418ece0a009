core_sources += files(
  'builder.cpp',
  'dump.cpp',
  'evaluate.cpp',
  'function.cpp',
  'host_expression.cpp',
  'kernel.cpp',
  'launch.cpp',
  'opcode.cpp',
  'type_rules.cpp',
  'verify.cpp',
)
