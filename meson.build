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
if cpp.has_header('boost/hana.hpp')
  hana = declare_dependency()
else
  hana = dependency('boost', version: '>=1.74', fallback: ['hana', 'hana_dep'])
endif
fmt = dependency('fmt', version: '>=9.1')
opencl = dependency('OpenCL')
# Some distributions ship this header with no description of the package.
clhpp = dependency('OpenCL-CLHPP', required: not cpp.check_header('CL/opencl.hpp'))

subdir('src')

# The examples and benchmarks need more, and are left out where the system lacks it.
zlib = dependency('zlib', required: get_option('programs'))
stb = dependency('stb', required: get_option('programs'))
cli11 = dependency('CLI11', required: get_option('programs'))
json = dependency('nlohmann_json', required: get_option('programs'))
dl = dependency('dl', required: get_option('programs'))
build_programs = zlib.found() and stb.found() and cli11.found() and json.found() and dl.found()
if build_programs
  subdir('examples')
  subdir('bench')
endif

if get_option('tests')
  subdir('test')
endif

summary({'Examples and benchmarks': build_programs, 'Tests': get_option('tests')}, bool_yn: true)
