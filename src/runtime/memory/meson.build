runtime_sources += files(
  'allocation.cpp',
  'conversion.cpp',
  'extents.cpp',
  'tensor.cpp',
  'transfer.cpp',
  'typed_kernel.cpp',
)
