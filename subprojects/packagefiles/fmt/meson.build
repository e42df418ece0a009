project(
  'fmt',
  'cpp',
  version: '9.1.0',
  license: 'MIT',
  default_options: ['warning_level=0', 'werror=false'],
)

headers = include_directories('include', is_system: true)
fmt_dep = declare_dependency(
  link_with: static_library('fmt', 'src/format.cc', include_directories: headers, build_by_default: false),
  include_directories: headers,
)
