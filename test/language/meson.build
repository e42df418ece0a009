language_tests += files(
  'cases.cpp',
  'cast_test.cpp',
  'control_test.cpp',
  'float_test.cpp',
  'integer_test.cpp',
  'pitfalls_test.cpp',
  'programs_test.cpp',
  'reduction_test.cpp',
  'sampler_test.cpp',
  'text_test.cpp',
  'tile_test.cpp',
  'work_group_test.cpp',
)
