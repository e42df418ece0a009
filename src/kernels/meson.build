core_sources += files(
  'attention.cpp',
  'attention_kernel.cpp',
  'attention_scores.cpp',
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
# They launch, so they belong with the runtime.
kernel_launchers = files('attention_launcher.cpp', 'gemm_launcher.cpp', 'reduce_launcher.cpp')
