// What a CPU does with masks and shuffles, in place of moving single elements.
#include <algorithm>

#include "lower/inspection.hpp"

namespace tw::test {
namespace {

constexpr LaunchFacts apart{.disjoint = true};

Target avx512() { return Target::named("cpu-avx512"); }

/// Each back end, and the widest vectors too.
void run_widely(const Kernel& kernel, const Arguments& arguments,
                const std::function<void()>& check) {
  std::vector<Backend> all = backends();
  all.push_back({"lowered for AVX-512", avx512()});
  run_on(all, kernel, arguments, check);
}

/// Small enough for every type.
std::vector<int> small_numbers(std::int64_t count) {
  std::vector<int> numbers = counting(static_cast<int>(count));
  for (int& each : numbers) each = each * 7 % 101;
  return numbers;
}

/// Whether the lowered kernel has such an access to a tensor.
bool has_access(const Kernel& kernel,
                const std::function<bool(const ir::Function&, const ir::Op&)>& is_such) {
  const Kernel lowered = lower(kernel, avx512(), {apart});
  const ir::Function& function = KernelInternals::function(lowered);
  return std::ranges::any_of(function.ops, [&](const ir::Op& op) {
    return op.has<ir::Flat>() && function[op.operands[0]].code == Opcode::argument &&
           is_such(function, op);
  });
}

bool moves_single_elements(const Kernel& kernel) {
  return has_access(kernel, [](const ir::Function& function, const ir::Op& op) {
    return moved_width(function, op) == 1;
  });
}

TEST_CASE("a CPU masks the vectors that cross an edge or have a mask of their own") {
  for (const auto& [type, width] :
       {std::pair{u8, 16}, {f16, 32}, {f32, 4}, {f32, 8}, {f32, 16}, {i64, 8}}) {
    KernelWriter w{"masked"};
    const auto in = w.declare_tensor_argument("in", {type, {dynamic, dynamic}});
    const auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic}});
    const Value from = w.declare_scalar_argument("from", i32);
    const Value columns = w.iota({width}, 0);
    const Value row = w.load(in, {1, from}, {width}, Sampler{}.fill(99).mask(columns % 3 != 1));
    w.store(out, row, {1, -1}, Sampler{}.mask(columns != 2));
    const Kernel kernel = w.emit_kernel();
    CHECK_FALSE(moves_single_elements(kernel));

    const int length = width - 2;
    for (const int start : {-2, 1, length}) {
      INFO(name_of(type), " of ", width, " from ", start);
      std::vector expected(3L * length, 77);
      for (int lane = 1; lane <= length; ++lane) {
        const bool is_read = lane % 3 != 1 && start + lane >= 0 && start + lane < length;
        if (lane != 2) expected[length + lane - 1] = is_read ? length + start + lane : 99;
      }
      const Array result{type, {3, length}, std::vector{77}};
      run_widely(kernel, {Array{type, {3, length}, counting(3 * length)}, result, start},
                 [&] { check_values(result, expected); });
    }
  }
}

TEST_CASE("a CPU transposes blocks of any proportions in its registers") {
  const std::vector<TileInfo> tiles{{f32, {16, 32}}, {f32, {4, 48}}, {f32, {24, 2}},
                                    {u8, {32, 16}},  {f16, {8, 16}}, {i64, {12, 8}}};
  for (const TileInfo& tile : tiles) {
    INFO(name_of(tile.type), " of ", tile.shape[0], " by ", tile.shape[1]);
    KernelWriter w{"turned"};
    const auto in = w.declare_tensor_argument("in", {tile.type, {dynamic, dynamic}});
    const auto out = w.declare_tensor_argument("out", {tile.type, {dynamic, dynamic}});
    const auto [row, column] = w.cover(out, {tile.shape[1], tile.shape[0]}, Scope::group);
    w.store(out, transpose(w.load(in, {column, row}, tile.shape)) + 1, {row, column});
    const Kernel kernel = w.emit_kernel();
    if (tile.shape[1] > 4) CHECK_FALSE(moves_single_elements(kernel));

    for (const std::int64_t spare : {0, 3}) {
      const std::int64_t rows = tile.shape[0] + spare;
      const std::int64_t columns = tile.shape[1] + spare;
      const std::vector<int> numbers = small_numbers(rows * columns);
      std::vector<int> expected(numbers.size());
      for (std::int64_t at = 0; at < rows * columns; ++at)
        expected[at] = numbers[at % rows * columns + at / rows] + 1;
      const Array result{tile.type, {columns, rows}};
      run_widely(kernel, {Array{tile.type, {rows, columns}, numbers}, result},
                 [&] { check_values(result, expected); });
    }
  }
}

TEST_CASE("a CPU transposes conditions") {
  KernelWriter w{"turned_conditions"};
  const auto in = w.declare_tensor_argument("in", {i32, {8, 16}});
  const auto out = w.declare_tensor_argument("out", {boolean, {16, 8}});
  w.store(out, transpose(w.load(in, {0, 0}, {8, 16}) % 3 == 0), {0, 0});
  std::vector<int> expected = counting(128);
  for (int& at : expected) at = (at % 8 * 16 + at / 8) % 3 == 0 ? 1 : 0;
  const Array result{boolean, {16, 8}};
  run_widely(w.emit_kernel(), {Array{i32, {8, 16}, counting(128)}, result},
             [&] { check_values(result, expected); });
}

