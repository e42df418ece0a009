project('opencl-clhpp', version: '2023.02.06', license: 'Apache-2.0')

opencl_clhpp_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
)
