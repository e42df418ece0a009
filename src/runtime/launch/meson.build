runtime_sources += files(
  'call.cpp',
  'compiled_kernel.cpp',
  'event.cpp',
  'launcher.cpp',
  'scratch.cpp',
  'sub_buffers.cpp',
  'texture_turn.cpp',
  'variants.cpp',
)
