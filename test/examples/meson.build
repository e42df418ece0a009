examples_test = executable(
  'examples-test',
  files('bench_reference_test.cpp', 'gemm_test.cpp', 'idx_test.cpp', 'search_test.cpp'),
  dependencies: [harness_dep, bench_reference_dep, nearest_dep, zlib],
  override_options: test_options,
)
test('examples', examples_test, suite: 'device', timeout: 600)
