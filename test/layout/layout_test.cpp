#include "layout/layout.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "layout/arrangements.hpp"
#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::layout {
namespace {

using enum Level;

/// Whether every element of `shape` is held, and by as many work-items as there are replicas.
bool holds_each_once(const Layout& layout, const Shape& shape) {
  std::int64_t replicas = 1;
  for (const Digit& digit : layout.digits()) {
    if (digit.axis == replicated) replicas *= digit.extent;
  }
  std::vector<std::int64_t> holders(element_count(shape));
  for (std::int64_t item = 0; item < layout.item_count(); ++item) {
    for (std::int64_t offset = 0; offset < layout.storage_size(); ++offset) {
      const Shape at = layout.element_at(item, offset, rank_of(shape));
      std::int64_t number = 0;
      bool is_padding = false;
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        number = number * shape[axis] + at[axis];
        is_padding |= at[axis] >= shape[axis];
      }
      if (!is_padding) ++holders[number];
    }
  }
  return std::ranges::count(holders, replicas) == std::ssize(holders);
}

constexpr std::array<Group, 7> teams{
    {{1, 1}, {2, 32}, {7, 16}, {32, 32}, {48, 32}, {96, 64}, {256, 32}}};

TEST_CASE("a layout expresses the accumulator of mma.sync m16n8k16") {
  const Layout fragment{{{lane, 8, 0, 1}, {lane, 4, 1, 2}, {unrolled, 2, 0, 8}, {vector, 2, 1, 1}}};
  REQUIRE(fragment.item_count() == 32);
  REQUIRE(fragment.storage_size() == 4);
  for (int lane_id = 0; lane_id < 32; ++lane_id) {
    for (int i = 0; i < 4; ++i) {
      // The formula of the PTX specification.
      const int row = (lane_id >> 2) + (i < 2 ? 0 : 8);
      const int column = lane_id % 4 * 2 + (i & 1);
      CHECK(fragment.element_at(lane_id, i, 2) == Shape{row, column});
    }
  }
}

TEST_CASE("a layout expresses a wgmma operand, under a 128-byte swizzle of its offsets") {
  // 64 x 128 halves, as two blocks whose rows are 128 bytes, in atoms of 8 rows.
  const Layout operand{
      {{loop, 2, 1, 64}, {loop, 8, 0, 8}, {loop, 8, 0, 1}, {loop, 8, 1, 8}, {vector, 8, 1, 1}}};
  REQUIRE(holds_each_once(operand, {64, 128}));
  int misplaced = 0;
  for (std::int64_t offset = 0; offset < operand.storage_size(); ++offset) {
    const Shape at = operand.element_at(0, offset, 2);
    const std::int64_t byte = offset * 2;
    const std::int64_t swizzled = byte ^ ((byte >> 7 & 7) << 4);
    // A 16-byte chunk's place in its row is its number, XOR the row's place in its atom.
    const std::int64_t chunk = (at[1] % 64 / 8) ^ (at[0] % 8);
    if (swizzled != at[1] / 64 * 8192 + at[0] * 128 + chunk * 16 + at[1] % 8 * 2) ++misplaced;
  }
  CHECK(misplaced == 0);
}

TEST_CASE("sixteen registers of eight floats get a 6x16 tile") {
  const Layout tile{{{unrolled, 6, 0, 1}, {unrolled, 2, 1, 8}, {vector, 8, 1, 1}}};
  CHECK(serial_product({6, 16, 32}, 8, 16).result == tile);
  CHECK(tile.count(unrolled) == 12);
  CHECK(tile.element_at(0, 3 * 8 + 5, 2) == Shape{1, 13});
}

TEST_CASE("a layout expresses RGBA texels") {
  // An image of 3 x 5 pixels with 8 channels: a row of texels holds four channels of each pixel.
  const Layout image{{{loop, 3, 0, 1}, {loop, 2, 2, 4}, {loop, 5, 1, 1}, {vector, 4, 2, 1}}};
  CHECK(holds_each_once(image, {3, 5, 8}));
  constexpr int texel = 5 * 5 + 3;
  constexpr int blue = 2;
  CHECK(image.element_at(0, texel * 4 + blue, 3) == Shape{2, 3, 6});
}

TEST_CASE("a blocked layout holds each element once, in whole vectors") {
  const std::vector<Shape> shapes{{},      {1},     {13},     {300},     {1, 1},      {7, 1},
                                  {3, 20}, {33, 8}, {17, 31}, {5, 3, 6}, {2, 1, 9, 4}};
  for (const Shape& shape : shapes) {
    for (const Group group : teams) {
      for (int axis = 0; axis < std::max(rank_of(shape), 1); ++axis) {
        for (const int width : {1, 4, 16}) {
          const Layout layout = blocked(shape, axis, {1, width}, group);
          INFO(tw::to_string(shape), " as ", to_string(layout));
          CHECK(layout.item_count() == group.items);
          CHECK(holds_each_once(layout, shape));
          CHECK((shape.empty() ? 1 : shape[axis]) % layout.count(vector) == 0);
        }
      }
    }
  }
}

TEST_CASE("the layouts of a product hold each element once") {
  for (const std::int64_t rows : {1, 5, 12, 37}) {
    for (const std::int64_t columns : {1, 3, 20, 64}) {
      for (const Group group : teams) {
        const ProductShape shape{rows, columns, 3};
        const auto [result, lhs, rhs] =
            group.items == 1 ? serial_product(shape, 8, 16) : distributed_product(shape, 4, group);
        INFO(rows, " x ", columns, " as ", to_string(result));
        CHECK(result.item_count() == group.items);
        CHECK(holds_each_once(result, {rows, columns}));
        // The operands have room for the padding of the result.
        CHECK(holds_each_once(lhs, {result.reach(0), 3}));
        CHECK(holds_each_once(rhs, {3, result.reach(1)}));
      }
    }
  }
}

TEST_CASE("a reduced or transposed layout provides only what its work-items hold") {
  const Layout tile{{{lane, 4, 0, 1}, {lane, 8, 1, 2}, {vector, 2, 1, 1}}};
  const Layout rows = tile.without_axis(1);
  CHECK(to_string(rows) == "<lane 4:0*1, lane 8>");
  CHECK(holds_each_once(rows, {4, 1}));
  CHECK(rows.provides(tile));
  CHECK_FALSE(tile.provides(rows));
  CHECK_FALSE(tile.provides(tile.map_axes(std::array{1, 0})));
  CHECK(Layout::row_major({4, 16}).provides(tile));
}

}  // namespace
}  // namespace tw::layout
