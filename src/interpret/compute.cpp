#include <algorithm>
#include <cmath>
#include <type_traits>

#include "interpret/machine.hpp"
#include "ir/combiner.hpp"
#include "ir/evaluate.hpp"

namespace tw::interpreter {
namespace {

using ir::Opcode;
using Positions = std::vector<std::int64_t>;

/// `first` plus the coordinates times `strides`, for each element of `shape` in row-major order.
Positions strided_positions(const Shape& shape, const Shape& strides, std::int64_t first) {
  Positions positions{first};
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    Positions finer;
    for (const std::int64_t start : positions) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(start + i * strides[axis]);
    }
    positions = std::move(finer);
  }
  return positions;
}

Positions slice_positions(const ir::Slice& slice, const Shape& part, const Shape& whole) {
  Shape strides = dense_strides(whole);
  std::int64_t first = 0;
  for (int axis = 0; axis < rank_of(whole); ++axis) {
    first += slice.start[axis] * strides[axis];
    strides[axis] *= slice.step[axis];
  }
  return strided_positions(part, strides, first);
}

/// Where each element of a view stands in its operand, whose shape is `whole`.
Positions view_positions(const ir::Op& op, const Shape& whole) {
  const Shape& shape = op.type.shape;
  if (op.code == Opcode::extract) return {op.component()};
  if (op.code == Opcode::slice) return slice_positions(op.get<ir::Slice>(), shape, whole);
  const Shape dense = dense_strides(whole);
  Shape strides;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const int from = op.code == Opcode::transpose ? op.get<ir::Permutation>().order[axis]
                                                  : axis - (rank_of(shape) - rank_of(whole));
    strides.push_back(from < 0 || whole[from] == 1 ? 0 : dense[from]);
  }
  return strided_positions(shape, strides, 0);
}

/// The product of the extents after `axis`.
std::int64_t stride_of(const Shape& shape, int axis) {
  std::int64_t stride = 1;
  for (int inner = axis + 1; inner < rank_of(shape); ++inner) stride *= shape[inner];
  return stride;
}

/// The lines of a tile along one axis, numbered in row-major order.
struct Lines {
  std::int64_t length;
  std::int64_t stride;
  std::int64_t count;

  Lines(const Shape& shape, int axis)
      : length{shape[axis]}, stride{stride_of(shape, axis)}, count{element_count(shape) / length} {}
  [[nodiscard]] std::int64_t position(std::int64_t line, std::int64_t along) const {
    return (line / stride * length + along) * stride + line % stride;
  }
};

Scalar apply(const ir::Op& op, Scalar a, Scalar b) { return evaluate(op, std::array{a, b}); }

bool is_nan(Scalar value) { return is_float(value.type()) && std::isnan(as_double(value)); }

/// A matrix product is formed in a float, a double, or 64 bits that wrap.
template <class Number>
Number number_of(Scalar value) {
  if constexpr (std::is_integral_v<Number>) {
    return value.bits();
  } else {
    return static_cast<Number>(as_double(value));
  }
}

template <class Number>
Number multiply_add(Number a, Number b, Number c) {
  if constexpr (std::is_integral_v<Number>) {
    return a * b + c;
  } else {
    return std::fma(a, b, c);
  }
}

}  // namespace

void Machine::run_source(Id id, const Op& op) {
  Cells& result = values_[id];
  if (op.code != Opcode::constant && op.code != Opcode::iota) {
    const bool each = op.type.scope == ir::Scope::item;
    result.reset(1, each ? item_count_ : 1);
    for (const int item : actors(each)) {
      result.at(item, 0) = {static_cast<std::uint64_t>(source_index(op, item))};
    }
    return;
  }
  if (result.count() != 0) return;  // It cannot have changed.
  result.reset(element_count(op.type.shape), 1);
  for (std::int64_t position = 0; position < result.count(); ++position) {
    if (op.code == Opcode::iota) {
      const Shape& shape = op.type.shape;
      result.at(0, position).bits = position / stride_of(shape, op.axis()) % shape[op.axis()];
    } else {
      const std::vector<Scalar>& values = op.get<ir::Constant>().values;
      result.at(0, position).bits = values[values.size() == 1 ? 0 : position].bits();
    }
  }
}

