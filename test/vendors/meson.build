vendor_sources = executable(
  'vendor-sources',
  'sources.cpp',
  include_directories: '../../examples',
  dependencies: harness_interface,
  override_options: test_options,
  build_by_default: false,
)

vendors_test = executable(
  'vendors-test',
  'description_test.cpp',
  'devices_test.cpp',
  'products_test.cpp',
  'stand_ins_test.cpp',
  '../matrix/matrix.cpp',
  include_directories: '../../examples',
  cpp_args: '-DTW_STAND_INS="@0@"'.format(meson.current_source_dir() / 'stand_ins.cl'),
  dependencies: harness_dep,
  override_options: test_options,
)
test('vendors', vendors_test, args: '--test-suite-exclude=intel', suite: 'host', timeout: 600)
test('stand-ins for other vendors', vendors_test, args: '--test-suite=intel', suite: 'intel', timeout: 600)
if build_tool and not meson.is_cross_build()
  test('the tilewright command', find_program('tool_test.sh'), args: tool_program, suite: 'slow', timeout: 600)
endif
