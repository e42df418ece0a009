core_sources += files(
  'builder.cpp',
  'dump.cpp',
  'function.cpp',
  'kernel.cpp',
  'opcode.cpp',
  'type_rules.cpp',
  'verify.cpp',
)
