#include "support/nibbles.hpp"

#include <algorithm>
#include <span>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

/// Calls `visit` on each number that counts elements along a row, or from one row to another.
template <class Visit>
void for_each_distance(TensorGeometry& geometry, const Visit& visit) {
  if (geometry.shape.back() >= 0) visit(geometry.shape.back());
  if (!geometry.strides.empty())
    std::ranges::for_each(std::span{geometry.strides}.first(geometry.strides.size() - 1), visit);
  visit(geometry.offset);
}

}  // namespace

TensorGeometry as_stored(DataType type, TensorGeometry geometry, SourceLocation location) {
  if (!is_nibble(type)) return geometry;
  const TensorGeometry given = geometry;
  bool fits = !given.shape.empty() && (given.strides.empty() || given.strides.back() == 1);
  if (fits) {
    for_each_distance(geometry, [&](std::int64_t& elements) {
      fits = fits && elements % 2 == 0;
      elements /= 2;
    });
  }
  if (fits) return geometry;
  fail(location,
       "{} has two elements in a byte, so each row must be contiguous, and start and end on an "
       "even element; this tensor has the shape {}, the strides {} and the offset {}",
       name_of(type), to_string(given.shape),
       given.strides.empty() ? "of a dense one" : to_string(given.strides), given.offset);
}

TensorGeometry as_counted(DataType type, TensorGeometry geometry) {
  if (is_nibble(type))
    for_each_distance(geometry, [](std::int64_t& bytes) {
      bytes = bytes < 0 ? 2 * bytes : multiply_add(bytes, 2, 0);
    });
  return geometry;
}

}  // namespace tw
