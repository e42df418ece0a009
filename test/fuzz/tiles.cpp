#include <algorithm>
#include <functional>
#include <numeric>

#include "fuzz/generator.hpp"

namespace tw::fuzz {
namespace {

/// Associative but not commutative, so it shows a wrong order.
Value last_nonzero(const Value& earlier, const Value& later) {
  return select(later != 0, later, earlier);
}

/// Composes maps `x -> a * x + b` on a word's two halves, so that every element and the order of
/// all show in the result. `a` is made odd, so that no product ends at zero.
Value compose_affine(const Value& earlier, const Value& later) {
  const Value scale = (later >> 16) | 1;
  return ((((earlier >> 16) | 1) * scale) << 16) | (((earlier & 0xffff) * scale + later) & 0xffff);
}

/// `value` is a sum of `count` elements of `x`, in any order.
Term sum_of(const Value& value, const Term& x, std::int64_t count, Need need) {
  const auto terms = static_cast<double>(count);
  const double bound = x.bound * terms;
  if (need == Need::exact) return {value, bound};
  const double rounding = terms * bound * epsilon_of(value.type());
  return {value, bound + rounding, x.error * terms + rounding};
}

}  // namespace

std::optional<Term> Generator::make_view(DataType type, const Shape& shape, Need need) {
  Shape source = shape;
  const auto view = [&](const auto& of) -> std::optional<Term> {
    if (!fits(source)) return std::nullopt;
    const Term x = make(type, source, need);
    return Term{of(x.value), x.bound, x.error};
  };
  switch (random_.between(0, 4)) {
    case 0:
      source = broadcastable_to(broadcastable_to(shape));
      return view([&](const Value& x) { return broadcast(x, shape); });
    case 1: {
      if (shape.size() < 2) return std::nullopt;
      std::vector<int> order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order.back(), order[random_.between(0, rank_of(shape) - 2)]);
      if (shape.size() > 2 && random_.one_in(2)) std::swap(order[0], order[1]);
      for (int axis = 0; axis < rank_of(shape); ++axis) source[order[axis]] = shape[axis];
      return view([&](const Value& x) { return transpose(x, order); });
    }
    case 2: {
      const std::int64_t count = element_count(shape);
      const std::int64_t factor = std::gcd(count, std::int64_t{random_.between(1, 12)});
      source = random_.one_in(3) ? Shape{count} : Shape{factor, count / factor};
      return view([&](const Value& x) { return reshape(x, shape); });
    }
    case 3: {
      if (shape.empty()) source = any_shape();
      if (source.empty()) return std::nullopt;
      Shape start;
      for (std::int64_t& extent : source) {
        const int spare = random_.between(0, 4);
        start.push_back(random_.between(0, shape.empty() ? extent - 1 : spare));
        extent += spare;
      }
      return view(
          [&](const Value& x) { return shape.empty() ? x.element(start) : x.view(start, shape); });
    }
    default:
      source = any_shape();
      if (source.empty()) return std::nullopt;
      return view([&](const Value& x) {
        Coords indices;
        for (const std::int64_t extent : source) {
          const Shape index_shape = indices.empty() ? shape : broadcastable_to(shape);
          indices.emplace_back(make(index, index_shape).value % (extent + 1));
        }
        return gather(x, indices);
      });
  }
}

std::optional<Term> Generator::make_rearrangement(DataType type, const Shape& shape, Need need) {
  if (shape.empty()) return std::nullopt;
  const int axis = random_.between(0, rank_of(shape) - 1);
  const int choice = random_.between(0, 4);
  Shape part = shape;
  if (choice < 2 && shape[axis] > 1) {
    const bool alternates = choice == 0 && shape[axis] % 2 == 0;
    part[axis] = alternates ? shape[axis] / 2 : random_.between(1, shape[axis] - 1);
    const Term a = make(type, part, need);
    part[axis] = shape[axis] - part[axis];
    const Term b = make(type, part, need);
    return Term{alternates ? interleave({a.value, b.value}, axis) : join({a.value, b.value}, axis),
                std::max(a.bound, b.bound), std::max(a.error, b.error)};
  }
  const Term x = make(type, shape, need);
  if (choice == 2 && (shape[axis] <= 8 || shape[axis] > 32))
    return Term{sort(x.value, axis), x.bound, x.error};
  if (choice == 3) return Term{roll(x.value, axis, make(index, {}).value), x.bound, x.error};
  return Term{reverse(x.value, axis), x.bound, x.error};
}

DataType Generator::any_summand_of(DataType type) {
  if (type == f32) return random_.pick({f32, f32, f16, bf16});
  if (type == u32) return random_.pick({u32, u16});
  return type == i32 ? random_.pick({i32, i8, u8, i16}) : type;
}

Combiner Generator::any_combiner(DataType type) {
  if (is_float(type) || type == index) return last_nonzero;
  switch (random_.between(0, 4)) {
    case 0: return random_.one_in(2) ? Combiner{std::bit_and{}} : Combiner{std::multiplies{}};
    case 1: {
      const Value offset = make(type, {}).value;
      return [offset](const Value& a, const Value& b) { return a + b + offset; };
    }
    default: return type == u32 ? compose_affine : last_nonzero;
  }
}

