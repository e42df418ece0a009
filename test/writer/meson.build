writer_mistakes = files('mistakes.cpp')
host_tests += {
  'writer': writer_mistakes + files(
    'access_test.cpp',
    'divergence_test.cpp',
    'group_size_test.cpp',
    'handles_test.cpp',
    'loops_test.cpp',
    'operations_test.cpp',
  ),
}
test(
  'writer mistakes',
  must_not_compile,
  args: [meson.global_build_root(), writer_mistakes],
  suite: 'build',
  timeout: 300,
)
