device_tests += {'regressions': files('regressions_test.cpp')}

if cli11.found() and is_posix
  fuzz = executable(
    'tilewright-fuzz',
    'compare.cpp',
    'coverage.cpp',
    'expressions.cpp',
    'formats.cpp',
    'main.cpp',
    'memory.cpp',
    'products.cpp',
    'random.cpp',
    'statements.cpp',
    'tiles.cpp',
    dependencies: [harness_dep, cli11],
    override_options: test_options,
  )
  test(
    'fuzz',
    fuzz,
    args: ['--count', '600', '--device-every', '40'],
    suite: 'device',
    is_parallel: false,
    timeout: 600,
  )
  test(
    'fuzz formats',
    fuzz,
    args: ['--formats', '--count', '600', '--device-every', '20'],
    suite: 'slow',
    is_parallel: false,
    timeout: 900,
  )
  test(
    'fuzz over the stand-in for Metal',
    fuzz,
    args: ['--device', 'metal', '--count', '600', '--device-every', '5'],
    suite: 'slow',
    is_parallel: false,
    timeout: 900,
  )
  test(
    'fuzz products',
    fuzz,
    args: ['--products', '--count', '100', '--device', 'none'],
    suite: 'device',
    is_parallel: false,
    timeout: 600,
  )
endif
