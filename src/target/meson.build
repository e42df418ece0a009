core_sources += files(
  'formats.cpp',
  'matrix_instructions.cpp',
  'target.cpp',
)
