// Tiles around a product keep their values, and take the cheapest way to their layouts.

#include <algorithm>
#include <set>

#include "layout/banks.hpp"
#include "lower/inspection.hpp"

namespace tw::test {
namespace {

constexpr int side = 64;

/// A kernel in which `product` is the tile `row * side + column`, as the tensor cores hold it.
struct AfterProduct {
  explicit AfterProduct(DataType element) : type{element} {}

  Value make_product() {
    (void)w.cover(out, {side, side}, Scope::group);
    const Value k = w.iota({side, 16}, 1);
    const Value zeros = cast(w.load(in, {side, 0}, {side, 16}), f16);  // They belong to the group.
    const Value own = zeros + cast(w.iota({side, 16}, 0), f16);
    const Value lhs = select(k == 0, own, cast(k == 1, f16));
    const Value rhs = select(k == 1, own, cast(k == 0, f16) * side);
    return cast(matmul(lhs, transpose(rhs)), i32);
  }

  /// Gives the kernel after its conversions. `in` holds `(row + 3 * column) % 50`.
  Kernel check(const std::function<int(int, int)>& expected_at) {
    const Kernel kernel = w.emit_kernel();
    std::vector<int> given = counting(side * side);
    std::vector<int> expected = given;
    for (int& number : given) number = (number / side + 3 * (number % side)) % 50;
    for (int& number : expected) number = expected_at(number / side, number % side);
    const Array result{type, {side, side}};
    const Arguments arguments{Array{type, {side, side}, given}, result};
    for (const Backend& backend : matrix_backends()) {
      INFO(backend.name, ", ", name_of(type));
      std::ranges::fill(result.tensor().memory, std::byte{0xA5});
      backend.run(kernel, arguments);
      check_values(result, expected);
    }
    // With so little local memory, no store is left to TMA.
    Target target = gpu();
    target.local_memory_bytes = 20 * std::int64_t{1024};
    return after("convert_layouts", kernel, target, true_facts(kernel, arguments));
  }

