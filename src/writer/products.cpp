#include <numeric>
#include <optional>

#include "ir/term.hpp"
#include "tilewright/operations.hpp"
#include "writer/combiner_region.hpp"
#include "writer/emitter.hpp"
#include "writer/lines.hpp"

namespace tw {
namespace {

using namespace writer;

/// Products take 4-bit integers as bytes.
Id as_factor(const Emitter& emit, Id tile) {
  const DataType type = emit.element(tile);
  return type == i4 || type == u4 ? emit.builder().cast(tile, type == i4 ? i8 : u8) : tile;
}

Id multiply(const Emitter& emit, Id lhs, Id rhs, Precision precision) {
  const Id zero = emit.builder().constant(accumulator_of(emit.element(lhs)), 0);
  return emit.builder().add(Opcode::matmul, {as_factor(emit, lhs), as_factor(emit, rhs), zero},
                            ir::Product{.precision = precision});
}

/// Two operands whose outer axes broadcast together.
struct Batch {
  Batch(const Emitter& call, Id a, Id b) : emit{call}, lhs{a}, rhs{b} {
    const Shape left = emit.shape(lhs);
    const Shape right = emit.shape(rhs);
    if (left.size() < 2 || right.size() < 2 || left.back() != right.end()[-2]) {
      emit.refuse("it takes shapes [M, K] and [K, N], or batches of those, not {} and {}",
                  to_string(left), to_string(right));
    }
    depth = left.back();
    result = emit.common_shape({line(lhs, -1, 0), line(rhs, -2, 0)});
  }

  [[nodiscard]] std::int64_t count() const {
    return element_count(result) / result.back() / result.end()[-2];
  }
  [[nodiscard]] bool has_few_large_matrices() const {
    return count() == 1 || (count() <= 16 && result.back() * result.end()[-2] >= 256);
  }

  /// Column `k` of each lhs and row `k` of each rhs, in the result's shape.
  [[nodiscard]] std::pair<Id, Id> factors(std::int64_t k) const {
    return {emit.builder().broadcast(line(lhs, -1, k), result),
            emit.builder().broadcast(line(rhs, -2, k), result)};
  }

  /// The matrix of `operand` that goes into this one of the result.
  [[nodiscard]] Id matrix(Id operand, std::int64_t number) const {
    Shape shape = emit.shape(operand);
    Shape start(shape.size());
    for (int from_end = 3; from_end <= rank_of(shape); ++from_end) {
      start.end()[-from_end] = number % shape.end()[-from_end];
      shape.end()[-from_end] = 1;
      number /= result.end()[-from_end];
    }
    return emit.reshape(emit.view(operand, start, shape), {shape.end()[-2], shape.back()});
  }

  [[nodiscard]] Id line(Id operand, int axis, std::int64_t k) const {
    Shape shape = emit.shape(operand);
    Shape start(shape.size());
    start.end()[axis] = k;
    shape.end()[axis] = 1;
    return emit.view(operand, start, shape);
  }

