project('hana', version: '1.74.0', license: 'BSL-1.0')

hana_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
)
