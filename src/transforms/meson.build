core_sources += files(
  'clipping.cpp',
  'fusion.cpp',
  'piece.cpp',
  'window.cpp',
)
