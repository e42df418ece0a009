host_tests += {
  'interpret': files(
    'diagnostics_test.cpp',
    'launch_test.cpp',
    'lowered_test.cpp',
    'overlap_test.cpp',
    'ptx_test.cpp',
    'values_test.cpp',
  ),
}
