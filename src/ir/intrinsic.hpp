#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "ir/opcode.hpp"
#include "tilewright/target.hpp"

namespace tw::target {
struct Extension;
}

namespace tw::ir {

/// A vendor's instruction with its immediate operands. General passes know only what it says here.
class Intrinsic {
 public:
  Intrinsic() = default;
  Intrinsic(const Intrinsic&) = delete;
  Intrinsic& operator=(const Intrinsic&) = delete;
  virtual ~Intrinsic() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Its immediate operands for a dump, each after a space.
  [[nodiscard]] virtual std::string immediates() const = 0;
  [[nodiscard]] virtual Effect effect() const = 0;
  /// Its type rule.
  [[nodiscard]] virtual Type result_type(const Function& function, const Op& op) const = 0;
  /// The extension that spells and emulates it.
  [[nodiscard]] virtual const target::Extension& extension() const = 0;
  /// What `device` would need in order to run it, or nothing if it can.
  [[nodiscard]] virtual std::string_view missing_on(const Target& device) const = 0;
  /// If the setup kernel prepares data for it: where that data ends in the scratch buffer.
  [[nodiscard]] virtual std::int64_t scratch_end() const { return 0; }
};

using SharedIntrinsic = std::shared_ptr<const Intrinsic>;

}  // namespace tw::ir
