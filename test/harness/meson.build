doctest_main = static_library(
  'doctest-main',
  'main.cpp',
  dependencies: doctest,
  override_options: test_options,
)
# For tests of the core library, which may use its private headers.
unit_test_dep = declare_dependency(
  link_with: doctest_main,
  include_directories: [private_headers, test_headers],
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  dependencies: [core_dep, doctest, fmt],
)

# For tests that run kernels on every back end.
harness_dep = declare_dependency(dependencies: [unit_test_dep, tilewright_dep])
