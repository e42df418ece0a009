runtime_sources += files(
  'abilities.cpp',
  'api.cpp',
  'backend.cpp',
  'discovery.cpp',
  'memory.cpp',
  'probes.cpp',
  'program.cpp',
  'ptxas_log.cpp',
  'queue.cpp',
)
