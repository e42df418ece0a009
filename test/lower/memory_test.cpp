#include <algorithm>
#include <cstdint>
#include <functional>

#include "lower/inspection.hpp"

namespace tw::test {
namespace {

std::int64_t local_elements(const Kernel& lowered) {
  std::int64_t elements = 0;
  for (const ir::Op& array : find(lowered, Opcode::array)) {
    if (array.get<ir::Placement>().space == ir::Space::local) elements += array.type.shape[0];
  }
  return elements;
}

/// In the loop that the kernel's author wrote.
std::size_t barriers_in_loop(const Kernel& lowered) {
  for (const ir::Op& loop : find(lowered, Opcode::for_range)) {
    const auto barriers =
        find(KernelInternals::function(lowered), loop.regions[0], Opcode::barrier);
    if (!barriers.empty()) return barriers.size();
  }
  return 0;
}

Kernel copy(const Shape& tile) {
  KernelWriter w{"copy"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic}});
  const Coords at = w.cover(out, tile);
  w.store(out, w.load(in, at, tile), at);
  return w.emit_kernel();
}

TEST_CASE("loads are as wide as what is known of the tensor allows") {
  const auto loads = [](TensorFacts facts, const Target& target = gpu()) {
    return find(lower(copy({1, 4}), target, {{{facts, facts}, true}}), Opcode::load_flat);
  };
  const auto is_vector = [](const ir::Op& load) { return load.type.shape == Shape{4}; };

  const auto aligned = loads({.aligned = true});
  REQUIRE(aligned.size() == 1);
  CHECK(is_vector(aligned[0]));
  CHECK(aligned[0].get<ir::Flat>().aligned);

  const auto unaligned = loads({}, Target::named("amd-rdna3"));
  CHECK(is_vector(unaligned.at(0)));
  CHECK_FALSE(unaligned.at(0).get<ir::Flat>().aligned);

  // NVIDIA's driver would split that vector anyway.
  const auto split = loads({});
  CHECK(split.size() >= 4);
  CHECK(std::ranges::none_of(split, is_vector));

  const auto strided = loads({.unit_stride = false});
  CHECK(strided.size() == 4);
  CHECK(std::ranges::none_of(strided, is_vector));
}

TEST_CASE("one test finds an interior tile, which then moves with no guard") {
  for (const Target& target : {cpu(), gpu()}) {
    const Kernel lowered = lower(copy({4, 16}), target, {{.disjoint = true}});
    const ir::Function& function = KernelInternals::function(lowered);
    const ir::Op& choice = function[function.body.back()];
    REQUIRE(choice.code == Opcode::if_else);
    CHECK(find(function, choice.regions[0], Opcode::store_flat).size() == 1);
    CHECK(find(function, choice.regions[0], Opcode::if_else).empty());
    CHECK_FALSE(find(function, choice.regions[1], Opcode::if_else).empty());
  }
  for (const Backend& backend : host_backends()) {
    const Array out{f32, {9, 35}};
    backend.run(copy({4, 16}), {Array{f32, {9, 35}, counting(9 * 35)}, out});
    check_values(out, counting(9 * 35));
  }
}

TEST_CASE("a product's loop has one barrier with two buffers, two with one, and none on a CPU") {
  const Kernel kernel = linear_gelu(f32, 32, 32, 4);
  const Kernel roomy = lower(kernel, gpu());
  CHECK(barriers_in_loop(roomy) == 1);

  Target small = gpu();
  small.local_memory_bytes = local_elements(roomy) * 4 - 1;
  const Kernel cramped = lower(kernel, small);
  CHECK(barriers_in_loop(cramped) == 2);
  CHECK(local_elements(cramped) * 2 == local_elements(roomy));

  CHECK(count(lower(kernel, cpu()), Opcode::barrier) == 0);

  // The interpreter finds any race that is left.
  std::vector<int> expected;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 2; ++column) {
      int sum = 0;
      for (int k = 0; k < 14; ++k) sum += (row * 14 + k) * (column * 14 + k);
      expected.push_back(sum + 1);  // So large that GELU leaves it as it is.
    }
  }
  for (const Target& target : {gpu(), small, cpu()}) {
    const Array out{f32, {3, 2}};
    Backend{"lowered", target}.run(
        kernel, {Array{f32, {3, 14}, counting(42)}, Array{f32, {2, 14}, counting(28)},
                 Array{f32, {2}, std::vector{1}}, out});
    check_values(out, expected);
  }
}

TEST_CASE("an operand is not fetched for an iteration that never comes") {
  for (const bool returns : {false, true}) {
    KernelWriter w{"leaves_early"};
    const auto in = w.declare_tensor_argument("in", {f32, {8, dynamic}});
    const auto out = w.declare_tensor_argument("out", {f32, {8, 8}});
    (void)w.cover(out, {8, 8}, Scope::group);
    Tile sum = w.declare_tile("sum", {f32, {8, 8}}, 0.0F);
    w.for_range(0, 1000, 4, [&](const Value& k) {
      w.if_then(k >= in.dim(1), [&] { returns ? w.return_now() : w.break_loop(); });
      const Value part = w.load(in, {0, k}, {8, 4}, Sampler{}.border(Border::unchecked));
      sum += matmul(part, transpose(part));
    });
    w.store(out, sum, {0, 0});
    const Kernel kernel = w.emit_kernel();
    for (const Backend& backend : host_backends()) {
      const Array result{f32, {8, 8}, std::vector{-1}};
      backend.run(kernel, {Array{f32, {8, 8}, std::vector{1}}, result});
      check_values(result, std::vector{returns ? -1 : 8});
    }
  }
}

