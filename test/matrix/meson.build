matrix = executable(
  'matrix-test',
  'attention_test.cpp',
  'fusion_test.cpp',
  'gemm_test.cpp',
  'matrix.cpp',
  'pipeline_test.cpp',
  'producer_test.cpp',
  'spelling_test.cpp',
  'trial.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
test(
  'matrix on the interpreter',
  matrix,
  suite: 'host',
  env: {'TILEWRIGHT_TEST_BACKENDS': 'lowered'},
  priority: 1,
  timeout: 900,
)
# A CPU's driver would spend minutes compiling the other cases, and has no tensor cores to check.
test(
  'matrix on the default device',
  matrix,
  args: '--test-case=every row*',
  suite: 'device',
  env: {'TILEWRIGHT_TEST_BACKENDS': 'device'},
  timeout: 600,
)
