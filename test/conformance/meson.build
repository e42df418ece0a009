# What the tests share with `tilewright check`: the harness, the language's cases and random kernels.
test_headers = include_directories('..')
# They spend their time in the library and the drivers, so optimising them only slows the build.
test_options = ['optimization=0']

harness_interface = declare_dependency(
  include_directories: [private_headers, test_headers],
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  dependencies: [tilewright_dep, doctest, needs['host']['core'], needs['host']['runtime']],
)
harness = static_library(
  'harness',
  '../harness/array.cpp',
  '../harness/backend.cpp',
  '../harness/checks.cpp',
  '../harness/run.cpp',
  dependencies: harness_interface,
  override_options: test_options + ['unity=off'], # The fuzzer links no doctest.
)
conformance_cases = static_library(
  'conformance-cases',
  '../language/atomic_test.cpp',
  '../language/cases.cpp',
  '../language/cast_test.cpp',
  '../language/control_test.cpp',
  '../language/float_test.cpp',
  '../language/in_place_test.cpp',
  '../language/integer_test.cpp',
  '../language/low_bit_test.cpp',
  '../language/math_test.cpp',
  '../language/pictures_test.cpp',
  '../language/pitfalls_test.cpp',
  '../language/programs_test.cpp',
  '../language/rearranging_test.cpp',
  '../language/reduction_test.cpp',
  '../language/repeating_test.cpp',
  '../language/sampler_test.cpp',
  '../language/scan_test.cpp',
  '../language/text_test.cpp',
  '../language/tile_test.cpp',
  '../language/unset_test.cpp',
  '../language/work_group_test.cpp',
  dependencies: harness_interface,
  override_options: test_options,
)
random_kernels = static_library(
  'random-kernels',
  '../fuzz/compare.cpp',
  '../fuzz/expressions.cpp',
  '../fuzz/formats.cpp',
  '../fuzz/memory.cpp',
  '../fuzz/products.cpp',
  '../fuzz/random.cpp',
  '../fuzz/statements.cpp',
  '../fuzz/tiles.cpp',
  dependencies: harness_interface,
  override_options: test_options,
  build_by_default: false,
)
