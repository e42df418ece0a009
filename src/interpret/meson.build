core_sources += files(
  'access.cpp',
  'compute.cpp',
  'machine.cpp',
  'queues.cpp',
)
# The vendors' emulators need the rest to link. With nothing that calls it, the linker drops it.
if get_option('interpreter')
  core_sources += files('interpret.cpp')
endif
