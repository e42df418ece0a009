#pragma once

#include <cstdint>

#include "ir/function.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/target.hpp"

namespace tw::compile {

/// A kernel as lowering starts from it, whatever the launch. The index's width is chosen for this
/// very function, since a counter has a known range where a variable has none.
struct CanonicalForm {
  Kernel kernel;  ///< As it was written.
  ir::Function function;
  /// With a 32-bit index, the greatest size; or -1 if the index needs 64 bits at any size.
  std::int64_t size_limit;
};

[[nodiscard]] CanonicalForm canonicalise(const Kernel& kernel, const Target& target);

}  // namespace tw::compile
