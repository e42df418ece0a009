runtime = static_library(
  'tilewright',
  'abilities.cpp',
  'compiled_kernel.cpp',
  'device.cpp',
  'discovery.cpp',
  'event.cpp',
  'extents.cpp',
  'launcher.cpp',
  'opencl.cpp',
  'probes.cpp',
  'program.cpp',
  'ptxas_log.cpp',
  'tensor.cpp',
  'typed_kernel.cpp',
  include_directories: private_headers,
  dependencies: [core_dep, fmt, opencl, clhpp, dependency('threads')],
)
# The whole library.
tilewright_dep = declare_dependency(link_with: runtime, dependencies: core_dep)
