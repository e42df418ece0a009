# What users get: shared libraries, headers, and their descriptions for Meson, pkg-config and CMake.
build_shared = get_option('default_library') != 'static' and get_option('b_staticpic')

# Before 1.0, each minor release may change the interface.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]

install_subdir('../include/tilewright', install_dir: get_option('includedir'))

foreach name, parts : libraries
  linked = parts['archives']
  if build_shared
    # The runtime calls the core's private functions, so its library holds a copy of the core.
    linked = shared_library(
      name,
      link_whole: parts['archives'],
      link_language: 'cpp',
      version: meson.project_version(),
      soversion: abi_version,
      install: true,
    )
  endif
  meson.override_dependency(name, declare_dependency(link_with: linked, dependencies: headers_dep))
endforeach
