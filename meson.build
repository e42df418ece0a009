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

# Each of these comes from the system, or else from its wrap in subprojects/.
# Meson's search for Boost misses an installation that is only headers.
wants_hana_wrap = get_option('wrap_mode') == 'forcefallback' or 'hana' in get_option('force_fallback_for')
if cpp.has_header('boost/hana.hpp') and not wants_hana_wrap
  hana = declare_dependency()
  hana_is_wrapped = false
else
  hana = dependency('boost', version: '>=1.74', fallback: ['hana', 'hana_dep'])
  hana_is_wrapped = hana.type_name() == 'internal'
endif
fmt = dependency('fmt', version: '>=9.1')

# Without OpenCL, only the core is built.
opencl = dependency('OpenCL', required: get_option('runtime'), allow_fallback: true)
build_runtime = opencl.found()
if build_runtime
  # Some distributions ship this header with no description of the package.
  clhpp = dependency('OpenCL-CLHPP', required: not cpp.check_header('CL/opencl.hpp'))
  json = dependency('nlohmann_json', version: '>=3.11')
  dlpack = dependency('dlpack', required: not cpp.has_header('dlpack/dlpack.h'))
  xxhash = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

  # Whoever links the runtime statically needs its libraries too, but not its headers.
  runtime_libraries = [opencl, dependency('threads'), dependency('dl')]
  runtime_headers = [clhpp, dlpack, json, xxhash]
endif

gles = get_option('gles').require(build_runtime, error_message: 'it is a part of the runtime')
epoxy = dependency('epoxy', required: gles)
build_gles = epoxy.found() and cpp.has_header('epoxy/egl.h', dependencies: epoxy, required: gles)
if build_gles
  runtime_libraries += epoxy
endif

subdir('src')
subdir('packaging')
if meson.is_subproject()
  subdir_done()
endif

# The examples and benchmarks need more, and are left out where the system lacks it.
programs = get_option('programs').require(build_runtime, error_message: 'they need the runtime')
zlib = dependency('zlib', required: programs)
stb = dependency('stb', required: programs)
exif = dependency('libexif', required: programs)
cli11 = dependency('CLI11', required: programs)
dl = dependency('dl', required: programs)
build_programs = zlib.found() and stb.found() and exif.found() and cli11.found() and dl.found()
build_chat = build_programs and get_option('llama') != ''
if build_chat
  llama_folder = get_option('llama')
  llama = declare_dependency(
    compile_args: ['-isystem', llama_folder / 'include'],
    link_args: ['-L' + llama_folder / 'lib', '-Wl,-rpath,' + llama_folder / 'lib', '-lllama', '-lggml-base'],
  )
endif
if build_programs
  subdir('examples')
  subdir('bench')
endif

build_tests = build_runtime and get_option('tests')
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
    'Tests': build_tests,
  },
  bool_yn: true,
)