std::int64_t Machine::source_index(const Op& op, int item) const {
  if (op.code == Opcode::offset || op.code == Opcode::stride) {
    const Op& memory = function_[op.operands[0]];
    if (memories_.at(op.operands[0]).packing) {
      abi::refuse_strides(
          op, memory.name,
          std::get<abi::TensorArgument>(launch_.arguments[memory.position()]).format);
    }
  }
  if (op.code == Opcode::offset) return memories_.at(op.operands[0]).offset;
  const int axis = op.has<ir::Dimension>() ? op.dimension() : op.axis();
  const std::array<int, 3>& size = launch_.group_size;
  const std::array<int, 3> local{item % size[0], item / size[0] % size[1],
                                 item / size[0] / size[1]};
  switch (op.code) {
    case Opcode::size: return memories_.at(op.operands[0]).shape[axis];
    case Opcode::stride: return memories_.at(op.operands[0]).strides[axis];
    case Opcode::global_id: return group_.at(axis) * size.at(axis) + local.at(axis);
    case Opcode::local_id: return local.at(axis);
    case Opcode::group_id: return group_.at(axis);
    case Opcode::local_size: return size.at(axis);
    case Opcode::group_count: return launch_.group_counts.at(axis);
    default: break;
  }
  const std::optional<ir::Cover>& cover = function_.signature->cover;
  if (op.code != Opcode::tile_origin || !cover) fail_internally("a source has no meaning here");
  std::int64_t tile = cover->scope == ir::Scope::item ? group_[0] * item_count_ + item : group_[0];
  const auto tiles = [&](int along) { return abi::tiles_along(*cover, along, launch_.arguments); };
  for (int inner = axis + 1; inner < rank_of(cover->tile); ++inner) tile /= tiles(inner).count;
  return (tiles(axis).first + (axis == 0 ? tile : tile % tiles(axis).count)) * cover->tile[axis];
}

void Machine::run_elementwise(Id id, const Op& op) {
  const bool sees_wrapping = function_.type(op.operands[0]).element == index &&
                             (op.code == Opcode::cast || op.is(ir::Flag::comparison));
  std::array<Scalar, 3> storage{false, false, false};
  const std::span operands = std::span{storage}.first(op.operands.size());
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < result.count(); ++position) {
      for (std::size_t i = 0; i < operands.size(); ++i) {
        operands[i] = consume(op, op.operands[i], item, position);
        if (sees_wrapping) check_index_fits(op, as_int(operands[i]));
      }
      result.at(item, position) = {evaluate(op, operands).bits()};
    }
  }
}

void Machine::run_select(Id id, const Op& op) {
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < result.count(); ++position) {
      const bool condition = consume(op, op.operands[0], item, position).bits() != 0;
      result.at(item, position) = values_[op.operands[condition ? 1 : 2]].at(item, position);
    }
  }
}

void Machine::run_view(Id id, const Op& op) {
  const Cells& whole = values_[op.operands[0]];
  Cells& result = values_[id];
  if (op.code == Opcode::read || op.code == Opcode::reshape) {
    result = whole;
    return;
  }
  Positions& positions = positions_[id];
  if (positions.empty()) positions = view_positions(op, function_.type(op.operands[0]).shape);
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < result.count(); ++position) {
      result.at(item, position) = whole.at(item, positions[position]);
    }
  }
}

void Machine::run_gather(Id id, const Op& op) {
  const Shape& shape = function_.type(op.operands[0]).shape;
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < result.count(); ++position) {
      std::int64_t source = 0;
      bool inside = true;
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        const std::int64_t coordinate = consume_index(op, op.operands[axis + 1], item, position);
        inside = inside && coordinate >= 0 && coordinate < shape[axis];
        if (inside) source = source * shape[axis] + coordinate;
      }
      result.at(item, position) = inside ? values_[op.operands[0]].at(item, source) : Cell{};
    }
  }
}

