core_sources += files(
  'barriers.cpp',
  'butterflies.cpp',
  'group_size.cpp',
  'index_ranges.cpp',
  'initialisation.cpp',
  'nesting.cpp',
  'product_results.cpp',
  'products.cpp',
  'raw_tokens.cpp',
  'statement.cpp',
  'texel_stores.cpp',
  'writes.cpp',
)
