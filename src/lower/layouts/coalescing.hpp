#pragma once

#include <cstdint>
#include <map>

#include "analysis/nesting.hpp"
#include "lower/rewriter.hpp"

/// When a load or a store gains from a layout of its own, and whether there is room to convert.
namespace tw::passes {

/// Whether, in `layout`, an access to a tensor uses only a part of each sector of memory that it
/// touches, though its tile has whole ones.
[[nodiscard]] bool is_scattered(const Function& function, const Op& access,
                                const layout::Layout& layout);

/// Whether the vectors of `layout` run across the rows of the access, and both ways are long.
[[nodiscard]] bool is_transposed(const Op& access, const layout::Layout& layout);

/// The local memory that a conversion may use although the kernel could do without it.
class SpareLocalMemory {
 public:
  SpareLocalMemory(const Function& function, const Target& target);

  /// Whether `tile` fits the stages of a pipeline that has finished before the operation `at`.
  [[nodiscard]] bool is_free(const Type& tile, Id at) const;
  /// Whether `tile` is free, or else fits the half of local memory that nothing is likely to need.
  [[nodiscard]] bool take(const Type& tile, Id at);

 private:
  [[nodiscard]] std::int64_t bytes_in(const Type& tile) const;

  const Function& function_;
  Nesting nesting_{function_};
  std::map<Id, std::int64_t> stages_;  ///< Their bytes, by variable.
  std::int64_t limit_;
  std::int64_t room_ = limit_;
};

}  // namespace tw::passes
