tool_program = executable(
  'tilewright',
  'check.cpp', # It must be the first to include doctest.
  'bench.cpp',
  'info.cpp',
  'main.cpp',
  cpp_args: '-DTILEWRIGHT_VERSION="@0@"'.format(meson.project_version()),
  link_whole: conformance_cases,
  link_with: [random_kernels, harness],
  dependencies: [harness_interface, cli11],
  override_options: test_options,
  install: true,
)
