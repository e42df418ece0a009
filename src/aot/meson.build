c_files = {}
foreach name : ['interface', 'tables', 'numbers', 'session', 'tensors', 'checks', 'launch']
  c_files += {name: import('fs').read('c' / name + '.h')}
endforeach
configure_file(input: 'c_runtime.hpp.in', output: 'c_runtime.hpp', configuration: c_files)

runtime_sources += files(
  'c_file.cpp',
  'expressions.cpp',
  'generator.cpp',
  'host_function.cpp',
  'kernel_tables.cpp',
  'replay.cpp',
  'target_tables.cpp',
  'tuned_launch.cpp',
)
