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
storage_runs = {
  'the interpreter': ['host', {'TILEWRIGHT_TEST_BACKENDS': 'interpreter,lowered'}],
  'the default device': ['device', {'TILEWRIGHT_TEST_BACKENDS': 'device'}],
}
foreach name, run : storage_runs
  test(
    'storage on ' + name,
    storage,
    args: '--test-suite-exclude=exhaustive',
    suite: run[0],
    env: run[1],
    timeout: 1200,
  )
  test(
    'every format on ' + name,
    storage,
    args: '--test-suite=exhaustive',
    suite: 'slow',
    env: run[1],
    priority: 2,
    timeout: 2400,
  )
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
