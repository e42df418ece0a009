#include "kernels/primitives/primitive.hpp"

namespace tw::kernels {
namespace {

/// A row of more steps than this is left until the whole group can take it.
constexpr int most_steps = 32;

/// A group takes `m` rows, and `n` entries of each at a time; or `k` entries of one long row.
Kernel write_sparse_product(DataType type, const SparseOptions& options, Blocks blocks) {
  KernelWriter w{"sparse_product"};
  const auto starts = w.declare_tensor_argument("starts", any_sizes(i32, 1));
  const auto columns = w.declare_tensor_argument("columns", any_sizes(i32, 1));
  const auto values = w.declare_tensor_argument("values", any_sizes(type, 1));
  const auto x = w.declare_tensor_argument("x", any_sizes(type, 1));
  const auto y = w.declare_tensor_argument("y", any_sizes(type, 1));
  w.require(starts.dim(0) == y.dim(0) + 1, "each row needs its start, and the last its end");
  w.require(columns.dim(0) == values.dim(0), "each entry needs a column and a value");
  const auto [top] = w.cover(y, {blocks.m}, Scope::group);

  const Semiring arithmetic = options.semiring.value_or(Semiring{std::plus{}, std::multiplies{}});
  const DataType wide = options.semiring ? type : accumulator_of(type);
  const Value identity = w.constant(wide, options.identity);
  const Value entries = cast(min(values.dim(0), std::numeric_limits<std::int32_t>::max()), i32);
  const auto start_of = [&](const Operand& row, const Shape& shape) {
    return clamp(w.load(starts, {row}, shape), 0, entries);
  };
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const auto is_column = [&](const Value& column) {
    return (column >= 0) & (cast(column, index) < x.dim(0));
  };
  // The sum of the entries `first + place`, for those places that are less than `length`.
  const auto sum_of = [&](const Value& first, const Value& length, const Value& longest,
                          const Shape& shape) {
    auto sum = w.declare_tile("sum", {wide, shape}, identity);
    w.for_range(0, min(cast(longest, index), values.dim(0)), shape.back(), [&](const Value& done) {
      const Value place = cast(done + w.iota(shape, -1), i32);
      const Value exists = place < length;
      const Value column = w.load(columns, {first + place}, {}, inside.mask(exists));
      const Value a = cast(w.load(values, {first + place}, {}, inside.mask(exists)), wide);
      const Value term = arithmetic.product(
          a, cast(w.load(x, {column}, {}, Sampler{}.border(Border::clamp)), wide));
      sum = arithmetic.sum(sum.value(), select(exists & is_column(column), term, identity));
    });
    return cast(reduce(sum, -1, arithmetic.sum), type);
  };
  // A CPU predicts this branch, and a short loop lets it wait for many columns at once.
  const auto serial_sum_of = [&](const Value& first, const Value& length) {
    auto sum = w.declare_tile("sum", {wide}, identity);
    w.for_range(cast(first, index), min(cast(first + length, index), values.dim(0)), 1,
                [&](const Value& entry) {
                  const Value column = w.load(columns, {entry}, {}, inside);
                  w.if_then(is_column(column), [&] {
                    const Value a = cast(w.load(values, {entry}, {}, inside), wide);
                    sum = arithmetic.sum(
                        sum.value(),
                        arithmetic.product(a, cast(w.load(x, {column}, {}, inside), wide)));
                  });
                });
    return cast(sum, type);
  };
  const auto for_each_row =
      [&](const std::function<void(const Value&, const Value&, const Value&)>& body) {
        w.for_range(top, min(top + blocks.m, y.dim(0)), 1, [&](const Value& row) {
          const Value first = start_of(row, {});
          body(row, first, start_of(row + 1, {}) - first);
        });
      };
  const int longest_short = most_steps * std::max(blocks.n, 8);
  const auto take_long = [&](const Value& row, const Value& first, const Value& length) {
    w.if_then(length > longest_short,
              [&] { w.store(y, sum_of(first, length, length, {blocks.k}), {row}); });
  };
  if (blocks.n == 1) {
    for_each_row([&](const Value& row, const Value& first, const Value& length) {
      w.if_then(length <= longest_short, [&] { w.store(y, serial_sum_of(first, length), {row}); });
      take_long(row, first, length);
    });
    return w.emit_kernel();
  }
  const Value first = reshape(start_of(top, {blocks.m}), {blocks.m, 1});
  const Value length = reshape(start_of(top + 1, {blocks.m}), {blocks.m, 1}) - first;
  const Value longest = only(reduce_max(length, 0));
  w.store(
      y,
      reshape(sum_of(first, length, min(longest, longest_short), {blocks.m, blocks.n}), {blocks.m}),
      {top});
  w.if_then(longest > longest_short, [&] { for_each_row(take_long); });
  return w.emit_kernel();
}

void add_sparse_product(const Primitive& launch, const SparseOptions& options) {
  const Tensor& values = launch.stages.tensor(2);
  const std::int64_t usual =
      values.element_count() / std::max<std::int64_t>(launch.stages.tensor(4).element_count(), 1);
  const int lanes = block_for(usual / 2, 2, 32);
  const Blocks blocks =
      is_cpu(launch.target) ? Blocks{1024, 1, 256} : Blocks{256 / lanes, lanes, 256};
  const std::span given = launch.stages.arguments();
  launch.add(fmt::to_string(blocks.n),
             [&] { return write_sparse_product(values.type(), options, blocks); },
             {given.begin(), given.end()});
}

}  // namespace

Launcher sparse_product(const Device& device, SparseOptions options, SourceLocation location) {
  check(!options.semiring || (options.semiring->sum && options.semiring->product), location,
        "a semiring needs a sum and a product");
  const auto add_stages = [options = std::move(options)](const Primitive& launch) {
    add_sparse_product(launch, options);
  };
  return make_primitive(device, "sparse_product", 5, add_stages, location);
}

}  // namespace tw::kernels
