project('hana', version: '1.74.0', license: 'BSL-1.0')

hana_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
)

# Tilewright's installed headers include these. They stay clear of any other Boost in the prefix.
install_subdir('include/boost', install_dir: get_option('includedir') / 'tilewright/hana')
