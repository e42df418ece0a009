#pragma once

#include <memory>
#include <string>
#include <utility>

namespace tw {

namespace ir {
struct Function;
}

/// A finished kernel, for no device in particular. Immutable and cheap to copy.
class Kernel {
 public:
  [[nodiscard]] const std::string& name() const;
  /// The kernel's operations as text, for people. The format may change.
  [[nodiscard]] std::string dump() const;

 private:
  friend struct KernelAccess;
  explicit Kernel(std::shared_ptr<const ir::Function> function) : function_{std::move(function)} {}

  std::shared_ptr<const ir::Function> function_;
};

}  // namespace tw
