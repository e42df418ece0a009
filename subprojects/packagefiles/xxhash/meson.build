project('xxhash', version: '0.8.1', license: 'BSD-2-Clause')

# With this, the header holds all the code. It has no value, so that a source may define it too.
xxhash_dep = declare_dependency(
  compile_args: '-DXXH_INLINE_ALL=',
  include_directories: include_directories('.', is_system: true),
)
