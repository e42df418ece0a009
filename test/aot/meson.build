generator = executable(
  'aot-generator',
  'generator.cpp',
  cpp_args: '-DTW_TUNING_FILE="@0@"'.format(meson.current_source_dir() / 'tuning.json'),
  include_directories: test_headers,
  dependencies: tilewright_dep,
  override_options: test_options,
)
generated = {}
foreach name, targets : {
  'shipped': ['mali-g710', 'cpu-avx2', 'cpu-neon', 'opencl-1.2'],
  'hopper': ['nvidia-h100'],
}
  command = [generator, '@OUTPUT0@', targets]
  generated += {name: custom_target(output: [name + '.c', name + '.h'], command: command, depend_files: 'tuning.json')}
endforeach

aot_test = executable(
  'aot-test',
  'library_test.cpp',
  generated['shipped'],
  dependencies: [harness_dep, opencl],
  override_options: c_options + test_options,
)
test('ahead of time', aot_test, suite: 'device', timeout: 600)
test(
  'ahead of time with a setup function',
  executable('aot-setup-test', 'setup_test.c', generated['hopper'], dependencies: opencl, override_options: c_options),
  suite: 'host',
)
alias_target('generated-c', kernels, generated_launch, generated['shipped'], generated['hopper'])