void Machine::run_reinterpret(Id id, const Op& op) {
  const int width = bit_width_of(function_.type(op.operands[0]).element);
  const int wanted = bit_width_of(op.type.element);
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < result.count(); ++position) {
      std::uint64_t bits = 0;
      for (int filled = 0; filled < wanted; filled += width) {
        const std::int64_t bit = position * wanted + filled;
        const std::uint64_t own = consume(op, op.operands[0], item, bit / width).bits();
        bits |= (own & (~std::uint64_t{0} >> (64 - width))) >> (bit % width) << filled;
      }
      result.at(item, position) = {Scalar::from_bits(op.type.element, bits).bits()};
    }
  }
}

void Machine::run_pack(Id id, const Op& op) {
  const std::int64_t width = element_count(function_.type(op.operands[0]).shape);
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    for (std::int64_t component = 0; component < result.count(); ++component) {
      result.at(item, component) =
          values_[op.operands[component / width]].at(item, component % width);
    }
  }
}

void Machine::run_reduction(Id id, const Op& op) {
  const auto& [combiner, axis] = op.get<ir::Reduction>();
  const ir::CombinerRegion* region = combiner_region(op);
  const Op plain{region == nullptr ? std::get<Opcode>(combiner) : op.code};
  const Id tile = op.operands[0];
  const Lines lines{function_.type(tile).shape, axis};
  Cells& result = values_[id];
  for (const int item : begin_result(id)) {
    const auto combine = [&](Scalar earlier, Scalar later) {
      if (region == nullptr) return apply(plain, earlier, later);
      std::vector arguments{earlier, later};
      for (const Id capture : std::span{op.operands}.subspan(1))
        arguments.push_back(consume(op, capture, item, 0));
      return evaluate(*region, std::move(arguments));
    };
    for (std::int64_t line = 0; line < lines.count; ++line) {
      Scalar total = false;
      for (std::int64_t i = 0; i < lines.length; ++i) {
        const Scalar next = consume(op, tile, item, lines.position(line, i));
        total = i == 0 ? next : combine(total, next);
        result.at(item, op.code == Opcode::scan ? lines.position(line, i) : line) = {total.bits()};
      }
    }
  }
}

void Machine::run_arg_reduction(Id id, const Op& op) {
  const Op beats{op.code == Opcode::argmin ? Opcode::lt : Opcode::gt};
  const Id tile = op.operands[0];
  const Lines lines{function_.type(tile).shape, op.axis()};
  for (const int item : begin_result(id)) {
    for (std::int64_t line = 0; line < lines.count; ++line) {
      Scalar best = consume(op, tile, item, lines.position(line, 0));
      std::uint64_t best_index = 0;
      for (std::int64_t i = 1; i < lines.length; ++i) {
        const Scalar next = consume(op, tile, item, lines.position(line, i));
        if (is_nan(best) ? !is_nan(next) : apply(beats, next, best).bits() != 0) {
          best = next;
          best_index = i;
        }
      }
      values_[id].at(item, line) = {best_index};
    }
  }
}

void Machine::run_semiring_product(Id id, const Op& op) {
  const auto& [sum, product] = *op.get<ir::Product>().semiring;
  const std::int64_t columns = op.type.shape[1];
  const std::int64_t depth = function_.type(op.operands[0]).shape[1];
  for (const int item : begin_result(id)) {
    for (std::int64_t position = 0; position < element_count(op.type.shape); ++position) {
      Scalar total = consume(op, op.operands[2], item, position);
      for (std::int64_t k = 0; k < depth; ++k) {
        const Scalar a = consume(op, op.operands[0], item, position / columns * depth + k);
        const Scalar b = consume(op, op.operands[1], item, k * columns + position % columns);
        total = evaluate(*sum, {total, evaluate(*product, {a, b})});
      }
      values_[id].at(item, position) = {total.bits()};
    }
  }
}

