core_sources += files(
  'builder.cpp',
  'dump.cpp',
  'evaluate.cpp',
  'function.cpp',
  'host_expression.cpp',
  'kernel.cpp',
  'opcode.cpp',
  'rewriter.cpp',
  'signature.cpp',
  'stage.cpp',
  'type_rules.cpp',
  'verify.cpp',
)
