project(
  'opencl-icd-loader',
  'c',
  version: '2023.02.06',
  license: 'Apache-2.0',
  default_options: ['warning_level=0', 'werror=false'],
)
if host_machine.system() == 'windows'
  error('This overlay builds only the loader for Unix. On Windows, install an OpenCL SDK.')
endif

config = configuration_data()
config.set('HAVE_SECURE_GETENV', meson.get_compiler('c').has_function('secure_getenv'))
configure_file(output: 'icd_cmake_config.h', configuration: config)

# The loader's dispatch table must match the headers of its own release.
headers = subproject('opencl-headers').get_variable('opencl_headers_dep')
loader = static_library(
  'OpenCL',
  'loader/icd.c',
  'loader/icd_dispatch.c',
  'loader/icd_dispatch_generated.c',
  'loader/linux/icd_linux.c',
  'loader/linux/icd_linux_envvars.c',
  include_directories: 'loader',
  c_args: [
    '-DCL_TARGET_OPENCL_VERSION=300',
    '-DOPENCL_ICD_LOADER_VERSION_MAJOR=3',
    '-DOPENCL_ICD_LOADER_VERSION_MINOR=0',
    '-DOPENCL_ICD_LOADER_VERSION_REV=5',
  ],
  dependencies: [headers, dependency('threads'), dependency('dl')],
)
opencl_dep = declare_dependency(link_with: loader, dependencies: headers)
