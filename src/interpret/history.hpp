#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "ir/op.hpp"

namespace tw::interpreter {

/// Stands for a work-item's number in an access at group scope.
inline constexpr int whole_group = -1;

/// One access to one element of shared memory.
struct Touch {
  enum class Kind : std::uint8_t { load, store, atomic };

  Kind kind = Kind::load;
  int item = 0;
  ir::Id op = ir::no_id;
};

/// The accesses to one element since the last barrier, as far as they can reveal a race.
class History {
 public:
  /// Notes `touch`, and gives an earlier one that it races with. `epoch` counts barriers from 1.
  /// A store that is `redundant` does not race with the stores before it.
  [[nodiscard]] std::optional<Touch> record(Touch touch, std::int64_t epoch, bool redundant) {
    if (epoch != epoch_) *this = {};
    epoch_ = epoch;
    const bool shares_with_its_kind = touch.kind != Touch::Kind::store || redundant;
    for (const auto& witnesses : witnesses_) {
      for (const Touch& earlier : witnesses) {
        if (earlier.op == ir::no_id || earlier.item == touch.item) continue;
        if (earlier.kind != touch.kind || !shares_with_its_kind) return earlier;
      }
    }
    auto& [first, second] = witnesses_.at(static_cast<std::size_t>(touch.kind));
    (first.op == ir::no_id || first.item == touch.item ? first : second) = touch;
    return std::nullopt;
  }

 private:
  /// For each kind, two by different work-items: whoever comes next differs from one of them.
  std::array<std::array<Touch, 2>, 3> witnesses_{};
  std::int64_t epoch_ = 0;
};

}  // namespace tw::interpreter
