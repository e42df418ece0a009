runtime_sources += files(
  'allocation.cpp',
  'conversion.cpp',
  'extents.cpp',
  'placeholder.cpp',
  'tensor.cpp',
  'transfer.cpp',
  'typed_kernel.cpp',
)
