core_sources += files(
  'access.cpp',
  'compute.cpp',
  'interpret.cpp',
  'machine.cpp',
  'queues.cpp',
)
