core_sources += files(
  'access.cpp',
  'claims.cpp',
  'compute.cpp',
  'copies.cpp',
  'interpret.cpp',
  'machine.cpp',
  'products.cpp',
  'queues.cpp',
)