/// Changes a 12 x 12 tensor, which it is given twice.
using Change = std::function<void(KernelWriter&, const TensorOperand&, const TensorOperand&)>;

Kernel in_place(Scope scope, const Change& change) {
  KernelWriter w{"in_place"};
  const auto a = w.declare_tensor_argument("a", {i32, {dynamic, dynamic}});
  const auto b = w.declare_tensor_argument("b", {i32, {dynamic, dynamic}});
  w.allow_overlap(a, b);
  (void)w.cover(a, {12, 12}, scope);
  change(w, a, b);
  return w.emit_kernel();
}

/// The tensor starts as `row * 12 + column`.
void check_in_place(const Change& change, const std::function<int(int, int)>& expected_at) {
  std::vector<int> expected = counting(144);
  for (int& number : expected) number = expected_at(number / 12, number % 12);
  for (const Scope scope : {Scope::item, Scope::group}) {
    for (const Backend& backend : host_backends()) {
      INFO(backend.name, scope == Scope::item ? ", item" : ", group");
      const Array data{i32, {12, 12}, counting(144)};
      backend.run(in_place(scope, change), {data, data});
      check_values(data, expected);
    }
  }
}

TEST_CASE("a variable is assigned its own transpose") {
  check_in_place(
      [](KernelWriter& w, const TensorOperand& a, const TensorOperand& /*b*/) {
        Tile t = w.declare_tile("t", {i32, {12, 12}}, w.load(a, {0, 0}, {12, 12}));
        w.for_range(0, 3, 1, [&](const Value& /*k*/) { t = transpose(t) + 1; });
        w.store(a, t, {0, 0});
      },
      [](int row, int column) { return column * 12 + row + 3; });
}

TEST_CASE("a view is assigned a view that overlaps it") {
  check_in_place(
      [](KernelWriter& w, const TensorOperand& a, const TensorOperand& /*b*/) {
        const Tile t = w.declare_tile("t", {i32, {12, 12}}, w.load(a, {0, 0}, {12, 12}));
        t.view({1, 0}, {11, 12}) = t.view({0, 0}, {11, 12});
        w.store(a, t, {0, 0});
      },
      [](int row, int column) { return std::max(row - 1, 0) * 12 + column; });
}

TEST_CASE("a tile is stored one column past its source, under one name or two") {
  for (const bool is_renamed : {false, true}) {
    check_in_place(
        [&](KernelWriter& w, const TensorOperand& a, const TensorOperand& b) {
          w.store(is_renamed ? b : a, w.load(a, {0, 0}, {12, 12}), {0, 1});
        },
        [](int row, int column) { return row * 12 + std::max(column - 1, 0); });
  }
}

TEST_CASE("a value keeps what it read, though its source changes before its use") {
  check_in_place(
      [](KernelWriter& w, const TensorOperand& a, const TensorOperand& b) {
        const Value before = w.load(a, {0, 0}, {12, 12});
        w.for_range(0, 2, 1, [&](const Value& /*k*/) {
          w.store(b, before + transpose(w.load(b, {0, 0}, {12, 12})), {0, 0});
        });
      },
      [](int row, int column) { return 2 * (row * 12 + column) + column * 12 + row; });
}

TEST_CASE("a product is assigned to its own operand") {
  check_in_place(
      [](KernelWriter& w, const TensorOperand& a, const TensorOperand& /*b*/) {
        Tile t = w.declare_tile("t", {i32, {12, 12}}, w.load(a, {0, 0}, {12, 12}));
        t = matmul(t, t) + transpose(t);
        w.store(a, t, {0, 0});
      },
      [](int row, int column) {
        int sum = column * 12 + row;
        for (int k = 0; k < 12; ++k) sum += (row * 12 + k) * (k * 12 + column);
        return sum;
      });
}

TEST_CASE("an element-wise update in place needs no copy and no barrier") {
  const auto change = [](KernelWriter& w, const TensorOperand& a, const TensorOperand& /*b*/) {
    w.store(a, w.load(a, {0, 0}, {12, 12}) * 2, {0, 0});
  };
  const Kernel planned = after("insert_barriers", in_place(Scope::group, change), gpu());
  CHECK(count(planned, Opcode::variable) == 0);
  CHECK(count(planned, Opcode::barrier) == 0);
  check_in_place(change, [](int row, int column) { return (row * 12 + column) * 2; });
}

TEST_CASE("tiles that are not live together share their local memory") {
  const auto symmetrise = [](int times) {
    return [times](KernelWriter& w, const TensorOperand& a, const TensorOperand& /*b*/) {
      for (int time = 0; time < times; ++time) {
        const Value tile = w.load(a, {0, 0}, {12, 12});
        w.store(a, tile + transpose(tile), {0, 0});
      }
    };
  };
  CHECK(local_elements(lower(in_place(Scope::group, symmetrise(1)), gpu())) == 144);
  CHECK(local_elements(lower(in_place(Scope::group, symmetrise(4)), gpu())) == 144);
  check_in_place(symmetrise(4), [](int row, int column) { return (row + column) * 13 * 8; });
}

}  // namespace
}  // namespace tw::test
