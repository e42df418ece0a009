examples_test = executable(
  'examples-test',
  files('bench_reference_test.cpp', 'gemm_test.cpp', 'idx_test.cpp', 'search_test.cpp'),
  dependencies: [harness_dep, bench_reference_dep, nearest_dep, zlib],
  override_options: test_options,
)
test('examples', examples_test, suite: 'device', timeout: 600)
test('demo', find_program('demo_test.sh'), args: nearest_neighbour, suite: 'device', timeout: 300)

# A benchmark fails if its kernels' results are wrong. CLBlast takes long to build its own.
foreach name : ['gemm', 'nearest']
  test(
    'bench-' + name,
    bench,
    args: [name, '--shape', '203,301,141', '--rounds', '1', '--skip', 'clblast', '--json'],
    suite: 'device',
    timeout: 300,
  )
endforeach
