glslang = find_program('glslangValidator', required: extra_drivers)
if not glslang.found()
  subdir_done()
endif

validated = find_program('validated.sh')
# llvmpipe's optimiser takes minutes over kernels with hundreds of stores.
unoptimised = {'GALLIVM_PERF': 'nopt'}
on_gles = {'TILEWRIGHT_TEST_BACKENDS': 'device', 'TILEWRIGHT_DEVICE': 'gles'}
gles_test = executable(
  'gles-test',
  'device_test.cpp',
  'host_test.cpp',
  'lowering_test.cpp',
  'math_test.cpp',
  dependencies: harness_dep,
  override_options: test_options,
)
test(
  'OpenGL ES',
  validated,
  args: [glslang.full_path(), gles_test],
  suite: 'device',
  env: on_gles,
  timeout: 600,
)
foreach name : ['exit', 'fork', 'prepared']
  test(
    name + ' on OpenGL ES',
    lifetime_test,
    args: '--source-file=*@0@_test*'.format(name),
    suite: 'device',
    env: on_gles,
    timeout: 600,
  )
endforeach
test(
  'drivers on OpenGL ES',
  validated,
  args: [glslang.full_path(), drivers_test] + driver_cases,
  suite: 'device',
  env: on_gles,
  timeout: 600,
)

slow_runs = {
  'language on OpenGL ES': [on_gles + unoptimised, [language]],
  'storage on OpenGL ES': [on_gles + unoptimised, [storage, '--test-suite-exclude=exhaustive']],
  'language lowered for GLSL': [{'TILEWRIGHT_TEST_BACKENDS': 'glsl'}, [language]],
}
if cli11.found()
  kernels = ['--device', 'gles', '--count', '600', '--device-every', '18']
  formats = ['--device', 'gles', '--formats', '--seed', '2', '--count', '30', '--device-every', '1']
  slow_runs += {
    'fuzz on OpenGL ES': [unoptimised, [fuzz] + kernels],
    'fuzz formats on OpenGL ES': [unoptimised, [fuzz] + formats],
  }
endif
if build_programs
  demo_on_gles = executable(
    'gles-demo-test',
    'demo_test.cpp',
    dependencies: [harness_dep, nearest_dep],
    override_options: test_options,
  )
  slow_runs += {'demo on OpenGL ES': [{}, [demo_on_gles]]}
endif
foreach name, run : slow_runs
  arguments = [glslang.full_path()] + run[1]
  test(name, validated, args: arguments, suite: 'slow', env: run[0], timeout: 2400)
endforeach
