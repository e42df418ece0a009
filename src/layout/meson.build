core_sources += files(
  'arrangements.cpp',
  'banks.cpp',
  'layout.cpp',
  'scans.cpp',
  'shuffles.cpp',
)
