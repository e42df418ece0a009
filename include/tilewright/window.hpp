#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw {
#pragma GCC visibility push(default)

/// A selection of a tensor's elements, in up to six dimensions, outermost first. A negative
/// dimension counts from the end. Each method gives changed copies.
class Window {
 public:
  /// Every `step`th position from `start` up to, and without, `end`.
  struct Dimension {
    std::int64_t start;
    std::int64_t end;
    std::int64_t step = 1;

    friend bool operator==(const Dimension&, const Dimension&) = default;
  };

  /// From one range for each dimension.
  explicit Window(std::vector<Dimension> dimensions,
                  SourceLocation location = SourceLocation::current());
  Window(std::initializer_list<Dimension> dimensions,
         SourceLocation location = SourceLocation::current());
  /// All of a tensor.
  [[nodiscard]] static Window whole(const Shape& shape,
                                    SourceLocation location = SourceLocation::current());

  /// Its ranges, outermost first.
  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  /// How many positions it selects in each dimension.
  [[nodiscard]] Shape shape() const;

  /// Keeps, of the positions that it selects in `dimension`, those numbered from `begin` up to,
  /// and without, `end`.
  [[nodiscard]] Window slice(int dimension, std::int64_t begin, std::int64_t end,
                             SourceLocation location = SourceLocation::current()) const;
  /// In row-major order: the windows that keep the `kept` innermost dimensions, and have one
  /// position in each of the others.
  [[nodiscard]] std::vector<Window> split_outer(
      int kept, SourceLocation location = SourceLocation::current()) const;
  /// Windows that share out `dimension` as evenly as possible. Some may be empty.
  [[nodiscard]] std::vector<Window> split(
      int dimension, int parts, SourceLocation location = SourceLocation::current()) const;
  /// What it reads of an operand of `shape` that is broadcast as in NumPy.
  [[nodiscard]] Window broadcast(const Shape& shape,
                                 SourceLocation location = SourceLocation::current()) const;

  /// Makes one dimension of those from `first` to `last`, in this window and in `tensor`. Throws
  /// unless the tensor's strides allow that, and the result selects the same elements.
  [[nodiscard]] std::pair<Window, TensorGeometry> collapse(
      int first, int last, const TensorGeometry& tensor,
      SourceLocation location = SourceLocation::current()) const;
  /// Whether the strides and the selection allow that.
  [[nodiscard]] bool can_collapse(int first, int last, const TensorGeometry& tensor,
                                  SourceLocation location = SourceLocation::current()) const;

  friend bool operator==(const Window&, const Window&) = default;

 private:
  std::vector<Dimension> dimensions_;
};

#pragma GCC visibility pop
}  // namespace tw
