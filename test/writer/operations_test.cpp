#include "writer/fixture.hpp"

namespace tw::test {
namespace {

TEST_CASE_FIXTURE(Fixture, "operands of the wrong type or shape") {
  REFUSES(x + n, "the types f32 and i32 differ");
  REFUSES(x * transpose(x), "[2, 3] and [3, 2] do not broadcast");
  REFUSES(x + shared, "item scope and group scope do not mix");
  REFUSES(x & x, "integers or bool, not f32");
  REFUSES(!(x + 1), "integers or bool, not f32");
  REFUSES(x << x, "integers, not f32");
  REFUSES((n > 0) + (n > 1), "numbers, not bool");
  REFUSES(exp(n), "exp: it takes floats, not i32");
  REFUSES(gelu(n), "gelu: it takes floats, not i32");
  REFUSES(select(n, x, x), "a bool condition, not i32");
  REFUSES(saturating_cast(x, f32), "low-bit floats, not to f32");
  REFUSES(bit_cast(x, i16), "f32 and i16 differ in size");
}

TEST_CASE_FIXTURE(Fixture, "literals that do not fit") {
  REFUSES(n * 0.5, "the literal 0.5 is a float");
  REFUSES(cast(n, u8) + 256, "the literal 256 does not fit u8");
  REFUSES(cast(n, u32) > -1, "the literal -1 does not fit u32");
  REFUSES(w.constant(f16, 1e6), "does not fit f16");
  REFUSES(max(1, 2), "not only C++ literals");
}

TEST_CASE_FIXTURE(Fixture, "rearrangements, reductions and products that do not fit") {
  REFUSES(broadcast(x, {4, 3}), "[2, 3] does not broadcast to [4, 3]");
  REFUSES(reshape(x, {5}), "[2, 3] and [5] differ in size");
  REFUSES(transpose(n), "two axes or more");
  REFUSES(transpose(x, {0, 0}), "each axis of [2, 3] once");
  REFUSES(gather(x, {0}), "one index per axis, not 1");
  REFUSES(gather(x, {0, x}), "an index must be an integer, not f32");
  REFUSES(w.iota({4}, 1), "no axis 1");
  REFUSES(reduce_sum(x, 2), "reduce_sum: there is no axis 2");
  REFUSES(argmin(x, -3), "argmin: there is no axis -3");
  REFUSES(scan_sum(x > 0, 0), "numbers, not bool");
  REFUSES(reduce(x, 1, operator<), "must give the same, not bool");
  REFUSES(scan(x, 1, {}), "the combiner is empty");
  REFUSES(matmul(x, x), "not [2, 3] and [2, 3]");
  REFUSES(matmul(x, cast(transpose(x), f16)), "f32 and f16 differ");
}

TEST_CASE_FIXTURE(Fixture, "views and assignments that do not fit") {
  const Tile wide = w.declare_tile("wide", {f32, {2, 4}});
  REFUSES(x.row(2), "row: 2 is outside a tile of shape [2, 3]");
  REFUSES(t.column(-1), "column: -1 is outside");
  REFUSES(n.row(0), "rank 2, not []");
  REFUSES(x.element({0, -1}), "[0, -1] is no position");
  REFUSES(t.row(0).view({0, 0}, {2, 1}), "in a tile of shape [1, 3]");
  REFUSES(t = n, "the tile 't' holds f32, not i32");
  REFUSES(t += n, "the types f32 and i32 differ");
  REFUSES(t = shared, "the tile 't' has item scope");
  REFUSES(t = wide, "[2, 4] does not broadcast to [2, 3]");
  REFUSES(t.row(0) = t, "[2, 3] does not broadcast to [1, 3]");
  REFUSES(t.row(0) += x, "[2, 3] does not broadcast to [1, 3]");
}

TEST_CASE_FIXTURE(Fixture, "constants that do not fit") {
  REFUSES(w.declare_constant_tile({{1, 2}, {3}}), "row 1 has 1");
  REFUSES(ConstantData({{1, 300}, {3, 4}}, u8), "300 at position 1 does not fit u8");
  REFUSES(ConstantData({1, 2, 3}, {2, 2}, i32), "3 values do not make the shape [2, 2]");
  REFUSES(ConstantData(std::vector<int>{}, {0}), "at least one value");
}

TEST_CASE_FIXTURE(Fixture, "declarations past the limits") {
  const Shape seven(7, 1);
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  REFUSES(w.declare_tile("a", {f32, seven}), "more than 6 axes");
  REFUSES(w.declare_tile("a", {f32, {2, 0}}), "must be positive");
  REFUSES(w.declare_tile("a", {f32, {4097}}), "4096 elements for an item tile; with Scope::group");
  REFUSES(w.iota({huge, huge}, 0), "limit of 1048576 elements");
  REFUSES(w.declare_tensor_argument("a", {f32, seven}), "more than 6 axes");
  REFUSES(w.declare_tensor_argument("a", {f32, {-2}}), "negative extent -2");
  REFUSES(w.declare_tensor_argument("a", {index, {1}}), "cannot hold index");
  REFUSES(w.declare_local_tile("a", {index, {1}}), "cannot hold index");
  REFUSES(w.declare_local_tile("a", {f32, {dynamic}}), "a static shape");
}

TEST_CASE_FIXTURE(Fixture, "raw code that is malformed") {
  const Tile corner = t.element({0, 0});
  REFUSES(w.raw_code("$1", {n}), "names $1, but there are 1 operands");
  REFUSES(w.raw_code("a $ b"), "after $ must come");
  REFUSES(w.raw_code("$0", {x}), "must be a scalar");
  REFUSES(w.raw_code("$0", {corner}), "or a view of one");
  std::string many;
  for (int use = 0; use < 65; ++use) many += "$0";
  REFUSES(w.raw_code(many, {n}), "limit of 64");
}

TEST_CASE_FIXTURE(Fixture, "literals that would not mean what they say") {
  const Value pixels = w.load(bytes, {0}, {4});
  Tile count = w.declare_tile("count", {i32}, 2.0f);
  REFUSES(pixels / 255.0f, "is a float, but the other operand is u8; convert that with cast");
  REFUSES(1024.0 / matrix.dim(0), "the other operand is index");
  REFUSES(n * Half{2}, "convert that with cast");
  REFUSES(count /= 2.0f, "convert that with cast");
  REFUSES(select(n > 0, 1.0f, n), "convert that with cast");
  REFUSES(clamp(n, 0, 6.0f), "convert that with cast");
  REFUSES(n < 0.5f, "convert that with cast");
  CHECK((n < 4.0f).type() == boolean);
  REFUSES(max(cast(x, f16), 1e-12f), "would be 0 in f16");
  REFUSES(pixels << 8, "u8 has only 8 bits; to shift by 8, cast it");
  REFUSES(n >> -1, "the count -1 is negative");
  CHECK((matrix.dim(0) << 40).type() == index);
}

TEST_CASE_FIXTURE(Fixture, "combiners whose result would depend on the order") {
  const auto squares = [](const Value& sum, const Value& next) { return sum + next * next; };
  const auto mean = [](const Value& a, const Value& b) { return (a + b) / 2; };
  const auto across = [](const Value& a, const Value& b) { return a + reduce_max(b, 0); };
  REFUSES(reduce(x, 1, squares), "must be associative");
  REFUSES(scan(x, 1, mean), "must be associative");
  REFUSES(scan(w.iota({4}, 0), 0, std::minus{}), "f(f(1, 2), 5) is -6 and f(1, f(2, 5)) is 4");
  REFUSES(reduce(x, 1, across), "must work on each alone");
  const auto log_sum = [](const Value& a, const Value& b) { return log(exp(a) + exp(b)); };
  CHECK(reduce(cast(x, bf16), 1, log_sum).shape() == Shape{2, 1});
}

}  // namespace
}  // namespace tw::test
