# What drivers get wrong. The cases that need a device run on each one that is here.
drivers_test = executable(
  'drivers-test',
  'algebra_test.cpp',
  'lanes_test.cpp',
  'loops_test.cpp',
  'probes_test.cpp',
  'raw_code_test.cpp',
  'reports_test.cpp',
  'rounding_test.cpp',
  'table_test.cpp',
  cpp_args: '-DTILEWRIGHT_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: harness_dep,
  override_options: test_options,
)
test('drivers', drivers_test, args: '--test-suite-exclude=slow', suite: 'device', timeout: 600)
test('drivers at length', drivers_test, args: '--test-suite=slow', suite: 'slow', timeout: 600)

# Each of the other drivers runs these files, which need nothing of the default one.
driver_cases = [
  '--source-file=*algebra_test*,*lanes_test*,*loops_test*,*rounding_test*',
  '--test-suite-exclude=slow',
]
