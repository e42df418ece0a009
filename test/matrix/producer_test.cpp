// Kernels with a producer, whose groups take several tiles each.

#include <algorithm>

#include "matrix/around.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

constexpr std::string_view is_persistent = "each group takes many tiles";

struct Persistent : Around {
  using Around::Around;

  void finish(const Operand& result, const Matrix& expected, std::string_view note,
              Placement placement = {}, SourceLocation location = SourceLocation::current()) {
    w.store(out, result, {m, n});
    check({.kernel = w.emit_kernel(),
           .inputs = {place(type, {lhs}), place(type, {rhs})},
           .result_type = result_type,
           .expected = {expected},
           .path = {.note = note},
           .result_placement = placement,
           .change_target =
               [](Target& target) {
                 keep_one_unit(target);
                 // Its copies then go round the stages.
                 target.local_memory_bytes = std::int64_t{48} * 1024;
               }},
          location);
  }
};

TEST_CASE_FIXTURE(Persistent, "a plain product is persistent") {
  finish(product_at(n), product(), is_persistent);
}

TEST_CASE_FIXTURE(Persistent, "a result in f32 leaves by TMA") {
  finish(product_at(n), product(), "the store to \"out\" is copied by TMA");
}

TEST_CASE("a persistent kernel stores rows that are not aligned") {
  Persistent halves{f16, f16};
  halves.finish(clamp(halves.product_at(halves.n), -99, 99),
                halves.product().map([](double x) { return std::clamp(x, -99.0, 99.0); }),
                is_persistent, {.offset = 1, .padding = 3});
}

TEST_CASE_FIXTURE(Persistent,
                  "a producer follows a break, and the buffer that it leaves is freed") {
  Tile sums = zeros();
  w.for_range(0, a.dim(1), tile_depth, [&](const Value& k) {
    sums = max(sums + matmul(a_at(k), b_at(n, k)), -1e6F);
    w.if_then(k >= tile_depth, [&] { w.break_loop(); });
  });
  finish(sums, product(0, 2 * tile_depth), is_persistent);
}

TEST_CASE_FIXTURE(Persistent, "tiles of unequal work keep a group each") {
  Tile sums = zeros();
  w.for_range(0, m + tile_rows, tile_depth,
              [&](const Value& k) { sums += matmul(a_at(k), b_at(n, k)); });
  const std::array parts{product(0, tile_rows), product()};
  w.store(out, sums, {m, n});
  const Kernel kernel = w.emit_kernel();
  const Matrix expected = Matrix::of(lhs.rows, rhs.rows, [&](auto row, auto column) {
    return parts.at(row / tile_rows)(row, column);
  });
  check({.kernel = kernel,
         .inputs = {place(type, {lhs}), place(type, {rhs})},
         .result_type = result_type,
         .expected = {expected},
         .path = {.note = "a producer starts the copies"},
         .change_target = keep_one_unit});

  Target target = Target::named("nvidia-h100");
  keep_one_unit(target);
  const LaunchFacts facts{std::vector<TensorFacts>(3, {.aligned = true}), true};
  const TensorGeometry square{{640, 640}};
  CHECK(generate(kernel, target, {facts}).plan({square, square, square}).group_counts[0] == 200);
}

TEST_CASE_FIXTURE(Persistent, "a kernel that reads its group's id gets that of its tile") {
  const Value sums = product_at(n) + cast(w.group_id(0), f32);
  const Matrix plain = product();
  finish(sums,
         Matrix::of(plain.rows, plain.columns,
                    [&](auto row, auto column) {
                      const std::int64_t tile = row / tile_rows * 2 + column / tile_columns;
                      return plain(row, column) + static_cast<double>(tile);
                    }),
         is_persistent);
}

TEST_CASE_FIXTURE(Persistent, "a kernel that sets its group's size keeps it") {
  w.set_group_size({128});
  finish(product_at(n), product(), "has no producer: it sets or reads the size");
}

}  // namespace
}  // namespace tw::test