  DataType type;
  KernelWriter w{"converts"};
  TensorOperand in = w.declare_tensor_argument("in", {type, {dynamic, dynamic}});
  TensorOperand out = w.declare_tensor_argument("out", {type, {dynamic, dynamic}});
  Value product = make_product();
};

/// Beside the two operands of the product.
int tiles_in_local_memory(const Kernel& kernel) {
  const auto is_local = [](const ir::Op& op) {
    return op.get<ir::Placement>().space == ir::Space::local;
  };
  return static_cast<int>(std::ranges::count_if(find(kernel, Opcode::variable), is_local)) - 2;
}

TEST_CASE("narrow elements reach and leave a product's layout in wide vectors, by shuffles") {
  for (const DataType type : {f16, u8}) {
    AfterProduct t{type};
    const Value residual = cast(t.w.load(t.in, {0, 0}, {side, side}), i32);
    t.w.store(t.out, cast(t.product % 199 + residual, type), {0, 0});
    const Kernel kernel = t.check(
        [](int row, int column) { return (row * side + column) % 199 + (row + 3 * column) % 50; });
    CHECK(count(kernel, Opcode::convert_layout) == 2);
    CHECK(tiles_in_local_memory(kernel) == 0);
    CHECK(find(kernel, Opcode::store).at(0).layout->count(layout::Level::vector) * size_of(type) ==
          16);
  }
}

TEST_CASE("rows that are scattered by an index are stored in wide vectors too") {
  AfterProduct t{f16};
  const Value rows = cast(t.w.load(t.in, {0, 0}, {side, 1}), index) * 0 + t.w.iota({side, 1}, 0);
  t.w.store(t.out, cast(t.product % 199, f16), {side - 1 - rows, 0});
  const Kernel kernel =
      t.check([](int row, int column) { return ((side - 1 - row) * side + column) % 199; });
  CHECK(count(kernel, Opcode::convert_layout) == 1);
}

TEST_CASE("blocks of a product's columns meet in registers") {
  AfterProduct t{i32};
  const Value left = t.product.view({0, 0}, {side, side / 2});
  const Value right = t.product.view({0, side / 2}, {side, side / 2});
  t.w.store(t.out, left + 2 * right, {0, 0});
  t.w.store(t.out, right - left, {0, side / 2});
  const Kernel kernel = t.check([](int row, int column) {
    return column < side / 2 ? 3 * (row * side + column) + side : side / 2;
  });
  CHECK(count(kernel, Opcode::convert_layout) == 0);
  CHECK(tiles_in_local_memory(kernel) == 0);
}

TEST_CASE("a product's columns are split into heads without leaving their registers") {
  AfterProduct t{i32};
  const Value heads = reshape(t.product, {side, 2, side / 2});
  const Value halves = heads.view({0, 0, side / 4}, {side, 2, side / 4});
  t.w.store(t.out, reshape(heads * 2 - reduce_min(halves, 2), {side, side}), {0, 0});
  const Kernel kernel = t.check([](int row, int column) {
    return row * side + 2 * column - (column - column % (side / 2) + side / 4);
  });
  CHECK(count(kernel, Opcode::convert_layout) == 0);
  CHECK(tiles_in_local_memory(kernel) == 0);
}

TEST_CASE("a tile that changes subgroups passes through local memory") {
  AfterProduct t{i32};
  t.w.store(t.out, t.product + 2 * transpose(t.product), {0, 0});
  const Kernel kernel =
      t.check([](int row, int column) { return row * side + column + 2 * (column * side + row); });
  CHECK(tiles_in_local_memory(kernel) == 1);
}

TEST_CASE("row sums that a loop builds up change their layout once, after the loop") {
  AfterProduct t{i32};
  Tile sums = t.w.declare_tile("sums", {i32, {side, 1}}, 0);
  t.w.for_range(0, t.in.dim(1), 32,
                [&](const Value& k) { sums += reduce_sum(t.w.load(t.in, {0, k}, {side, 32}), 1); });
  t.w.store(t.out, t.product + sums / 2, {0, 0});
  const Kernel kernel = t.check([](int row, int column) {
    int sum = 0;
    for (int k = 0; k < side; ++k) sum += (row + 3 * k) % 50;
    return row * side + column + sum / 2;
  });
  const ir::Function& function = KernelInternals::function(kernel);
  const ir::Region body = find(kernel, Opcode::for_range).at(0).regions[0];
  for (const ir::Op& write : find(function, body, Opcode::write))
    CHECK(function[write.operands[0]].get<ir::Placement>().space == ir::Space::item);
  CHECK(find(function, body, Opcode::convert_layout).empty());
}

TEST_CASE("a result that becomes an operand is stored along its vectors") {
  AfterProduct t{i32};
  const Value identity = cast(t.w.iota({side, 1}, 0) == t.w.iota({1, side}, 1), f16) +
                         t.w.declare_tile("zeros", {f16, {side, side}}, 0);
  const Value rhs = cast(transpose(t.product % 199), f16);
  t.w.store(t.out, cast(matmul(identity, rhs), i32), {0, 0});
  const Kernel kernel = t.check([](int row, int column) { return (column * side + row) % 199; });
  CHECK(find(kernel, Opcode::matmul).at(1).get<ir::Product>().inner_axes[1] == 0);
}

TEST_CASE("an operand that a loop keeps is loaded while the loop's first copies are under way") {
  AfterProduct t{f16};
  const Value kept = t.w.load(t.in, {0, 0}, {side, 16});
  Tile sums = t.w.declare_tile("sums", {f32, {side, side}}, 0);
  t.w.for_range(0, t.in.dim(0), 16,
                [&](const Value& k) { sums += matmul(kept, t.w.load(t.in, {k, 0}, {16, side})); });
  t.w.store(t.out, cast(cast(sums, i32) % 199, f16), {0, 0});
  const Kernel kernel = t.check([](int row, int column) {
    int sum = 0;
    for (int k = 0; k < side; ++k) sum += (row + 3 * (k % 16)) % 50 * ((k + 3 * column) % 50);
    return sum % 199;
  });
  const std::vector<ir::Op>& ops = KernelInternals::function(kernel).ops;
  CHECK(std::ranges::find(ops, Opcode::copy, &ir::Op::code) <
        std::ranges::find(ops, Opcode::load, &ir::Op::code));
}

TEST_CASE("a tile within one subgroup is transposed by shuffles") {
  for (const DataType type : {u8, f16, i32, i64}) {
    KernelWriter w{"transposes"};
    const auto data = w.declare_tensor_argument("data", {type, {dynamic, dynamic}});
    (void)w.cover(data, {16, 16}, Scope::group);
    Tile tile = w.declare_tile("tile", {type, {16, 16}}, w.load(data, {0, 0}, {16, 16}));
    w.for_range(0, 3, 1, [&](const Value& /*round*/) { tile = transpose(tile); });
    w.store(data, tile, {0, 0});
    const Kernel kernel = w.emit_kernel();
    std::vector<int> expected = counting(256);
    for (int& number : expected) number = number % 16 * 16 + number / 16;
    const Array values{type, {16, 16}, counting(256)};
    Backend{"lowered for a GPU", gpu()}.run(kernel, {values});
    check_values(values, expected);
    CHECK(count(lower(kernel, gpu()), Opcode::shuffle) > 0);
    CHECK(tiles_in_local_memory(after("convert_layouts", kernel, gpu())) == -2);
  }
}

TEST_CASE("an exchange in local memory is swizzled to avoid bank conflicts") {
  using layout::Level;
  // Each lane has a row to itself, so that without a swizzle all meet in one bank.
  const layout::Layout by_rows{{{Level::lane, 32, 0, 1}, {Level::unrolled, 32, 1, 1}}};
  const layout::Layout by_columns{{{Level::lane, 32, 1, 1}, {Level::unrolled, 32, 0, 1}}};
  const layout::Layout array =
      layout::with_fewest_conflicts({32, 32}, 4, {by_rows, by_columns}, {32, 32});
  std::set<std::int64_t> banks_of_a_column;
  for (std::int64_t offset = 0; offset < array.storage_size(); ++offset) {
    if (array.element_at(0, offset, 2)[1] == 5) banks_of_a_column.insert(offset % 32);
  }
  CHECK(banks_of_a_column.size() == 32);
  CHECK(array.storage_size() == 32 * 32);
}

}  // namespace
}  // namespace tw::test
