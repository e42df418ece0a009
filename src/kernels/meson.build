core_sources += files(
  'attention.cpp',
  'convolution.cpp',
  'elementwise.cpp',
  'gemm.cpp',
  'movement.cpp',
  'normalisation.cpp',
  'products.cpp',
  'recipes.cpp',
  'reduction.cpp',
  'resampling.cpp',
  'sliding.cpp',
  'sums.cpp',
)
# It launches, so it belongs with the runtime.
kernel_launchers = files('gemm_launcher.cpp')
