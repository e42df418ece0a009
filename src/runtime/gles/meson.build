gles_sources += files(
  'backend.cpp',
  'buffer.cpp',
  'context.cpp',
  'discovery.cpp',
  'fence.cpp',
  'float_probe.cpp',
  'interop.cpp',
  'loader.cpp',
  'loop_watch.cpp',
  'program.cpp',
  'texture.cpp',
)
