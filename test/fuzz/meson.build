device_tests += {'regressions': files('regressions_test.cpp')}

if cli11.found() and is_posix
  fuzz = executable(
    'tilewright-fuzz',
    'coverage.cpp',
    'main.cpp',
    link_with: random_kernels,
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
  more_runs = {
    'on the runtime of Intel': ['intel', ['--own-target-only', '--count', '600', '--device-every', '20']],
    # Its compiler crashes on seed 18.
    'in subgroups': ['intel', ['--subgroups', '--seed', '19', '--count', '31']],
    'products in subgroups': ['intel', ['--subgroups', '--products', '--count', '3']],
    'for other vendors': ['slow', ['--vendors', '--count', '100']],
    'products for other vendors': ['slow', ['--vendors', '--products', '--count', '16']],
  }
  foreach name, run : more_runs
    test('fuzz ' + name, fuzz, args: run[1], suite: run[0], is_parallel: false, timeout: 900)
  endforeach
  test(
    'fuzz products',
    fuzz,
    args: ['--products', '--count', '100', '--device', 'none'],
    suite: 'device',
    is_parallel: false,
    timeout: 600,
  )
endif
