#pragma once

#include <string>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "kernels/blocks.hpp"

namespace bench {

/// A kernel for c = a x b. It takes a and b; the origins of a's blocks of rows, of the blocks of K,
/// and of a's rows, each in any order; an f32 of 1; and c.
struct Spelling {
  std::string name;
  tw::Kernel kernel;
  bool is_transposed;  ///< It stores the transpose of c.
};

/// The first is the plain one.
[[nodiscard]] std::vector<Spelling> spelled_products(tw::DataType type, examples::Blocks blocks);

}  // namespace bench
