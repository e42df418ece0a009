# What users get: shared libraries, headers, and their descriptions for Meson, pkg-config and CMake.
fs = import('fs')
pkgconfig = import('pkgconfig')
build_shared = get_option('default_library') != 'static' and get_option('b_staticpic')

# Before 1.0, each minor release may change the interface.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]

install_subdir('../include/tilewright', install_dir: get_option('includedir'))
# The wrap of Hana installs it there, since the system has none.
header_folders = hana_is_wrapped ? ['.', 'tilewright/hana'] : ['.']

exports = cpp.get_supported_link_arguments(
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
)

cmake_targets = []
foreach name, parts : libraries
  linked = parts['archives']
  shared_file = ''
  if build_shared
    # The runtime calls the core's private functions, so its library holds a copy of the core.
    linked = shared_library(
      name,
      link_whole: parts['archives'],
      link_language: 'cpp',
      link_args: exports,
      link_depends: 'exports.map',
      version: meson.project_version(),
      soversion: abi_version,
      install: true,
    )
    shared_file = fs.name(linked.full_path())
  endif
  meson.override_dependency(name, declare_dependency(link_with: linked, dependencies: headers_dep))

  archive_flags = []
  archive_files = []
  foreach archive : parts['archives']
    archive_flags += '-l' + archive.name()
    archive_files += fs.name(archive.full_path())
  endforeach
  for_static = archive_flags + parts['links']
  pkgconfig.generate(
    name: name,
    description: parts['description'],
    libraries: ['-L${libdir}', '-l' + name, hana] + (build_shared ? [] : for_static),
    libraries_private: for_static,
    subdirs: header_folders,
  )

  # What came from a wrap is inside the archives.
  system_libraries = []
  foreach link : parts['links']
    if link.found() and link.type_name() != 'internal'
      system_libraries += link.name() == 'threads' ? 'pthread' : link.name()
    endif
  endforeach
  cmake_targets += '_tilewright_import(@0@ "@1@" "@2@" "@3@")'.format(
    name.split('-')[-1],
    shared_file,
    ';'.join(archive_files),
    ';'.join(system_libraries),
  )
endforeach

# Meson's own helpers for these two files work only where CMake is installed.
prefix = get_option('prefix')
cmake_folder = get_option('libdir') / 'cmake/tilewright'
foreach file : ['tilewright-config.cmake', 'tilewright-config-version.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'abi_version': abi_version,
      'pointer_bytes': cpp.sizeof('void*'),
      'libdir': prefix / get_option('libdir'),
      'includedir': prefix / get_option('includedir'),
      'targets': '\n'.join(cmake_targets),
    },
    install_dir: cmake_folder,
  )
endforeach
install_data('tilewright-kernels.cmake', install_dir: cmake_folder)
