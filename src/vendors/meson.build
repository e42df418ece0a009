core_sources += files(
  'amd/wmma.cpp',
  'nvidia/assembly.cpp',
  'nvidia/copies.cpp',
  'nvidia/emulation/copies.cpp',
  'nvidia/emulation/emulator.cpp',
  'nvidia/emulation/products.cpp',
  'nvidia/instructions.cpp',
  'nvidia/intrinsic_spelling.cpp',
  'nvidia/nvidia.cpp',
  'nvidia/products.cpp',
  'nvidia/spelling.cpp',
  'vendors.cpp',
)
