runtime_sources += files(
  'abilities.cpp',
  'adoption.cpp',
  'api.cpp',
  'backend.cpp',
  'discovery.cpp',
  'dlpack.cpp',
  'memory.cpp',
  'probes.cpp',
  'program.cpp',
  'ptxas_log.cpp',
  'queue.cpp',
  'target_query.cpp',
)
