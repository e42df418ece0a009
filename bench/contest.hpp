#pragma once

#include <cstdint>
#include <functional>

#include "benchmark.hpp"
#include "product.hpp"
#include "timing.hpp"

namespace bench {

/// Our kernels for one choice of blocks, with an output of their own that is still poisoned.
struct Entry {
  Job run;
  std::function<double()> relative_error;
};

/// Our kernels against the peers' product.
struct Contest {
  std::function<Entry(examples::Blocks)> enter;
  double tolerance;  ///< Of an entry's relative error.
  Product product;
  std::int64_t slab_rows;      ///< The height of the peers' output.
  const Reference* reference;  ///< For that output.
};

/// Times an entry for each choice of blocks and every peer that is present, and checks them all.
/// An entry that cannot run or is wrong is a failure. Such a peer is left out, with a warning.
[[nodiscard]] Outcome hold(const Contest& contest, const tw::Device& device,
                           const Options& options);

}  // namespace bench
