public_headers = include_directories('../include')
private_headers = include_directories('.')

core_sources = []
foreach layer : ['support', 'layout', 'ir', 'target', 'analysis', 'abi', 'writer', 'transforms', 'lower', 'print', 'compile', 'interpret', 'vendors', 'kernels']
  subdir(layer)
endforeach

# Each source is compiled once, into an archive. The tests link those, and so reach private names.
# The core writes, lowers, prints and interprets. It links no OpenCL.
core = static_library(
  'tilewright-core',
  core_sources,
  include_directories: [public_headers, private_headers],
  dependencies: [hana, fmt],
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
    'links': [fmt],
  },
}

if build_runtime
  runtime_sources = kernel_launchers
  runtime_args = []
  subdir('runtime')
  subdir('tune')
  runtime = static_library(
    'tilewright',
    runtime_sources,
    cpp_args: runtime_args,
    include_directories: private_headers,
    dependencies: [core_dep, fmt, runtime_libraries, runtime_headers],
    gnu_symbol_visibility: 'inlineshidden',
    install: true,
  )
  tilewright_dep = declare_dependency(link_with: runtime, dependencies: core_dep)
  libraries += {
    'tilewright': {
      'description': 'Writes, runs and tunes tile kernels',
      'archives': [runtime, core],
      'links': [fmt] + runtime_libraries,
    },
  }
endif
