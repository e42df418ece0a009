#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tilewright/value.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// What an access does past one end of an axis.
enum class Border : std::uint8_t {
  fill,       ///< A load gives the fill value; a store is dropped.
  clamp,      ///< A load gives the edge element. Not for stores.
  skip,       ///< A load leaves the element of its destination tile as it is; a store is dropped.
  unchecked,  ///< You promise that it does not happen.
  mirror,     ///< Reflects about the edge element: c b | a b c | b a. These three are for loads.
  symmetric,  ///< Reflects about the edge itself: b a | a b c | c b.
  periodic,   ///< Repeats the tensor: b c | a b c | a b.
};

/// What a load gives at a coordinate that is a float. Position `i` lies at `i`, not at `i + 0.5`.
enum class Filter : std::uint8_t {
  nearest,  ///< The element closest to it; halfway between two, the upper one.
  linear,   ///< A blend of the two around it: bilinear for two such coordinates, trilinear for
            ///< three.
};

/// How a load, store or atomic maps a tile onto a tensor. Each method gives a changed copy.
/// Axes number the access's coordinates, and a negative one counts from the end.
class Sampler {
 public:
  /// Sets what a load gives outside the tensor, or where its mask is false. The default is zero.
  [[nodiscard]] Sampler fill(const Operand& value) const;
  /// Sets the border at both ends of every axis that has none of its own.
  [[nodiscard]] Sampler border(Border border) const;
  /// Sets the borders at the two ends of one axis.
  [[nodiscard]] Sampler border(int axis, Border low, Border high) const;
  /// Neighbours in the tile are `step` elements apart along `axis`.
  [[nodiscard]] Sampler dilation(int axis, const Operand& step) const;
  /// The tensor's axes from `first` to `last` are addressed as one, in row-major order.
  [[nodiscard]] Sampler fold(int first, int last) const;
  /// Names the tensor's axis for each axis of the tile. By default they are the innermost ones.
  [[nodiscard]] Sampler along(std::vector<int> axes) const;
  /// Accesses only the elements where `mask`, a bool that broadcasts, is true.
  [[nodiscard]] Sampler mask(const Operand& mask) const;
  /// Makes the first tile of a row the short one, in place of the last. At an innermost coordinate
  /// of 0, only as many elements move as are left over from whole tiles, and the rest are skipped.
  /// `KernelWriter::overlapping_origin` gives the matching coordinates.
  [[nodiscard]] Sampler overlapping_tail() const;
  /// Sets the access's scope. By default it is that of the operands, or else that of the cover.
  [[nodiscard]] Sampler scope(Scope scope) const;

 private:
  friend struct detail::HandleInternals;

  struct AxisBorder {
    int axis;
    Border low;
    Border high;
  };
  struct Settings {
    std::optional<Operand> fill;
    std::optional<Operand> mask;
    Border border = Border::fill;
    std::vector<AxisBorder> borders;
    std::vector<std::pair<int, Operand>> dilations;
    std::vector<std::pair<int, int>> folds;
    std::optional<std::vector<int>> along;
    bool overlapping_tail = false;
    std::optional<Scope> scope;
  };

  Settings settings_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
