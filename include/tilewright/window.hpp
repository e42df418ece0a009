#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// A selection of a tensor's elements, in up to six dimensions, outermost first. A negative
/// dimension counts from the end. Each method gives changed copies.
class Window {
 public:
  /// Selects every `step`th position in [start, end).
  struct Dimension {
    std::int64_t start;     ///< The first position.
    std::int64_t end;       ///< One past the last that may be selected.
    std::int64_t step = 1;  ///< At least 1.

    friend bool operator==(const Dimension&, const Dimension&) = default;
  };

  ///@{
  /// Takes one range for each dimension.
  explicit Window(std::vector<Dimension> dimensions,
                  SourceLocation location = SourceLocation::current());
  Window(std::initializer_list<Dimension> dimensions,
         SourceLocation location = SourceLocation::current());
  ///@}
  /// Selects all of a tensor.
  [[nodiscard]] static Window whole(const Shape& shape,
                                    SourceLocation location = SourceLocation::current());

  /// Returns the ranges, outermost first.
  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  /// Returns how many positions it selects in each dimension.
  [[nodiscard]] Shape shape() const;

  /// Numbers the selected positions in `dimension` from 0, and keeps those in [begin, end).
  [[nodiscard]] Window slice(int dimension, std::int64_t begin, std::int64_t end,
                             SourceLocation location = SourceLocation::current()) const;
  /// Returns one window for each position in the outer dimensions, in row-major order. Each keeps
  /// the `kept` innermost dimensions whole.
  [[nodiscard]] std::vector<Window> split_outer(
      int kept, SourceLocation location = SourceLocation::current()) const;
  /// Divides `dimension` into `parts` windows, as evenly as possible. Some may be empty.
  [[nodiscard]] std::vector<Window> split(
      int dimension, int parts, SourceLocation location = SourceLocation::current()) const;
  /// Returns the matching window of an operand of `shape` that is broadcast as in NumPy.
  [[nodiscard]] Window broadcast(const Shape& shape,
                                 SourceLocation location = SourceLocation::current()) const;

  /// Merges the dimensions from `first` to `last` into one, in this window and in `tensor`. Throws
  /// unless the tensor's strides allow that, and the result selects the same elements.
  [[nodiscard]] std::pair<Window, TensorGeometry> collapse(
      int first, int last, const TensorGeometry& tensor,
      SourceLocation location = SourceLocation::current()) const;
  /// Returns whether `collapse` would succeed.
  [[nodiscard]] bool can_collapse(int first, int last, const TensorGeometry& tensor,
                                  SourceLocation location = SourceLocation::current()) const;

  friend bool operator==(const Window&, const Window&) = default;

 private:
  std::vector<Dimension> dimensions_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