template <class Number>
void Machine::run_matmul(Id id, const Op& op) {
  const std::int64_t rows = op.type.shape[0];
  const std::int64_t columns = op.type.shape[1];
  const std::int64_t whole_k = function_.type(op.operands[0]).shape[1];
  const auto sign = static_cast<Number>(op.get<ir::Product>().negates ? -1 : 1);
  const auto& factors = op.get<ir::Product>().factors;
  // A word holds several factors, which follow each other along K.
  const auto parts = static_cast<std::int64_t>(
      factors ? size_of(function_.type(op.operands[0]).element) / size_of(factors->types[0]) : 1);
  std::vector<Number> rhs;
  std::vector<Number> accumulators(columns);
  for (const int item : begin_result(id)) {
    const auto element = [&](int operand, std::int64_t position, std::int64_t part = 0) {
      const Scalar held = consume(op, op.operands[operand], item, position);
      return number_of<Number>(
          factors && operand < 2
              ? Scalar::from_bits(factors->types.at(operand), held.bits() >> (32 / parts * part))
              : held);
    };
    std::int64_t k_extent = whole_k;
    if (op.operands.size() > 3) {
      k_extent = std::clamp<std::int64_t>(consume_index(op, op.operands[3], item, 0), 0, k_extent);
    }
    rhs.clear();
    for (std::int64_t k = 0; k < k_extent * parts; ++k) {
      for (std::int64_t j = 0; j < columns; ++j)
        rhs.push_back(element(1, k / parts * columns + j, k % parts));
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t j = 0; j < columns; ++j) accumulators[j] = element(2, row * columns + j);
      for (std::int64_t k = 0; k < k_extent * parts; ++k) {
        const Number factor = sign * element(0, row * whole_k + k / parts, k % parts);
        for (std::int64_t j = 0; j < columns; ++j) {
          accumulators[j] = multiply_add(factor, rhs[k * columns + j], accumulators[j]);
        }
      }
      for (std::int64_t j = 0; j < columns; ++j) {
        values_[id].at(item,
                       row * columns + j) = {convert(accumulators[j], op.type.element).bits()};
      }
    }
  }
}

void Machine::run_across(Id id, const Op& op) {
  if (op.has<ir::Reduction>()) {
    run_reduction(id, op);
  } else if (op.code != Opcode::matmul) {
    run_arg_reduction(id, op);
  } else if (!has_plain_arithmetic(op)) {
    run_semiring_product(id, op);
  } else if (op.type.element == f32) {
    run_matmul<float>(id, op);
  } else if (op.type.element == f64) {
    run_matmul<double>(id, op);
  } else {
    run_matmul<std::uint64_t>(id, op);
  }
}

void Machine::run_write(Id id, const Op& op) {
  const ir::Type& type = function_.type(op.operands[0]);
  Cells& variable = values_[op.operands[0]];
  const Cells& value = values_[op.operands[1]];
  const bool items_differ = value.is_per_item() || std::ssize(active_) < item_count_;
  if (items_differ && type.scope != ir::Scope::group) variable.spread(item_count_);

  if (!op.has<ir::Slice>()) {
    for (const int item : actors(variable.is_per_item())) {
      for (std::int64_t i = 0; i < variable.count(); ++i) variable.at(item, i) = value.at(item, i);
    }
    return;
  }
  Positions& positions = positions_[id];
  if (positions.empty()) {
    positions =
        slice_positions(op.get<ir::Slice>(), function_.type(op.operands[1]).shape, type.shape);
  }
  for (const int item : actors(variable.is_per_item())) {
    for (std::int64_t i = 0; i < value.count(); ++i)
      variable.at(item, positions[i]) = value.at(item, i);
  }
}

}  // namespace tw::interpreter
