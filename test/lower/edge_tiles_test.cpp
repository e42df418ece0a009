#include <algorithm>

#include "lower/inspection.hpp"

namespace tw::test {
namespace {

constexpr int untouched = -7;
constexpr int filled = -1;

/// Moves one tile from a given column of `in` to a given column of `out`.
Kernel move_tile(const Shape& tile, Border border, int dilation) {
  KernelWriter w{"move_tile"};
  const auto in = w.declare_tensor_argument("in", {i32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic}});
  const Value from = w.declare_scalar_argument("from", i32);
  const Value to = w.declare_scalar_argument("to", i32);
  const Sampler sampler = Sampler{}.fill(filled).border(border).dilation(1, dilation);
  w.store(out, w.load(in, {-1, from}, tile, sampler), {0, to});
  return w.emit_kernel();
}

void check_moved(const Shape& tile, Border border, int dilation) {
  constexpr int rows = 3;
  constexpr int columns = 43;
  const Kernel kernel = move_tile(tile, border, dilation);
  const Array in{i32, {rows, columns}, counting(rows * columns)};
  const auto element = [&](std::int64_t row, std::int64_t column) {
    const std::int64_t near_row = std::clamp<std::int64_t>(row, 0, rows - 1);
    const std::int64_t near_column = std::clamp<std::int64_t>(column, 0, columns - 1);
    const bool is_read = border == Border::clamp || (near_row == row && near_column == column);
    return is_read ? near_row * columns + near_column : filled;
  };
  for (const Backend& backend : backends()) {
    for (const int from : {0, 3, 4, 35, 36, 43, -1, -9, INT32_MAX, INT32_MIN}) {
      for (const int to : {0, 11, 42, 43, -3}) {
        INFO(backend.name, ": from ", from, " to ", to);
        const Array out{i32, {rows + 2, columns}, std::vector{untouched}};
        backend.run(kernel, {in, out, from, to});
        std::vector<std::int64_t> expected((rows + 2L) * columns, untouched);
        for (std::int64_t i = 0; i < std::ssize(expected); ++i) {
          const std::int64_t step = i % columns - to;
          if (step >= 0 && step < tile[1])
            expected[i] = element(i / columns - 1, from + step * dilation);
        }
        check_values(out, expected);
      }
    }
  }
}

TEST_CASE("a tile across an edge is right wherever it starts") {
  check_moved({6, 64}, Border::fill, 1);
  check_moved({6, 40}, Border::clamp, 1);
  check_moved({6, 13}, Border::fill, 3);
}

TEST_CASE("only a CPU runs the inner part of an edge tile in a loop of its own") {
  const Kernel kernel = move_tile({6, 64}, Border::fill, 1);
  const auto added_loops = [&](const Target& target) {
    return count(after("split_loops_at_borders", kernel, target, {.disjoint = true}),
                 Opcode::for_range) -
           count(after("split_into_texels", kernel, target, {.disjoint = true}), Opcode::for_range);
  };
  CHECK(added_loops(cpu()) == 1);
  CHECK(added_loops(gpu()) == 0);
}

TEST_CASE("a CPU takes thin rows as whole vectors where they follow one another") {
  KernelWriter w{"thin_rows"};
  const auto a = w.declare_tensor_argument("a", {i32, {dynamic, dynamic}});
  const auto b = w.declare_tensor_argument("b", {i16, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic}});
  const Value factor = w.declare_scalar_argument("factor", i32);
  const Shape tile{16, 3};
  const Coords at = w.cover(out, tile, Scope::group);
  w.store(out, w.load(a, at, tile) * factor + cast(w.load(b, at, tile), i32), at);
  const Kernel kernel = w.emit_kernel();

  const auto moves_a_vector = [](const ir::Op& load) { return load.type.shape == Shape{8}; };
  const Kernel lowered = lower(kernel, cpu(), {{.disjoint = true}});
  CHECK(std::ranges::count_if(find(lowered, Opcode::load_flat), moves_a_vector) == 2);

