storage = executable(
  'storage-test',
  'border_test.cpp',
  'kernels_test.cpp',
  'layout_test.cpp',
  'link_test.cpp',
  'resource_test.cpp',
  'window_test.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
on_the_host = {'TILEWRIGHT_TEST_BACKENDS': 'interpreter,lowered'}
test('storage on the interpreter', storage, suite: 'host', env: on_the_host, timeout: 1200)
on_the_device = {'TILEWRIGHT_TEST_BACKENDS': 'device'}
foreach suite, filter : {'device': '--test-suite-exclude=exhaustive', 'slow': '--test-suite=exhaustive'}
  test('storage on the default device', storage, args: filter, suite: suite, env: on_the_device, timeout: 1800)
endforeach

clang = find_program('clang-19', 'clang', required: get_option('extra_drivers'))
if clang.found()
  front_end = executable(
    'front-end-test',
    'front_end_test.cpp',
    dependencies: harness_dep,
    override_options: test_options,
  )
  test(
    'named targets in clang',
    front_end,
    env: {'CLANG': clang.full_path()},
    workdir: meson.current_build_dir(),
    suite: 'slow',
    timeout: 600,
  )
endif
