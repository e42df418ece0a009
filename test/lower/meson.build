host_tests += {'lower': files(
  'clean_up_test.cpp',
  'conversion_test.cpp',
  'edge_tiles_test.cpp',
  'halves_test.cpp',
  'indexing_test.cpp',
  'memory_test.cpp',
  'prefetch_test.cpp',
  'remainder_test.cpp',
  'scan_test.cpp',
  'serialise_test.cpp',
  'shuffles_test.cpp',
  'unrolling_test.cpp',
)}
