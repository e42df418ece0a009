doctest = dependency('doctest')
test_headers = include_directories('.')
# Tests spend their time in the library and the drivers, so optimising them only slows the build.
test_options = ['optimization=0']

subdir('harness')

# Each folder adds its sources under its name, and gets one executable.
host_tests = {}  # Need no device.
device_tests = {}  # Run on the default device.
language_tests = []  # Run on the interpreter and on every driver.
foreach folder : [
  'support',
  'layout',
  'ir',
  'writer',
  'passes',
  'print',
  'compile',
  'interpret',
  'runtime',
  'language',
  'fuzz',
  'examples',
]
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

foreach suite, tests : {'host': host_tests, 'device': device_tests}
  foreach name, sources : tests
    program = executable(
      name + '-test',
      sources,
      dependencies: harness_dep,
      override_options: test_options,
    )
    test(name, program, suite: suite, timeout: 600)
  endforeach
endforeach

if language_tests.length() > 0
  language = executable(
    'language-test',
    language_tests,
    dependencies: harness_dep,
    override_options: test_options,
  )
  test('language', language, timeout: 600)
endif
