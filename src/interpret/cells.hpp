#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ir/op.hpp"

namespace tw::interpreter {

/// One element of a value or a variable.
struct Cell {
  std::uint64_t bits = 0;
  /// If it was never set: the variable or the array that it came from.
  ir::Id unset_in = ir::no_id;
};

/// A value or a variable throughout a group: one copy while all work-items agree, else one each.
class Cells {
 public:
  /// Makes room, and leaves the contents unspecified.
  void reset(std::int64_t count, int copies) {
    count_ = count;
    item_stride_ = copies > 1 ? count : 0;
    element_stride_ = count > 1 ? 1 : 0;
    cells_.resize(count * copies);
  }
  /// Gives each work-item a copy of its own.
  void spread(int copies) {
    if (is_per_item()) return;
    reset(count_, copies);
    for (int item = 1; item < copies; ++item) std::copy_n(cells_.begin(), count_, &at(item, 0));
  }

  /// Elements in one copy, or zero before the first `reset`.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] bool is_per_item() const { return item_stride_ != 0; }

  /// A single element stands at every position.
  [[nodiscard]] Cell& at(int item, std::int64_t position) {
    return cells_[item * item_stride_ + position * element_stride_];
  }
  [[nodiscard]] const Cell& at(int item, std::int64_t position) const {
    return cells_[item * item_stride_ + position * element_stride_];
  }

 private:
  std::vector<Cell> cells_;
  std::int64_t count_ = 0;
  std::int64_t item_stride_ = 0;
  std::int64_t element_stride_ = 0;
};

}  // namespace tw::interpreter
