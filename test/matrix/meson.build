matrix = executable(
  'matrix-test',
  'attention_test.cpp',
  'fusion_test.cpp',
  'gemm_test.cpp',
  'matrix.cpp',
  'trial.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
foreach name, run : {'the interpreter': ['host', 'lowered'], 'the default device': ['device', 'device']}
  test(
    'matrix on ' + name,
    matrix,
    suite: run[0],
    env: {'TILEWRIGHT_TEST_BACKENDS': run[1]},
    timeout: 900,
  )
endforeach
