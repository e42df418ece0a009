runtime_sources += files(
  'device.cpp',
  'device_state.cpp',
  'driver_faults.cpp',
  'exit_watch.cpp',
  'fork_watch.cpp',
  'vendors.cpp',
)
