#pragma once

#include "tilewright/kernel_writer.hpp"  // IWYU pragma: export
#include "tilewright/target.hpp"         // IWYU pragma: export
#include "tilewright/tunable.hpp"        // IWYU pragma: export

/// Ready-made kernels. Each function takes a target, and the types and shapes that the kernel is
/// likely to get. Those choose its blocks: unless its comment says otherwise, the kernel is right
/// for any sizes, and an extent may be given as `dynamic`. Element-wise kernels, softmax and the
/// norms work in place; any other overlap of a result with an input is an error.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// The sizes of a kernel's tiles. In a product, a work-group takes `m` rows and `n` columns of the
/// result, and sums in steps of `k`. docs/kernels.md gives their meaning in the other kernels.
struct Blocks {
  int m = 1;  ///< Rows.
  int n = 1;  ///< Columns.
  int k = 1;  ///< The step of the sums.

  friend bool operator==(const Blocks&, const Blocks&) = default;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels

BOOST_HANA_ADAPT_STRUCT(tw::kernels::Blocks, m, n, k);

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Its `kernel()` has good blocks without tuning, and a `Tuner` can search around them.
using Recipe = Tunable<Blocks>;

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