TEST_CASE("a CPU finishes the reductions of several rows together") {
  for (const Shape& tile : {Shape{16, 32}, Shape{6, 16}, Shape{3, 48}, Shape{32, 4}}) {
    KernelWriter w{"rows"};
    const auto in = w.declare_tensor_argument("in", {i32, tile});
    const auto out = w.declare_tensor_argument("out", {i32, {tile[0]}});
    const Value x = w.load(in, {0, 0}, tile);
    w.store(out, reshape(reduce_sum(x, 1) * 1000 + reduce_max(x, 1), {tile[0]}), {0});
    const Kernel kernel = w.emit_kernel();
    INFO(tile[0], " rows of ", tile[1]);
    // Rows narrower than a vector are transposed as they are loaded, and need no finishing.
    if (tile[0] % 2 == 0 && tile[1] >= 16)
      CHECK(count(lower(kernel, avx512(), {apart}), Opcode::extract) == 0);

    const std::vector<int> numbers = small_numbers(tile[0] * tile[1]);
    std::vector<int> expected;
    for (auto row = numbers.begin(); row != numbers.end(); row += tile[1])
      expected.push_back(std::accumulate(row, row + tile[1], 0) * 1000 +
                         *std::max_element(row, row + tile[1]));
    const Array result{i32, {tile[0]}};
    run_widely(kernel, {Array{i32, tile, numbers}, result},
               [&] { check_values(result, expected); });
  }
}

/// Multiplies the windows of 3 pixels, of 4 channels each, that start at every second one of a
/// picture of `rows` by `width`.
Kernel multiply_windows(std::int64_t rows, std::int64_t width, std::int64_t places) {
  KernelWriter w{"windows"};
  const auto in = w.declare_tensor_argument("in", {f32, {rows, width, 4}});
  const auto weights = w.declare_tensor_argument("weights", {f32, {12, 32}});
  const auto out = w.declare_tensor_argument("out", {f32, {rows * places, 32}});
  const auto [top, left] = w.cover(out, {rows * places, 32}, Scope::group);
  const auto along = [&](int axis) { return w.iota({rows, places, 3, 4}, axis); };
  const Value windows = gather(w.load(in, {0, 0, 0}, {rows, width, 4}),
                               {along(0), along(1) * 2 + along(2), along(3)});
  w.store(out, matmul(reshape(windows, {rows * places, 12}), w.load(weights, {0, 0}, {12, 32})),
          {top, left});
  return w.emit_kernel();
}

TEST_CASE("a CPU's product reads overlapping windows where they lie") {
  const auto is_copied = [](const Kernel& kernel) {
    return std::ranges::any_of(
        find(after("stage_products", kernel, avx512()), Opcode::variable),
        [](const ir::Op& op) { return op.name == "lhs" && op.type.rank() == 2; });
  };
  // Whole runs of places, strips that cross them and pass the end, and windows that leave the tile.
  for (const auto& [rows, width, places] :
       {std::array{2, 15, 7}, {5, 11, 5}, {1, 37, 17}, {2, 6, 3}}) {
    const Kernel kernel = multiply_windows(rows, width, places);
    CHECK(is_copied(kernel) == (2 * places >= width));

    const std::vector<int> pixels = small_numbers(4L * rows * width);
    const std::vector<int> weights = small_numbers(12L * 32);
    std::vector<int> expected(32L * rows * places);
    for (int at = 0; at < std::ssize(expected); ++at) {
      for (int term = 0; term < 12; ++term) {
        const int x = at / 32 % places * 2 + term / 4;
        if (x < width)
          expected[at] +=
              pixels[(at / 32 / places * width + x) * 4 + term % 4] * weights[term * 32 + at % 32];
      }
    }
    const Array result{f32, {1L * rows * places, 32}};
    run_widely(kernel,
               {Array{f32, {rows, width, 4}, pixels}, Array{f32, {12, 32}, weights}, result},
               [&] { check_values(result, expected); });
  }
}

TEST_CASE("a CPU takes the thin rows of a variable as whole vectors") {
  KernelWriter w{"thin_sums"};
  const auto in = w.declare_tensor_argument("in", {i32, {dynamic, 16, dynamic}});
  const auto out = w.declare_tensor_argument("out", {i32, {16, 5}});
  Tile sums = w.declare_tile("sums", {i32, {16, 5}}, 0);
  w.for_range(0, in.dim(0), 1,
              [&](const Value& step) { sums += w.load(in, {step, 0, 0}, {16, 5}); });
  w.store(out, sums, {0, 0});
  const Kernel kernel = w.emit_kernel();
  CHECK(has_access(
      kernel, [](const ir::Function&, const ir::Op& op) { return op.type.shape == Shape{16}; }));

  for (const int columns : {5, 6}) {
    std::vector<int> expected = counting(80);
    for (int& each : expected) each = 2 * (each / 5 * columns + each % 5) + 16 * columns;
    const Array result{i32, {16, 5}};
    run_widely(kernel, {Array{i32, {2, 16, columns}, counting(32 * columns)}, result},
               [&] { check_values(result, expected); });
  }
}

}  // namespace
}  // namespace tw::test
