core_sources += files(
  'arrangements.cpp',
  'banks.cpp',
  'boxes.cpp',
  'layout.cpp',
  'scans.cpp',
  'shuffles.cpp',
)