  constexpr int rows = 37;
  for (const int columns : {2, 3, 7}) {
    for (const int gap : {0, 1}) {
      const int stride = columns + gap;
      const Array first{i32, {rows, columns}, counting(rows * columns)};
      const Array wide{i16, {rows * stride + 1}, counting(rows * stride + 1)};
      const Array result{i32, {rows, columns}};
      std::vector<int> expected = counting(rows * columns);
      for (int& each : expected) each = 5 * each + each / columns * stride + each % columns + 1;
      run(kernel, {first, wide.view({rows, columns}, {stride, 1}, 1), result, 5},
          [&] { check_values(result, expected); });
    }
  }
}

/// The sums of the columns of `in`, so many `rows` at a time. With `at_once` that is all of them.
Kernel sum_columns(std::int64_t rows, std::int64_t columns, bool at_once) {
  KernelWriter w{"sum_columns"};
  const auto in = w.declare_tensor_argument("in", {i32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {1, dynamic}});
  const Coords at = w.cover(out, Shape{1, columns}, Scope::group);
  const auto load = [&](const Operand& row) { return w.load(in, {row, at[1]}, {rows, columns}); };
  if (at_once) {
    w.store(out, reduce_sum(load(0), 0), at);
  } else {
    Tile sums = w.declare_tile("sums", {i32, {rows, columns}}, 0);
    w.for_range(0, in.dim(0), rows, [&](const Value& row) { sums += load(row); });
    w.store(out, reduce_sum(sums, 0), at);
  }
  return w.emit_kernel();
}

TEST_CASE("a CPU sums an odd number of columns in whole vectors") {
  const auto widest_load = [](const Kernel& kernel) {
    const Kernel lowered = lower(kernel, cpu(), {{.disjoint = true}});
    const ir::Function& function = KernelInternals::function(lowered);
    std::int64_t widest = 0;
    for (const ir::Op& load : find(lowered, Opcode::load_flat)) {
      if (function[load.operands[0]].code == Opcode::argument)
        widest = std::max(widest, element_count(load.type.shape));
    }
    return widest;
  };
  CHECK(widest_load(sum_columns(5, 9, true)) == 8);
  CHECK(widest_load(sum_columns(5, 7, true)) == 4);
  CHECK(widest_load(sum_columns(1, 15, false)) == 8);

  constexpr int rows = 9;
  for (const auto& [width, at_once] : {std::pair{7, true}, {18, true}, {61, true}, {23, false}}) {
    const Kernel kernel = sum_columns(at_once ? rows : 1, width, at_once);
    // One whole tile, a part of one, and a tensor whose rows do not follow one another.
    for (const int columns : {width, width - 2, 2 * width + 1}) {
      std::vector<int> expected = counting(columns);
      for (int& each : expected) each = rows * each + columns * rows * (rows - 1) / 2;
      const Array result{i32, {1, columns}};
      run(kernel, {Array{i32, {rows, columns}, counting(rows * columns)}, result},
          [&] { check_values(result, expected); });
    }
  }
}

TEST_CASE("a CPU finds the elements of a reshaped tile with no division") {
  KernelWriter w{"reshaped"};
  const auto in = w.declare_tensor_argument("in", {i32, {5, 7, 3, 3}});
  const auto out = w.declare_tensor_argument("out", {i32, {35, 9}});
  w.store(out, reshape(w.load(in, {0, 0, 0, 0}, {5, 7, 3, 3}), {35, 9}), {0, 0});
  const Kernel kernel = w.emit_kernel();
  CHECK(count(lower(kernel, cpu()), Opcode::div) == 0);

  const Array result{i32, {35, 9}};
  run(kernel, {Array{i32, {5, 7, 3, 3}, counting(315)}, result},
      [&] { check_values(result, counting(315)); });
}

TEST_CASE("thin rows take their fill from a tile") {
  KernelWriter w{"filled"};
  const auto in = w.declare_tensor_argument("in", {i32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic}});
  Tile tile = w.declare_tile("tile", {i32, {2, 2}}, 5);
  tile.row(1) = 6;
  w.store(out, w.load(in, {0, 1}, {2, 2}, Sampler{}.fill(tile)), {0, 0});
  const Array result{i32, {2, 2}};
  Backend{"NEON", Target::named("cpu-neon")}.run(w.emit_kernel(),
                                                 {Array{i32, {2, 2}, {1, 2, 3, 4}}, result});
  check_values(result, {2, 5, 4, 6});
}

}  // namespace
}  // namespace tw::test
