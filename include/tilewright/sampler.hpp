#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tilewright/value.hpp"

namespace tw {
#pragma GCC visibility push(default)

/// What an access does past one end of an axis.
enum class Border : std::uint8_t {
  fill,       ///< A load gives the fill value; a store is dropped.
  clamp,      ///< A load gives the edge element. Not for stores.
  skip,       ///< A load leaves the element of its destination tile as it is; a store is dropped.
  unchecked,  ///< You promise that it does not happen.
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
  /// What a load gives outside the tensor, or where its mask is false. Zero by default.
  [[nodiscard]] Sampler fill(const Operand& value) const;
  /// For both ends of every axis that has no border of its own.
  [[nodiscard]] Sampler border(Border border) const;
  [[nodiscard]] Sampler border(int axis, Border low, Border high) const;
  /// Neighbours in the tile are `step` elements apart along `axis`.
  [[nodiscard]] Sampler dilation(int axis, const Operand& step) const;
  /// The tensor's axes from `first` to `last` are addressed as one, in row-major order.
  [[nodiscard]] Sampler fold(int first, int last) const;
  /// The axis along which each of the tile's axes runs. By default they are the innermost ones.
  [[nodiscard]] Sampler along(std::vector<int> axes) const;
  /// Only elements where this bool broadcasts to true are accessed.
  [[nodiscard]] Sampler mask(const Operand& mask) const;
  /// The innermost size's remainder is taken by the first tile, not the last: at an innermost
  /// coordinate of 0 only that many elements move, and the rest are skipped.
  /// `KernelWriter::overlapping_origin` gives the matching coordinates.
  [[nodiscard]] Sampler overlapping_tail() const;
  /// In place of the scope that the operands, or else the cover, imply.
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

#pragma GCC visibility pop
}  // namespace tw
