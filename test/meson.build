is_posix = host_machine.system() != 'windows'

# These suites run only when `--suite` names them.
add_test_setup(
  'default',
  exclude_suites: ['slow', 'intel', 'neighbours', 'packaging'],
  is_default: true,
  # No test touches the user's cache. It is off too, since PoCL compiles again to give a binary.
  env: {'TILEWRIGHT_CACHE_DIR': meson.current_build_dir() / 'cache', 'TILEWRIGHT_CACHE_MB': '0'},
)

test('layers', find_program('layers.sh'), args: meson.project_source_root(), suite: 'build')

# Each folder adds its sources under its name, and gets one executable.
host_tests = {}  # Need no device.
device_tests = {}  # Run on the default device.
subdir('metal')
subdir('harness')
foreach folder : [
  'support',
  'layout',
  'ir',
  'writer',
  'lower',
  'print',
  'compile',
  'interpret',
  'runtime',
  'tune',
  'matrix',
  'storage',
  'kernels',
  'fuzz',
  'drivers',
  'vendors',
  'docs',
  'onnx',
  'packaging',
]
  subdir(folder)
endforeach
if build_programs
  subdir('aot')
  subdir('examples')
endif

foreach suite, tests : {'host': host_tests, 'device': device_tests}
  foreach name, sources : tests
    program = executable(
      name + '-test',
      sources,
      dependencies: harness_dep,
      override_options: test_options,
    )
    # The sanitizers run the host suite, and no driver is built for them.
    env = suite == 'host' ? {'TILEWRIGHT_TEST_BACKENDS': 'interpreter,lowered'} : {}
    test(name, program, suite: suite, env: env, timeout: 1200)
    if name == 'lower'
      test(
        'layouts, edge tiles and shuffles on the default device',
        program,
        args: '--source-file=*conversion_test*,*edge_tiles_test*,*shuffles_test*',
        suite: 'device',
        env: {'TILEWRIGHT_TEST_BACKENDS': 'device'},
        timeout: 600,
      )
    endif
  endforeach
endforeach

language = executable(
  'language-test',
  link_whole: conformance_cases,
  dependencies: harness_dep,
  override_options: test_options,
)
language_runs = {
  'the interpreter': ['host', {'TILEWRIGHT_TEST_BACKENDS': 'interpreter,lowered'}],
  'the default device': ['device', {'TILEWRIGHT_TEST_BACKENDS': 'device'}],
}
extra_drivers = get_option('extra_drivers')
has_rusticl = not meson.is_cross_build() and import('fs').exists('/etc/OpenCL/vendors/rusticl.icd')
if extra_drivers.require(has_rusticl, error_message: 'Rusticl is not installed').allowed()
  rusticl = {
    'TILEWRIGHT_TEST_BACKENDS': 'device',
    'TILEWRIGHT_DEVICE': 'rusticl',
    'RUSTICL_ENABLE': 'llvmpipe',
  }
  # Its compiler takes minutes over these cases, and seconds over all the others.
  heavy = 'matmul with any*,integer operators wrap*,products of bytes and*,*error bounds,mirror*,sorting is*,batches of*'
  foreach suite, run : {
    'device': ['language', '--test-case-exclude='],
    'slow': ['arithmetic', '--test-case='],
  }
    name = run[0] + ' on Rusticl'
    test(name, language, args: run[1] + heavy, suite: suite, env: rusticl, priority: 1, timeout: 1800)
  endforeach
  test('drivers on Rusticl', drivers_test, args: driver_cases, suite: 'device', env: rusticl, timeout: 600)
  test('primitives on Rusticl', primitives_test, suite: 'slow', env: rusticl, timeout: 900)
  gaps = '--test-case=*launches on its gaps'
  test('gaps on Rusticl', lifetime_test, args: gaps, suite: 'device', env: rusticl, timeout: 600)
  images = '--test-case=*same values in a texture,*pass through images,*bilinear reads*'
  test('images on Rusticl', storage, args: images, suite: 'slow', env: rusticl, timeout: 600)
endif
# The long runs start first, so that the short ones fill the cores at the end.
foreach name, run : language_runs
  test('language on ' + name, language, suite: run[0], env: run[1], priority: 1, timeout: 1800)
endforeach
on_intel = {'TILEWRIGHT_TEST_BACKENDS': 'own,subgroups'}
test('language on the runtime of Intel', language, suite: 'intel', env: on_intel, priority: 1, timeout: 1800)
test('storage on the runtime of Intel', storage, suite: 'intel', env: {'TILEWRIGHT_TEST_BACKENDS': 'own'}, timeout: 600)
test('drivers on the runtime of Intel', drivers_test, args: driver_cases, suite: 'intel', env: on_intel, timeout: 600)
if is_posix
  on_metal = {'TILEWRIGHT_TEST_BACKENDS': 'metal'}
  metal = executable(
    'metal-test',
    metal_tests,
    include_directories: '../examples',
    dependencies: harness_dep,
    override_options: test_options,
  )
  foreach name, program : {'language': language, 'storage': storage, 'Metal': metal}
    test(name + ' over the stand-in for Metal', program, suite: 'slow', env: on_metal, timeout: 1800)
  endforeach
endif
if build_gles and is_posix
  subdir('gles')
endif
if find_program('oclgrind', required: extra_drivers).found()
  test(
    'language under Oclgrind',
    under_oclgrind,
    args: [language, '--test-suite=oclgrind'],
    suite: 'device',
    env: {'TILEWRIGHT_TEST_BACKENDS': 'device'},
    timeout: 1800,
  )
endif
