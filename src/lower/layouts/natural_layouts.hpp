#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "analysis/statement.hpp"
#include "layout/arrangements.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {

/// Finds the layout that suits a statement's memory accesses, when nothing else has a say.
class NaturalLayouts {
 public:
  NaturalLayouts(const Function& function, const Target& target);

  [[nodiscard]] layout::Layout of(const Statement& statement) const;
  /// The statement's axis along which its vectors should run.
  [[nodiscard]] int contiguous_axis(const Statement& statement) const;
  /// The most elements in a vector.
  [[nodiscard]] int width_for(std::size_t element_bytes) const;
  /// Whether the driver would make this access element by element.
  [[nodiscard]] bool splits_vectors(const Op& access) const;
  /// Whether a tile of this shape holds pixels, and is best kept and computed channel by channel.
  [[nodiscard]] bool is_planar(const Shape& shape) const { return pixel_shapes_.contains(shape); }
  /// Whether several work-items share the statement's elements.
  [[nodiscard]] bool is_distributed(const Statement& statement) const {
    return statement.is_group && group.items > 1;
  }

  const layout::Group group;

 private:
  /// Splits a work-item's loops where a reshaped operand has its own axes, so that finding an
  /// element takes no division.
  [[nodiscard]] layout::Layout with_loops_of_source(const Statement& statement,
                                                    const layout::Layout& plain) const;
  [[nodiscard]] std::size_t widest_element(const Statement& statement) const;

  const Function& function_;
  const Target& target_;
  /// By a tile's number of elements: the widest element that such a tile is loaded or stored in.
  std::map<std::int64_t, std::size_t> widest_moved_;
  std::set<Id> product_operands_;
  std::set<Shape> pixel_shapes_;
};

/// The axis of an access's tile that runs along its memory's innermost axis, or -1.
[[nodiscard]] int inner_axis_of(const Op& access);

}  // namespace tw::passes
