#include <algorithm>
#include <utility>

#include "fuzz/generator.hpp"

namespace tw::fuzz {
namespace {

constexpr int most_trips = 4;
constexpr int deepest_nesting = 3;
constexpr std::size_t most_outputs = 5;

void fill(const test::Array& memory, Flavour flavour, Random& random) {
  std::vector<Scalar> values;
  while (std::ssize(values) < memory.shape()[0])
    values.push_back(random.scalar(memory.type(), flavour));
  const test::Array filled{memory.type(), memory.shape(), values};
  std::ranges::copy(filled.tensor().memory, memory.tensor().memory.begin());
}

}  // namespace

Sample generate_sample(std::uint64_t seed, bool is_narrow) {
  std::vector<Declaration> declarations;
  while (true) {
    try {
      return Generator{seed, is_narrow, declarations}.generate();
    } catch (const LateDeclaration&) {
      continue;  // The next try makes the same draws, and gets further.
    }
  }
}

Generator::Generator(std::uint64_t seed, bool is_narrow, std::vector<Declaration>& declarations)
    : random_{seed},
      is_narrow_{is_narrow},
      w_{"sample_" + std::to_string(seed)},
      declarations_{declarations} {
  for (const Declaration& declaration : declarations) declare(declaration);
}

Sample Generator::generate() {
  // A few types recur, so that values meet again.
  favourite_types_ = {any_type(), random_.pick({f32, f32, i32, f16})};
  // Drivers take seconds over large kernels, so those are rare.
  const bool is_large = random_.one_in(10);
  fuel_ = is_large ? random_.between(12, 28) : random_.between(6, 14);
  largest_group_tile_ = is_large ? 1100 : 260;
  const int kind = random_.between(0, 4);
  if (kind == 0) {
    write_grid_kernel();
  } else {
    write_covering_kernel(kind < 3 ? Scope::item : Scope::group);
  }
  for (const auto& [memory, flavour] : unfilled_) fill(memory, flavour, random_);
  return {w_.emit_kernel(), arguments_, outputs_, borders_};
}

void Generator::write_covering_kernel(Scope scope) {
  context_.scope = scope;
  Shape tile = any_shape();
  while (tile.size() != 2) tile = any_shape();
  const int most_tiles = scope == Scope::item ? 5 : 2;
  Shape sizes;
  for (const std::int64_t extent : tile) {
    sizes.push_back(random_.one_in(3) ? extent * random_.between(1, most_tiles)
                                      : random_.between(1, extent * most_tiles));
  }
  if (random_.one_in(60)) sizes[random_.between(0, 1)] = 0;
  const DataType drawn = any_type();
  const DataType type = drawn == index ? i32 : drawn;
  const TensorOperand covered = declare_tensor(type, sizes, Flavour::whole, {{0, 0}});
  const auto [row, column] = w_.cover(covered, {tile[0], tile[1]}, scope);

  const std::int64_t across = ceil_div(sizes[1], tile[1]);
  context_.owner_count = static_cast<int>(ceil_div(sizes[0], tile[0]) * across);
  context_.owner = std::make_unique<Value>(row / tile[0] * across + column / tile[1]);
  context_.positions.push_back(row);
  context_.positions.push_back(column);
  if (random_.one_in(3)) {
    context_.terms.emplace_back(Term{w_.load(covered, {row, column}, tile), whole_bound},
                                Need::exact);
  }
  write_block(random_.between(1, 4));
  fuel_ += 3;
  w_.store(covered, make(type, tile).value, {row, column});
}

void Generator::write_grid_kernel() {
  const auto size = random_.pick<std::array<int, 3>>(
      {{8, 1, 1}, {32, 1, 1}, {64, 1, 1}, {12, 1, 1}, {4, 4, 1}, {8, 3, 1}, {2, 4, 2}, {1, 1, 1}});
  const std::array<int, 3> counts{random_.between(1, 2), random_.between(1, 2), 1};
  w_.set_group_size({size.begin(), size.end()});
  w_.set_grid({declare_scalar(convert(counts[0], index)), counts[1]});

  group_items_ = size[0] * size[1] * size[2];
  item_number_.emplace((w_.local_id(2) * size[1] + w_.local_id(1)) * w_.local_size(0) +
                       w_.local_id(0));
  group_number_.emplace(w_.group_id(1) * w_.group_count(0) + w_.group_id(0));
  context_.owner_count = group_items_ * counts[0] * counts[1];
  context_.owner = std::make_unique<Value>(*group_number_ * group_items_ + *item_number_);
  context_.positions.push_back(w_.global_id(0));
  context_.positions.push_back(w_.global_id(random_.between(1, 2)));
  context_.positions.push_back(*item_number_);
  write_block(random_.between(1, 4));
  fuel_ += 3;
  write_result();
}

bool Generator::is_together() const {
  return item_number_ && !flow_.divergent && !has_returned_apart_;
}

void Generator::write_block(int statements) {
  const std::size_t outer_variables = context_.variables.size();
  for (int i = 0; i < statements && outputs_.size() < most_outputs; ++i) {
    if (i == 0 || fuel_ > 0) write_statement();
  }
  while (context_.variables.size() > outer_variables) {
    const Value last = context_.variables.back().tile.value();
    context_.variables.pop_back();
    store_result({last});
  }
}

void Generator::write_nested(Flow flow, const std::function<void()>& body) {
  const std::size_t terms = context_.terms.size();
  ++flow.nesting;
  const Flow outer = std::exchange(flow_, flow);
  body();
  flow_ = outer;
  while (context_.terms.size() > terms) context_.terms.pop_back();
}

void Generator::write_statement() {
  --fuel_;
  const bool may_nest = flow_.nesting < deepest_nesting && fuel_ >= 0;
  const auto block = [&] { write_block(random_.between(1, 3)); };
  const int choice = random_.between(0, 19);
  if (choice < 6 && may_nest) {
    if (context_.variables.empty()) declare_variable();
    choice < 3 ? write_branch() : write_loop(block);
  } else if (choice < 8 && may_nest) {
    write_accumulation();
  } else if (choice == 8) {
    write_atomic();
  } else if (choice == 9) {
    write_math_at_extremes();
  } else if (choice == 10 && is_together()) {
    write_group_interlude();
  } else if (choice == 11 && random_.one_in(2)) {
    w_.comment("a remark */ on\ntwo lines \\");
    if (is_narrow_) return;
    w_.if_then(*context_.owner == 0, [&] {
      write_nested({.divergent = true}, [&] { w_.print("%s", make(any_type(), {}).value); });
    });
  } else if (choice == 12 || (choice < 15 && flow_.loop != Loop::none)) {
    write_exit();
  } else if (!context_.variables.empty() && !random_.one_in(4)) {
    write_assignment();
  } else {
    write_result();
  }
}

void Generator::write_result() {
  const DataType type = any_type();
  const Shape shape = any_shape();
  store_result(make(type, shape, random_.pick({Need::exact, Need::close})));
}

/// One rounding operation on any values at all, whose result goes straight to memory.
void Generator::write_math_at_extremes() {
  const DataType type = allowed(random_.pick({f16, bf16, f32, f32, f64}));
  const Shape shape = any_shape();
  const Value x = make(type, shape).value;
  const double denormal = type == f16 ? 0x1p-14 : 0x1p-126;
  const int choice = random_.between(0, 5);
  if (choice >= 3) {
    // The rest are formulas, which lose relative precision where they near zero.
    const MathFunction& function = math_functions.at(random_.between(0, 17));
    store_result({function.apply(function.positive ? canonical(x) : x), unbounded, denormal},
                 math_error_of(type));
    return;
  }
  const Value y = make(type, shape).value;
  if (choice == 0) store_result({x + y, unbounded, denormal});
  if (choice == 1) store_result({x * y, unbounded, denormal});
  if (choice == 2) store_result({x / canonical(y), unbounded, denormal}, 3 * epsilon_of(type));
}

void Generator::declare_variable() {
  const DataType type = any_type();
  const Shape shape = any_shape();
  const Term initial = make_tame(type, broadcastable_to(shape));
  const double tame = type == index ? 1 << 20 : 128;
  const double bound = type == index || random_.one_in(2) ? tame : unbounded;
  context_.variables.push_back(
      {w_.declare_tile(next_name("v"), {type, shape, context_.scope}, initial.value), bound});
}

void Generator::write_assignment() {
  const auto& [variable, bound] = random_.pick(context_.variables);
  const DataType type = variable.type();
  Shape shape = variable.shape();
  Shape start(shape.size(), 0);
  if (random_.one_in(2)) {
    for (int axis = 0; axis < rank_of(shape); ++axis) {
      start[axis] = random_.between(0, shape[axis] - 1);
      shape[axis] = random_.between(1, shape[axis] - start[axis]);
    }
  }
  Tile part = variable.view(start, shape);
  if (!shape.empty() && random_.one_in(4)) {
    // From a part of itself, which may overlap it.
    part = variable.view(Shape(shape.size(), 0), shape);
    return;
  }
  const Shape source = broadcastable_to(shape);
  const Value value = (bound == unbounded ? make(type, source) : make_tame(type, source)).value;
  if (is_integer(type) && type != index && random_.one_in(2)) {
    part += value;
  } else {
    part = value;
  }
}

Value Generator::condition(bool uniform) {
  if (!uniform || context_.scope == Scope::group) {
    if (random_.one_in(2)) return make(boolean, {}).value;
    return random_.pick(context_.positions) % 3 != 1;
  }
  return group_number_ ? *group_number_ % 2 == 0 : declare_scalar(random_.one_in(2));
}

void Generator::write_branch() {
  const bool uniform = context_.scope == Scope::group || random_.one_in(2);
  Flow flow = flow_;
  flow.divergent = flow.divergent || !uniform;
  const Body block = [&] { write_nested(flow, [&] { write_block(random_.between(1, 2)); }); };
  const Value first = condition(uniform);
  switch (random_.between(0, 3)) {
    case 0: w_.if_then(first, block); break;
    case 1: {
      const Value second = condition(uniform);
      w_.if_then(first, block).else_if(second, block).otherwise(block);
      break;
    }
    default: w_.if_then(first, block).otherwise(block);
  }
}

void Generator::write_loop(const std::function<void()>& body) {
  const bool is_while = random_.one_in(4);
  const bool is_group = context_.scope == Scope::group;
  const bool uniform = is_group || (!is_while && !flow_.divergent && random_.one_in(2));
  Flow flow = flow_;
  flow.divergent = flow.divergent || !uniform;
  flow.loop = uniform ? Loop::uniform : Loop::divergent;
  flow.in_uniform_loop = flow.in_uniform_loop || uniform;
  const auto iteration = [&](const Value& counter) {
    context_.positions.push_back(counter);
    write_nested(flow, body);
    context_.positions.pop_back();
  };

  const int step = random_.pick({1, 1, 3, 8, 16});
  const int reach = step * most_trips;
  const Value end = [&] {
    if ((is_group || !uniform) && random_.one_in(2)) {
      return (random_.pick(context_.positions) + reach - 1) % (reach + 1);
    }
    const Scalar known = convert(random_.between(0, reach), index);
    return random_.one_in(2) ? w_.constant(index, known) : declare_scalar(known);
  }();
  if (is_while) {
    Tile counter = w_.declare_tile(next_name("i"), {index, {}, context_.scope}, 0);
    w_.while_loop([&] { return Operand{counter < end}; },
                  [&] {
                    const Value current = counter.value();
                    counter += step;
                    iteration(current);
                  });
  } else if (random_.one_in(5)) {
    w_.for_range(end, 0, -step, iteration);
  } else if (random_.one_in(5)) {
    w_.for_range(0, end, declare_scalar(step), iteration);
  } else {
    w_.for_range(0, end, step, iteration);
  }
}

/// A sum over a loop, mostly of matrix products: what lowering works hardest on.
void Generator::write_accumulation() {
  const DataType type = allowed(random_.pick({f32, f32, f32, i32, f64}));
  const Need need = type != i32 && random_.one_in(2) ? Need::close : Need::exact;
  Shape shape = any_shape();
  while (shape.size() != 2) shape = any_shape();
  Tile sum = w_.declare_tile(next_name("sum"), {type, shape, context_.scope}, 0);
  double error = 0;
  write_loop([&] {
    if (random_.one_in(6)) write_exit();
    const std::optional<Term> product = make_product(type, shape, need);
    const Term term = product ? *product : make_tame(type, shape, need);
    sum += term.value;
    // A product's terms may join the sum one by one, and each then rounds at the sum's size.
    constexpr int most_roundings = 33;
    const double rounding = most_roundings * most_trips * term.bound * epsilon_of(type);
    if (need == Need::close) error = most_trips * (term.error + rounding);
  });
  store_result({sum.value(), unbounded, error});
}

void Generator::write_exit() {
  if (flow_.loop != Loop::none && !random_.one_in(6)) {
    // A loop that may hold a barrier is left by all work-items or by none.
    const bool uniform = flow_.loop == Loop::uniform;
    if (uniform && flow_.divergent) return;
    const Value leaves = !condition(uniform);
    w_.if_then(leaves, [&] { random_.one_in(2) ? w_.break_loop() : w_.continue_loop(); });
    return;
  }
  const bool apart = context_.scope == Scope::item && (flow_.divergent || random_.one_in(2));
  if (apart && flow_.in_uniform_loop) return;
  w_.if_then(!condition(!apart), [&] { w_.return_now(); });
  has_returned_apart_ = has_returned_apart_ || apart;
}

}  // namespace tw::fuzz
