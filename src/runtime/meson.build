runtime_sources += files(
  'allocation.cpp',
  'backend.cpp',
  'build_log.cpp',
  'call.cpp',
  'compiled_kernel.cpp',
  'conversion.cpp',
  'device.cpp',
  'device_state.cpp',
  'driver_faults.cpp',
  'event.cpp',
  'exit_watch.cpp',
  'extents.cpp',
  'fork_watch.cpp',
  'handles.cpp',
  'launcher.cpp',
  'scratch.cpp',
  'tensor.cpp',
  'transfer.cpp',
  'typed_kernel.cpp',
  'variants.cpp',
  'vendors.cpp',
)
subdir('cache')
subdir('opencl')
if build_gles
  subdir('gles')
endif
