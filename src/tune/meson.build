runtime_sources += files(
  'baseline.cpp',
  'comparison.cpp',
  'document.cpp',
  'files.cpp',
  'keys.cpp',
  'parse.cpp',
  'scratch.cpp',
  'search.cpp',
  'space.cpp',
  'test_bench.cpp',
  'tuner.cpp',
  'tuning_file.cpp',
)
