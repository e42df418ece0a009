#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/op.hpp"
#include "support/packing.hpp"

namespace tw::interpreter {

/// A tensor argument or an array. An array's elements are the cells of its declaration.
struct Memory {
  ir::Id id = ir::no_id;
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
  std::int64_t capacity = 0;  ///< Elements from the start of the buffer to its end.
  std::byte* tensor = nullptr;
  std::size_t bytes = 0;           ///< Of a tensor. Seen as packed words, it may end in the last.
  std::optional<Packing> packing;  ///< In place of strides, if it has texels.
  bool is_array = false;
  bool is_local = false;
  bool can_race = false;

  /// Accesses to local memory are tracked by site. Arrays that overlay each other share their
  /// sites, each of which is as large as their smallest element.
  std::int64_t first_site = 0;
  std::int64_t sites_per_element = 1;
  std::vector<ir::Id> overlays;  ///< The other arrays on the same bytes.

  [[nodiscard]] std::int64_t site_of(std::int64_t element) const {
    return first_site + element * sites_per_element;
  }
  /// What a coordinate on one axis adds to an element's offset.
  [[nodiscard]] std::int64_t distance(int axis, std::int64_t coordinate) const {
    return packing ? packing->distance(axis, coordinate) : coordinate * strides[axis];
  }
};

}  // namespace tw::interpreter
