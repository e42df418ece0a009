core_sources += files(
  'canonical_form.cpp',
  'compile.cpp',
  'descriptors.cpp',
  'report.cpp',
)