std::optional<Term> Generator::make_reduction(DataType type, const Shape& shape, Need need) {
  Shape source = shape;
  auto line = std::ranges::find(source, 1);
  if (line == source.end()) line = source.insert(line - random_.between(0, rank_of(shape)), 1);
  *line = context_.scope == Scope::item ? random_.between(1, 6) : random_.pick({2, 5, 16, 32, 45});
  if (type == boolean || !fits(source)) return std::nullopt;
  const auto axis = static_cast<int>(line - source.begin());

  const int choice = random_.between(0, 4);
  if (type == index && !random_.one_in(3)) {
    const DataType element = any_type();
    const Value x = make(element == boolean ? f32 : element, source).value;
    return Term{reshape(choice < 2 ? argmin(x, axis) : argmax(x, axis), shape), 64};
  }
  if (choice < 2 && accumulator_of(type) == type) {
    const Term x = make_tame(any_summand_of(type), source, need);
    return sum_of(reshape(reduce_sum(x.value, axis), shape), x, *line, need);
  }
  const Term x = make(type, source, need);
  const Value reduced = [&] {
    if (choice == 2 && need == Need::exact) return reduce(x.value, axis, any_combiner(type));
    return choice % 2 == 0 ? reduce_min(x.value, axis) : reduce_max(x.value, axis);
  }();
  return Term{reshape(reduced, shape), x.bound, x.error};
}

std::optional<Term> Generator::make_scan(DataType type, const Shape& shape, Need need) {
  if (type == boolean || shape.empty()) return std::nullopt;
  const int axis = random_.between(0, rank_of(shape) - 1);
  const int choice = random_.between(0, 3);
  if (choice == 0 && accumulator_of(type) == type) {
    const Term x = make_tame(any_summand_of(type), shape, need);
    return sum_of(scan_sum(x.value, axis), x, shape[axis], need);
  }
  const Term x = make(type, shape, need);
  if (choice == 1 && need == Need::exact)
    return Term{scan(x.value, axis, any_combiner(type)), x.bound};
  return Term{choice == 2 ? scan_min(x.value, axis) : scan_max(x.value, axis), x.bound, x.error};
}

std::optional<Term> Generator::make_product(DataType type, const Shape& shape, Need need) {
  if (shape.size() != 2 || type == boolean || accumulator_of(type) != type) return std::nullopt;
  const std::int64_t depth =
      context_.scope == Scope::item ? random_.between(1, 4) : random_.pick({1, 3, 8, 13, 16, 32});
  if (!fits({shape[0], depth}) || !fits({depth, shape[1]})) return std::nullopt;
  const DataType element = any_summand_of(type);
  const auto factor = [&](std::int64_t rows, std::int64_t columns) {
    // Lowering does most with factors that come straight from memory.
    const int skipped_levels = random_.one_in(2) ? 8 : 0;
    const bool transposed = random_.one_in(3);
    depth_ += skipped_levels;
    const Term x =
        make_tame(element, transposed ? Shape{columns, rows} : Shape{rows, columns}, need);
    depth_ -= skipped_levels;
    return Term{transposed ? transpose(x.value) : x.value, x.bound, x.error};
  };
  const Term a = factor(shape[0], depth);
  const Term b = factor(depth, shape[1]);
  if (element == type && random_.one_in(5)) {
    const Combiner greater = [](const Value& x, const Value& y) { return max(x, y); };
    const Value best = matmul(a.value, b.value, 1, {greater, std::plus{}});
    return sum_of(best, {best, a.bound + b.bound + 1, a.error + b.error}, 1, need);
  }
  const Value value = matmul(a.value, b.value);
  return sum_of(value, {value, a.bound * b.bound, a.error * b.bound + b.error * a.bound}, depth,
                need);
}

std::optional<Term> Generator::make_subgroup_operation(DataType type, const Shape& shape,
                                                       Need need) {
  if (context_.scope != Scope::item || !is_together() || element_count(shape) > 8) {
    return std::nullopt;
  }
  const int size = std::gcd(group_items_, 1 << random_.between(1, 6));
  const int choice = type == boolean ? 0 : random_.between(0, 4);
  if (choice == 4 && accumulator_of(type) == type) {
    const Term x = make_tame(type, shape, need);
    return sum_of(w_.subgroup_sum(x.value, size), x, size, need);
  }
  const Term x = make(type, shape, need);
  const Value result = [&] {
    if (choice == 2) return w_.subgroup_min(x.value, size);
    if (choice == 3) return w_.subgroup_max(x.value, size);
    const Value distance = make(index, {}).value;
    return w_.subgroup_shuffle(x.value, w_.subgroup_lane(size) + distance, size);
  }();
  return Term{result, x.bound, x.error};
}

}  // namespace tw::fuzz