  const Emitter& emit;
  Id lhs;
  Id rhs;
  std::int64_t depth = 0;
  Shape result;
};

Id multiply_each(const Emitter& emit, const Batch& batch, Precision precision) {
  std::vector<Id> products;
  for (std::int64_t number = 0; number < batch.count(); ++number) {
    const Id lhs = batch.matrix(batch.lhs, number);
    const Id product = multiply(emit, lhs, batch.matrix(batch.rhs, number), precision);
    products.push_back(emit.reshape(product, {1, batch.result.end()[-2], batch.result.back()}));
  }
  return emit.reshape(join_tiles(emit, products, 0), batch.result);
}

/// Small matrices are multiplied side by side, as sums of outer products.
Id multiply_across(const Emitter& emit, const Batch& batch) {
  // It has the type of a plain product, and is refused where that would be.
  const DataType type =
      emit.element(multiply(emit, batch.matrix(batch.lhs, 0), batch.matrix(batch.rhs, 0), {}));
  Id sum = ir::no_id;
  for (std::int64_t k = 0; k < batch.depth; ++k) {
    const auto [column, row] = batch.factors(k);
    const Id term =
        (ir::Term::of(column).to(type) * ir::Term::of(row).to(type)).emit(emit.builder());
    sum = k == 0 ? term : emit.apply(Opcode::add, {sum, term});
  }
  return sum;
}

/// One operand of a quantised product, which is cut into groups along K.
class QuantisedOperand {
 public:
  QuantisedOperand(const Emitter& emit, const Quantised& given, int k_axis)
      : emit_{emit}, k_axis_{k_axis}, values_{as_factor(emit, emit.use(given.values))} {
    if (rank_of(emit.shape(values_)) != 2)
      emit.refuse("it takes matrices, not the shape {}", to_string(emit.shape(values_)));
    group = emit.shape(values_)[k_axis];
    if (given.scales) {
      scales_ = as_matrix(emit.use(*given.scales, f32), "scales");
      if (!is_float(emit.element(*scales_)))
        emit.refuse("scales must be floats, not {}", name_of(emit.element(*scales_)));
    }
    if (given.zero_points) {
      zero_points_ = as_matrix(emit.use(*given.zero_points, i32), "zero points");
      if (!is_integer(emit.element(*zero_points_)) || size_of(emit.element(values_)) != 1 ||
          !is_integer(emit.element(values_)))
        emit.refuse("zero points are integers, and go with values of at most 8 bits");
    }
  }

  [[nodiscard]] Id values(std::int64_t k, std::int64_t length) const {
    return part(values_, k, length);
  }
  /// These two give those of the group that has position `k`.
  [[nodiscard]] std::optional<Id> scales(std::int64_t k, DataType type) const {
    return of_group(scales_, k, type);
  }
  [[nodiscard]] std::optional<Id> zero_points(std::int64_t k) const {
    return of_group(zero_points_, k, i32);
  }
  [[nodiscard]] Id sums(Id tile) const {
    return emit_.builder().add(Opcode::reduce, {emit_.builder().cast(tile, i32)},
                               ir::Reduction{Opcode::add, k_axis_});
  }

  std::int64_t group;  ///< So many values along K share all their parameters.

 private:
  Id as_matrix(Id parameters, std::string_view role) {
    Shape shape = emit_.shape(parameters);
    const Shape whole = emit_.shape(values_);
    if (shape.empty()) return parameters;
    if (shape.size() == 1) shape.insert(shape.begin(), 1);
    const int other = 1 - k_axis_;
    if (shape.size() != 2 || whole[k_axis_] % shape[k_axis_] != 0 ||
        (shape[other] != 1 && shape[other] != whole[other])) {
      emit_.refuse(
          "{} of shape {} do not fit values of shape {}: they need a divisor of K on axis "
          "{}, and 1 or {} on the other",
          role, to_string(shape), to_string(whole), k_axis_, whole[other]);
    }
    group = std::gcd(group, whole[k_axis_] / shape[k_axis_]);
    return emit_.reshape(parameters, shape);
  }

  [[nodiscard]] Id part(Id tile, std::int64_t first, std::int64_t length) const {
    Shape start(2);
    Shape shape = emit_.shape(tile);
    start[k_axis_] = first;
    shape[k_axis_] = length;
    return emit_.view(tile, start, shape);
  }

  [[nodiscard]] std::optional<Id> of_group(std::optional<Id> parameters, std::int64_t k,
                                           DataType type) const {
    if (!parameters) return {};
    const Shape shape = emit_.shape(*parameters);
    const Id own = shape.empty()
                       ? *parameters
                       : part(*parameters, k * shape[k_axis_] / emit_.shape(values_)[k_axis_], 1);
    return emit_.builder().cast(own, type);
  }

