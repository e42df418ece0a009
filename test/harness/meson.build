harness_main = static_library(
  'harness-main',
  'main.cpp',
  metal_sources,
  cpp_args: metal_args,
  dependencies: harness_interface,
  override_options: test_options + ['unity=off'], # main.cpp must be the first to include doctest.
)
# The library with its private headers, doctest with its `main`, and the harness.
harness_dep = declare_dependency(
  link_with: [harness_main, harness],
  link_args: metal_link_args,
  dependencies: harness_interface,
)

must_not_compile = find_program('must_not_compile.py')
under_oclgrind = find_program('under_oclgrind.sh')

host_tests += {'harness': files('harness_test.cpp')}
