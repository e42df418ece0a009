typed_kernel_mistakes = files('typed_kernel_mistakes.cpp')
host_tests += {
  'runtime-host': files(
    'abilities_test.cpp',
    'cache_folder_test.cpp',
    'driver_text_test.cpp',
    'ptxas_log_test.cpp',
  ),
}
if not is_posix # The others fork, or set the limits of a process.
  subdir_done()
endif

runtime_test = executable(
  'runtime-test',
  typed_kernel_mistakes,
  'bindings_test.cpp',
  'cache_test.cpp',
  'device_test.cpp',
  'driver_test.cpp',
  'embedding_test.cpp',
  'formats_test.cpp',
  'gates_test.cpp',
  'launcher_test.cpp',
  'limits_test.cpp',
  'tensor_test.cpp',
  'typed_kernel_test.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
test('runtime', runtime_test, args: '--test-suite-exclude=slow', suite: 'device', timeout: 1200)
test('runtime at length', runtime_test, args: '--test-suite=slow', suite: 'slow', timeout: 1200)
# Threads get as little under `ulimit -s unlimited`, which a hard limit may forbid.
if not meson.is_cross_build() # A shell cannot start the program then.
  test(
    'small stacks',
    find_program('sh'),
    args: ['-c', 'ulimit -s 2048 && exec "$0" "$1"', runtime_test, '--test-case=*stack can hold*'],
    suite: 'device',
    timeout: 600,
  )
endif

# Small, so that a build under ThreadSanitizer is quick. Its end is a test too.
lifetime_test = executable(
  'lifetime-test',
  'threads_test.cpp',
  'exit_test.cpp',
  'fork_test.cpp',
  'prepared_test.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
test('threads', lifetime_test, args: '--source-file=*threads_test*', suite: 'threads', timeout: 600)
test('prepared', lifetime_test, args: '--source-file=*prepared_test*', suite: 'threads', timeout: 600)
test('fork', lifetime_test, args: '--source-file=*fork_test*', suite: 'device', timeout: 600)
foreach name, case : {'exit': 'static handles*', 'gated exit': 'the process exits*'}
  test(name, lifetime_test, args: '--test-case=' + case, suite: 'device', timeout: 600)
endforeach
if find_program('oclgrind', required: get_option('extra_drivers')).found()
  test(
    'exit under Oclgrind',
    under_oclgrind,
    # It runs commands within a flush, which therefore waits for user events.
    args: [lifetime_test, '--test-case=static handles*'],
    suite: 'device',
    timeout: 600,
  )
endif

test(
  'typed kernel mistakes',
  must_not_compile,
  args: [meson.global_build_root(), typed_kernel_mistakes],
  suite: 'build',
  timeout: 300,
)

test(
  'mock driver',
  executable(
    'mock-driver-test',
    'mock_driver.cpp',
    'mock_driver_test.cpp',
    dependencies: harness_dep,
    export_dynamic: true,
    override_options: test_options + ['unity=off'],
  ),
  env: {'POCL_DEVICES': 'pthread pthread', 'TILEWRIGHT_DEVICE': 'pocl'},
  suite: 'device',
  timeout: 600,
)

no_device_test = executable(
  'no-device-test',
  'no_device_test.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
# This folder has no driver.
no_opencl = {'OCL_ICD_VENDORS': meson.current_source_dir(), 'OCL_ICD_FILENAMES': ''}
no_egl = {'__EGL_VENDOR_LIBRARY_DIRS': meson.current_source_dir()}
foreach name, env : {'no driver': no_opencl + no_egl, 'a broken driver': no_opencl}
  test(name, no_device_test, args: '--test-case=with @0@*'.format(name), env: env, suite: 'device')
endforeach
if not meson.is_cross_build()
  test('no loader', find_program('no_loader_test.sh'), args: no_device_test, suite: 'device')
endif