  const Emitter& emit_;
  int k_axis_;
  Id values_;
  std::optional<Id> scales_;
  std::optional<Id> zero_points_;
};

/// (a - p) x (b - q) is a x b - q a - p (b - q), which leaves the product its narrow operands.
Id multiply_group(const Emitter& emit, const QuantisedOperand& a, const QuantisedOperand& b,
                  std::int64_t k, std::int64_t length, Precision precision) {
  const Id lhs = a.values(k, length);
  const Id rhs = b.values(k, length);
  const auto minus_product = [&](Id from, Id x, Id y) {
    return emit.apply(Opcode::sub, {from, emit.apply(Opcode::mul, {x, y})});
  };
  Id product = multiply(emit, lhs, rhs, precision);
  const std::optional<Id> q = b.zero_points(k);
  if (q) product = minus_product(product, a.sums(lhs), *q);
  if (const std::optional<Id> p = a.zero_points(k)) {
    const Id sums = b.sums(rhs);
    product =
        minus_product(product, *p, q ? minus_product(sums, *q, emit.constant(i32, length)) : sums);
  }
  const DataType type = emit.element(product) == f64 ? f64 : f32;
  for (const std::optional<Id> scales : {a.scales(k, type), b.scales(k, type)}) {
    if (scales) product = emit.apply(Opcode::mul, {emit.builder().cast(product, type), *scales});
  }
  return product;
}

}  // namespace

Value matmul(const Operand& a, const Operand& b, Precision precision) {
  const Emitter emit{"matmul", {a, b}};
  const std::vector<Id> operands = emit.use_together({a, b});
  if (std::max(emit.shape(operands[0]).size(), emit.shape(operands[1]).size()) <= 2)
    return emit.value(multiply(emit, operands[0], operands[1], precision));
  const Batch batch{emit, operands[0], operands[1]};
  return emit.value(batch.has_few_large_matrices() ? multiply_each(emit, batch, precision)
                                                   : multiply_across(emit, batch));
}

Value matmul(const Operand& a, const Operand& b, const Operand& start, const Semiring& semiring) {
  const Emitter emit{"matmul", {a, b, start}};
  const Id lhs = emit.use(a);
  const Id rhs = emit.use(b);
  const DataType type = emit.element(lhs);
  const Batch batch{emit, lhs, rhs};
  Id sum = emit.builder().broadcast(emit.fit(emit.use(start, type), batch.result, "the start"),
                                    batch.result);
  for (const Id other : {rhs, sum}) {
    if (emit.element(other) != type)
      emit.refuse("the types {} and {} differ; convert one with cast", name_of(type),
                  name_of(emit.element(other)));
  }
  if (batch.result.size() == 2 && size_of(type) >= 4 && type != index) {
    const auto adds = trace_combiner(emit, semiring.sum, sum);
    const auto multiplies = trace_combiner(emit, semiring.product, sum, Law::none);
    if (adds && multiplies && adds->captures.empty() && multiplies->captures.empty()) {
      const ir::Product product{.semiring = std::make_shared<ir::Product::Semiring>(
                                    ir::Product::Semiring{adds->region, multiplies->region})};
      return emit.value(emit.builder().add(Opcode::matmul, {lhs, rhs, sum}, product));
    }
  }
  for (std::int64_t k = 0; k < batch.depth; ++k) {
    const auto [column, row] = batch.factors(k);
    sum = call_combiner(emit, semiring.sum, sum,
                        call_combiner(emit, semiring.product, column, row, Law::none));
  }
  return emit.value(sum);
}

Value matmul(const Quantised& a, const Quantised& b, Precision precision) {
  const Emitter emit{"matmul", {a.values, b.values}};
  const QuantisedOperand lhs{emit, a, 1};
  const QuantisedOperand rhs{emit, b, 0};
  const Shape left = emit.shape(emit.use(a.values));
  if (const Shape right = emit.shape(emit.use(b.values)); left[1] != right[0])
    emit.refuse("it takes shapes [M, K] and [K, N], not {} and {}", to_string(left),
                to_string(right));
  const std::int64_t length = std::gcd(lhs.group, rhs.group);
  Id sum = multiply_group(emit, lhs, rhs, 0, length, precision);
  for (std::int64_t k = length; k < left[1]; k += length)
    sum = emit.apply(Opcode::add, {sum, multiply_group(emit, lhs, rhs, k, length, precision)});
  return emit.value(sum);
}

}  // namespace tw
