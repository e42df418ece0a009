project(
  'tilewright',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=3',
    'optimization=2',
    'debug=false',
    'default_library=both',
    # Most of a file's time goes on the same headers and templates, so this is four times as fast.
    'unity=on',
    'unity_size=14',
  ],
)
cpp = meson.get_compiler('cpp')

# Clang 19 blames std::stable_sort's caller for a deprecation inside libstdc++ 12.
stable_sort = '#include <algorithm>\nvoid sort(int* p) { std::stable_sort(p, p + 2); }'
if not cpp.compiles(stable_sort, args: ['-std=c++20', '-Werror'], name: 'stable_sort is quiet')
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

# When it optimises, g++ 12 reports overflows that cannot happen in std::string's + and in fmt 9.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  add_project_arguments('-Wno-restrict', '-Wno-stringop-overflow', language: 'cpp')
endif

# The library needs only headers. Each comes from the system, or else from its wrap in subprojects/.
# Many distributions ship one with no description of its package.
runtime_packages = {
  'OpenCL-CLHPP': ['CL/opencl.hpp', []],
  'nlohmann_json': ['nlohmann/json.hpp', '>=3.11'],
  'dlpack': ['dlpack/dlpack.h', []],
  'libxxhash': ['xxhash.h', []],
}
# Our copies get namespaces of their own, so that a host may have any version of either.
private_copies = declare_dependency(
  compile_args: ['-DFMT_HEADER_ONLY', '-Dfmt=tilewright_fmt', '-Dnlohmann=tilewright_nlohmann'],
)

# A project that cross-compiles runs its generators of ahead-of-time kernels on the build machine.
compilers = {'host': cpp}
if meson.is_subproject() and meson.is_cross_build() and add_languages('cpp', native: true, required: false)
  compilers += {'build': meson.get_compiler('cpp', native: true)}
endif

needs = {}
foreach machine, compiler : compilers
  is_native = machine == 'build'
  # Meson's search for Boost misses an installation that is only headers.
  wants_hana_wrap = get_option('wrap_mode') == 'forcefallback' or 'hana' in get_option('force_fallback_for')
  if compiler.has_header('boost/hana.hpp') and not wants_hana_wrap
    hana = declare_dependency()
  else
    hana = dependency('boost', version: '>=1.74', fallback: ['hana', 'hana_dep'], native: is_native)
  endif
  if not is_native
    hana_is_wrapped = (wants_hana_wrap or not compiler.has_header('boost/hana.hpp')) and hana.type_name() == 'internal'
  endif
  fmt = dependency('fmt', version: '>=9.1', required: not compiler.has_header('fmt/format.h'), native: is_native)
  found = {'hana': hana, 'core': [private_copies, fmt.partial_dependency(compile_args: true, includes: true)]}

  # Without OpenCL's headers, only the core is built.
  has_opencl = get_option('runtime').allowed() and compiler.has_header('CL/cl.h')
  opencl_headers = dependency(
    'OpenCL-Headers',
    required: has_opencl ? false : get_option('runtime'),
    allow_fallback: not has_opencl,
    native: is_native,
  )
  if has_opencl or opencl_headers.found()
    headers = [opencl_headers]
    foreach name, package : runtime_packages
      is_required = not compiler.has_header(package[0], dependencies: opencl_headers.type_name() == 'internal' ? [] : opencl_headers)
      any = dependency(name, version: package[1], required: is_required, native: is_native)
      headers += any.partial_dependency(compile_args: true, includes: true)
    endforeach
    # Whoever links the runtime statically needs these too.
    is_windows = (is_native ? build_machine : host_machine).system() == 'windows'
    links = [dependency('threads', native: is_native)] + (is_windows ? [] : [dependency('dl', native: is_native)])
    found += {'runtime': headers, 'links': links}
  endif
  needs += {machine: found}
endforeach
hana = needs['host']['hana']
build_runtime = 'runtime' in needs['host']

gles = get_option('gles').require(build_runtime, error_message: 'it is a part of the runtime')
build_gles = cpp.has_header('EGL/egl.h', required: gles) and cpp.has_header('GLES3/gl31.h', required: gles)

subdir('src')
subdir('packaging')
if meson.is_subproject()
  subdir_done()
endif

# The examples and benchmarks need more, and are left out where the system lacks it.
is_whole = build_runtime and get_option('kernels') and get_option('interpreter')
programs = get_option('programs').require(is_whole, error_message: 'they need the runtime, the kernels and the interpreter')
fmt = dependency('fmt', version: '>=9.1', required: programs)
opencl = dependency('OpenCL', required: programs)
zlib = dependency('zlib', required: programs)
stb = dependency('stb', required: programs)
exif = dependency('libexif', required: programs)
tool = get_option('tool').require(is_whole, error_message: 'it needs the runtime, the kernels and the interpreter')
cli11 = dependency('CLI11', required: programs.enabled() or tool.enabled())
dl = dependency('dl', required: programs)
build_programs = true
foreach package : [fmt, opencl, zlib, stb, exif, cli11, dl]
  build_programs = build_programs and package.found()
endforeach
build_chat = build_programs and get_option('llama') != ''
if build_chat
  llama_folder = get_option('llama')
  llama = declare_dependency(
    compile_args: ['-isystem', llama_folder / 'include'],
    link_args: ['-L' + llama_folder / 'lib', '-Wl,-rpath,' + llama_folder / 'lib', '-lllama', '-lggml-base'],
  )
endif
if build_programs
  add_languages('c', native: false)
  c_options = ['c_std=c99', 'unity=off', 'optimization=1']
  runtime_headers = needs['host']['runtime']
  subdir('examples')
  subdir('bench')
endif

build_tests = is_whole and get_option('tests')
# Without CMake, Meson cannot see that the system has this header.
has_doctest = cpp.has_header('doctest/doctest.h')
build_tool = tool.enabled() or (tool.allowed() and cli11.found() and has_doctest)
if build_tests or build_tool
  doctest = dependency('doctest', required: not has_doctest)
  subdir('test/conformance')
endif
if build_tool
  subdir('tool')
endif
if build_tests
  subdir('test')
endif

summary(
  {
    'Runtime': build_runtime,
    'OpenGL ES device': build_gles,
    'Shared libraries': build_shared,
    'Examples and benchmarks': build_programs,
    'Chat example': build_chat,
    'The tilewright command': build_tool,
    'Tests': build_tests,
  },
  bool_yn: true,
)
