resnet_test = executable(
  'resnet-test',
  files('network_test.cpp', 'reading_test.cpp'),
  dependencies: [harness_dep, resnet_dep, stb],
  override_options: test_options,
)
test('ResNet', resnet_test, args: '--test-suite-exclude=textures', suite: 'device', timeout: 600)
test('ResNet on textures', resnet_test, args: '--test-suite=textures', suite: 'slow', timeout: 600)
test('classify', find_program('classify_test.py'), args: classify, suite: 'slow', timeout: 300)
if build_gles and get_option('extra_drivers').allowed()
  on_gles = {'TILEWRIGHT_DEVICE': 'gles'}
  test('ResNet on OpenGL ES', resnet_test, suite: 'slow', env: on_gles, timeout: 600)
endif
