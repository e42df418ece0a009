typed_kernel_mistakes = files('typed_kernel_mistakes.cpp')
host_tests += {'runtime-host': files('abilities_test.cpp', 'ptxas_log_test.cpp')}
device_tests += {
  'runtime': typed_kernel_mistakes + files(
    'device_test.cpp',
    'driver_test.cpp',
    'launcher_test.cpp',
    'tensor_test.cpp',
    'typed_kernel_test.cpp',
  ),
}
test(
  'typed kernel mistakes',
  must_not_compile,
  args: [meson.global_build_root(), typed_kernel_mistakes],
  suite: 'build',
  timeout: 300,
)

# The loader looks for drivers once, so this needs a process of its own, and a folder with none.
test(
  'no device',
  executable(
    'no-device-test',
    'no_device_test.cpp',
    dependencies: harness_dep,
    override_options: test_options,
  ),
  env: {'OCL_ICD_VENDORS': meson.current_source_dir(), 'OCL_ICD_FILENAMES': ''},
  suite: 'device',
)
