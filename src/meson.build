public_headers = include_directories('../include')
private_headers = include_directories('.')

core_sources = []
foreach layer : ['support', 'layout', 'ir', 'target', 'artifact', 'writer', 'passes', 'print', 'compile', 'interpret']
  subdir(layer)
endforeach

# Writing, lowering, printing and interpreting: it links no OpenCL.
core = static_library(
  'tilewright-core',
  core_sources,
  include_directories: [public_headers, private_headers],
  dependencies: [hana, fmt],
)
core_dep = declare_dependency(
  link_with: core,
  include_directories: public_headers,
  dependencies: hana,
)

subdir('runtime')
