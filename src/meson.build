public_headers = include_directories('../include')
private_headers = include_directories('.')

core_sources = []
foreach layer : ['support', 'layout', 'ir', 'target', 'analysis', 'abi', 'writer', 'transforms', 'lower', 'print', 'compile', 'interpret', 'vendors']
  subdir(layer)
endforeach
kernel_launchers = []
if get_option('kernels')
  subdir('kernels')
endif

# Each source is compiled once, into an archive. The tests link those, and so reach private names.
# The core writes, lowers, prints and interprets. It links no OpenCL.
core = static_library(
  'tilewright-core',
  core_sources,
  cpp_args: [
    get_option('interpreter') ? [] : ['-DTILEWRIGHT_WITHOUT_INTERPRETER'],
    build_runtime ? [] : ['-DTILEWRIGHT_WITHOUT_RUNTIME'],
  ],
  include_directories: [public_headers, private_headers],
  dependencies: [hana, needs['host']['core']],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
)
headers_dep = declare_dependency(include_directories: public_headers, dependencies: hana)
core_dep = declare_dependency(link_with: core, dependencies: headers_dep)

# For each library that users link: the archives that it consists of, and what those link.
libraries = {
  'tilewright-core': {
    'description': 'Writes tile kernels, and prints them as OpenCL C, GLSL ES or Metal',
    'archives': [core],
    'links': [],
  },
}

if build_runtime
  runtime_sources = kernel_launchers
  gles_sources = []
  subdir('runtime')
  subdir('tune')
  subdir('describe')
  subdir('aot')
  # These are last, since Windows' header defines many common words.
  runtime_sources += files('runtime/system/posix.cpp', 'runtime/system/windows.cpp')
  runtime = static_library(
    'tilewright',
    gles_sources,
    runtime_sources,
    cpp_args: build_gles ? ['-DTILEWRIGHT_HAS_GLES'] : [],
    include_directories: private_headers,
    dependencies: [core_dep, needs['host']['core'], needs['host']['runtime'], needs['host']['links']],
    gnu_symbol_visibility: 'inlineshidden',
    install: true,
  )
  tilewright_dep = declare_dependency(link_with: runtime, dependencies: core_dep)
  libraries += {
    'tilewright': {
      'description': 'Writes, runs and tunes tile kernels',
      'archives': [runtime, core],
      'links': needs['host']['links'],
    },
  }
endif

if 'build' in needs and 'runtime' in needs['build'] and build_runtime
  for_generators = static_library(
    'tilewright-native',
    core_sources,
    runtime_sources,
    include_directories: [public_headers, private_headers],
    dependencies: [needs['build']['hana'], needs['build']['core'], needs['build']['runtime'], needs['build']['links']],
    build_by_default: false,
    native: true,
  )
  meson.override_dependency(
    'tilewright',
    declare_dependency(link_with: for_generators, include_directories: public_headers, dependencies: needs['build']['hana']),
    native: true,
  )
endif
