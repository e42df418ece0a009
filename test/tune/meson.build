tune_args = '-DTW_TUNING_FILES="@0@"'.format(meson.current_source_dir())
# One program, since most of the time to build it goes on the headers.
tune_test = executable(
  'tune-test',
  files('check_test.cpp', 'file_test.cpp', 'formula_test.cpp', 'search_test.cpp', 'space_test.cpp'),
  cpp_args: tune_args,
  dependencies: harness_dep,
  override_options: test_options,
)
test('tuning files', tune_test, args: '--test-suite-exclude=device', suite: 'host')
test('tuner', tune_test, args: '--test-suite=device', suite: 'device', timeout: 600)
