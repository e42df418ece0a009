project('dlpack', version: '0.6', license: 'Apache-2.0')

dlpack_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
)
