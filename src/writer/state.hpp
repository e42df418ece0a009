#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/builder.hpp"
#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"

namespace tw::detail {

/// A kernel that is being written. Its writer and all its handles share it.
struct WriterState {
  ir::Builder builder;
  ir::Signature signature;
  ir::Scope default_scope = ir::Scope::item;
  int depth = 0;       ///< How many bodies are open.
  int loop_depth = 0;  ///< How many of those are loops.
  /// By operation: the body in which it was made has ended. Later ones have no entry yet.
  std::vector<bool> ended;
  /// By each tile that `reinterpret` has made of a wider one.
  std::map<ir::Id, ir::Id> split_from;
  std::optional<Kernel> emitted;

  [[nodiscard]] const ir::Function& function() const {
    return emitted ? KernelInternals::function(*emitted) : builder.function();
  }
};

}  // namespace tw::detail
