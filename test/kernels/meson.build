kernels_test = executable(
  'kernels-test',
  'attention_options_test.cpp',
  'attention_test.cpp',
  'cost_model_test.cpp',
  'decoder_test.cpp',
  'elementwise_test.cpp',
  'gemm_test.cpp',
  'integer_products_test.cpp',
  'long_sums_test.cpp',
  'movement_test.cpp',
  'numbers.cpp',
  'operators_test.cpp',
  'pictures_test.cpp',
  'problem.cpp',
  'quantised_test.cpp',
  'recipes_test.cpp',
  'reduction_test.cpp',
  'streaming_test.cpp',
  'targets_test.cpp',
  cpp_args: '-DTW_GGML_BLOCKS="@0@"'.format(meson.current_source_dir() / 'ggml_blocks.txt'),
  dependencies: harness_dep,
  override_options: test_options,
)
# Cases in doctest's suite `host` use no device, and those in `device` no interpreter. A driver takes
# long to build each kernel, so only those in `sample` run on it by default.
kernels_runs = {
  'on the interpreter': ['host', 'interpreter,lowered', '--test-suite-exclude=device,targets,vendors'],
  'for every named target': ['slow', 'interpreter', '--test-suite=targets'],
  'sampled on the default device': ['device', 'device', '--test-suite=device,sample'],
  'on the default device': ['slow', 'device', '--test-suite-exclude=host,device,sample,targets,vendors'],
  'for other vendors': ['slow', 'vendors', '--test-suite=sample,vendors'],
  'sampled on the runtime of Intel': ['intel', 'subgroups', '--test-suite=sample'],
}
foreach name, run : kernels_runs
  test(
    'ready-made kernels ' + name,
    kernels_test,
    args: run[2],
    suite: run[0],
    env: {'TILEWRIGHT_TEST_BACKENDS': run[1]},
    timeout: 1800,
  )
endforeach

primitives_test = executable('primitives-test', 'primitives_test.cpp', dependencies: harness_dep, override_options: test_options)
sampled = 'lines are reduced*,a sort takes*,a primitive names*'
test('sampled primitives', primitives_test, args: '--test-case=' + sampled, suite: 'device', timeout: 600)
test('primitives', primitives_test, args: '--test-case-exclude=' + sampled, suite: 'slow', timeout: 600)
