#include "layout/tensor_cores.hpp"

#include <numeric>

namespace tw::layout {

using enum Level;

Layout fragments(const Shape& shape, Partition partition) {
  const std::int64_t rows = shape[0] / partition.row_parts;
  const std::int64_t columns = shape[1] / partition.column_parts;
  return Layout{{
      {subgroup, partition.row_parts, 0, rows},
      {subgroup, partition.column_parts, 1, columns},
      {subgroup, partition.instruction_rows / 16, 0, 16},
      {lane, 8, 0, 1},
      {lane, 4, 1, 2},
      {unrolled, rows / partition.instruction_rows, 0, partition.instruction_rows},
      {unrolled, columns / 8, 1, 8},
      {unrolled, 2, 0, 8},
      {vector, 2, 1, 1},
  }};
}

Layout swizzled(const Shape& shape, int inner_axis, std::int64_t element_bytes) {
  const std::int64_t piece = 16 / element_bytes;
  const std::int64_t band = std::gcd(shape[inner_axis], 8 * piece);
  return Layout{{{loop, shape[inner_axis] / band, inner_axis, band},
                 {loop, shape[1 - inner_axis], 1 - inner_axis, 1},
                 {loop, band, inner_axis, 1}},
                Swizzle{.piece = piece, .pieces = band / piece, .period = 8 * piece}};
}

}  // namespace tw::layout
