examples_test = executable(
  'examples-test',
  files(
    'bench_reference_test.cpp',
    'fused_test.cpp',
    'gemm_test.cpp',
    'idx_test.cpp',
    'search_test.cpp',
  ),
  dependencies: [harness_dep, bench_reference_dep, nearest_dep, zlib],
  override_options: test_options,
)
test('examples', examples_test, suite: 'device', priority: 2, timeout: 1800)
test('demo', find_program('demo_test.sh'), args: nearest_neighbour, suite: 'device', timeout: 300)
foreach name, program : lessons
  is_tuning = name == '07_tuning'
  test(
    'lesson ' + name,
    is_tuning ? find_program('tuning_test.sh') : program,
    args: is_tuning ? [program] : [],
    workdir: meson.current_build_dir(),
    suite: 'device',
    timeout: 300,
  )
endforeach
test('own runtime', own_runtime, suite: 'device')
test('three languages', find_program('three_languages_test.sh'), args: three_languages, suite: 'host')
test('chart', find_program('chart_test.py'), args: files('../../bench/chart.py'), suite: 'host')

# A benchmark fails if its kernels' results are wrong. CLBlast takes long to build its own.
bench_runs = {
  'gemm': ['gemm', '--shape', '203,301,141'],
  'gemm-i8': ['gemm', '--shape', '203,301,144', '--dtype', 'i8', '--transpose-b'],
  'linear_gelu': ['linear_gelu', '--shape', '203,301,141', '--dtype', 'f16'],
  'spellings': ['spellings', '--shape', '70,90,100', '--blocks', '32,32,16'],
  'fused': ['fused', '--kernel', 'swiglu', '--shape', '70,90,100'],
  'attention': ['attention', '--shape', '2,2,203,64', '--dtype', 'f16', '--causal'],
  'layers': ['layers', '--kernel', 'encoder', '--shape', '2,19,48,3,70'],
  'filter': ['classics', '--kernel', 'harris', '--shape', '37,75', '--blocks', '2,8,1'],
  'min_plus': ['classics', '--kernel', 'min_plus', '--shape', '128', '--blocks', '32,32,8'],
  'int4': ['quantised', '--kernel', 'int4', '--shape', '3,80,256'],
  'fp8': ['quantised', '--kernel', 'fp8', '--shape', '20,48,80'],
  'fusion': ['fusion', '--shape', '203,2301'],
  'conv': ['conv', '--shape', '2,9,11,20,24'],
  'softmax': ['softmax', '--shape', '20,301'],
  'layer_norm': ['layer_norm', '--shape', '20,301'],
  'reduce': ['reduce', '--shape', '20,301'],
  'transpose': ['transpose', '--shape', '203,301'],
  'launch': ['launch'],
  'nearest': ['nearest', '--shape', '203,301,141'],
}
test(
  'bench refuses a layer with no result',
  find_program('sh'),
  args: ['-c', '"$0" layers --kernel conv --shape 1,5,4,4,3,3,9,1 2>&1 | grep "larger than"', bench],
  suite: 'slow',
)
foreach name, arguments : bench_runs
  test(
    'bench-' + name,
    bench,
    args: arguments + ['--rounds', '1', '--skip', 'clblast', '--json'],
    suite: 'slow',
    timeout: 300,
  )
endforeach
test('bench-startup', bench, args: ['startup', '--rounds', '1'], suite: 'slow', timeout: 300)

subdir('resnet')

# These need other people's libraries, which `./dev test --suite neighbours` installs.
test(
  'PyOpenCL',
  find_program('/usr/bin/python3', 'python3', required: false, disabler: true),
  args: [files('../../examples/neighbours/pyopencl_array.py'), pyopencl_kernels],
  env: {'PYOPENCL_NO_CACHE': '1'},
  suite: 'neighbours',
  timeout: 300,
)
if opencv.found()
  test('OpenCV', opencv_umat, env: {'OPENCV_OPENCL_DEVICE': ':CPU:', 'OPENCV_OPENCL_CACHE_ENABLE': '0'}, suite: 'neighbours', timeout: 300)
endif
if build_chat
  test(
    'chat',
    find_program('sh'),
    args: ['-c', 'exec "${TILEWRIGHT_GGUF_PYTHON:-python3}" "$@"', 'sh', files('chat_test.py'), chat],
    suite: 'neighbours',
    timeout: 600,
  )
endif
