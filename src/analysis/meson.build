core_sources += files(
  'barriers.cpp',
  'index_ranges.cpp',
  'initialisation.cpp',
  'nesting.cpp',
  'product_results.cpp',
  'products.cpp',
  'statement.cpp',
  'texel_stores.cpp',
  'writes.cpp',
)
