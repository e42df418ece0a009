#include <algorithm>
#include <numeric>

#include "fuzz/generator.hpp"

namespace tw::fuzz {
namespace {

/// OpenCL promises a kernel only 1024 bytes of parameters.
constexpr std::size_t most_inputs = 7;
constexpr std::size_t most_extra_outputs = 4;

/// `first`, and then a zero for each axis of `tile`.
Coords slice_origin(const Operand& first, const Shape& tile) {
  Coords at(tile.size() + 1, 0);
  at.front() = first;
  return at;
}

Shape stacked(std::int64_t count, Shape shape) {
  shape.insert(shape.begin(), count);
  return shape;
}

}  // namespace

Flavour Generator::flavour_for(Need need) {
  if (need == Need::close) return Flavour::real;
  return random_.one_in(2) ? Flavour::wild : Flavour::whole;
}

double Generator::bound_of(DataType type, Flavour flavour) {
  if (type == index) return whole_bound;
  if (!is_float(type) || flavour == Flavour::wild) return unbounded;
  return flavour == Flavour::real ? real_bound : whole_bound;
}

void Generator::declare(const Declaration& declaration) {
  const auto& [name, type, shape] = declaration;
  if (shape) {
    declared_.emplace_back(w_.declare_tensor_argument(name, {type, *shape}));
  } else {
    declared_.emplace_back(w_.declare_scalar_argument(name, type));
  }
}

const Generator::Argument& Generator::last_argument(const Declaration& declaration) {
  if (arguments_.size() > declared_.size()) {
    declarations_.push_back(declaration);
    if (flow_.nesting > 0) throw LateDeclaration{};
    declare(declaration);
  }
  return declared_[arguments_.size() - 1];
}

TensorOperand Generator::declare_tensor(DataType type, const Shape& shape, Flavour flavour,
                                        std::optional<std::array<double, 2>> tolerance) {
  const bool is_dense = !random_.one_in(3);
  const std::int64_t offset = is_dense ? 0 : random_.pick({0, 1, 3, 16});
  Shape strides(shape.size());
  std::int64_t span = is_dense ? 1 : random_.pick({1, 1, 2});
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    strides[axis] = span;
    span =
        span * std::max<std::int64_t>(shape[axis], 1) + (is_dense ? 0 : random_.pick({0, 1, 16}));
  }
  const test::Array memory{type, {offset + span}};
  unfilled_.emplace_back(memory, flavour);
  arguments_.emplace_back(memory.view(shape, strides, offset));

  const std::string name = next_name(tolerance ? "out" : "in");
  if (tolerance) outputs_.push_back({name, memory, (*tolerance)[0], (*tolerance)[1]});
  Shape declared = shape;
  for (std::int64_t& extent : declared) {
    if (!random_.one_in(4)) extent = dynamic;
  }
  return std::get<TensorOperand>(last_argument({name, type, declared}));
}

Value Generator::declare_scalar(Scalar value) {
  arguments_.emplace_back(value);
  return std::get<Value>(last_argument({next_name("s"), value.type(), std::nullopt}));
}

Shape Generator::tensor_shape_for(const Shape& tile) {
  Shape shape = tile;
  if (shape.empty() || (shape.size() < 3 && random_.one_in(4))) shape = stacked(2, shape);
  const bool is_aligned = random_.one_in(3);
  for (std::int64_t& extent : shape) extent = random_.between((extent + 1) / 2, 2 * extent + 4);
  if (is_aligned) shape.back() = round_up(shape.back(), 16);
  if (random_.one_in(24)) shape[random_.between(0, rank_of(shape) - 1)] = 0;
  return shape;
}

Value Generator::coordinate(std::int64_t size) {
  const Value position = random_.pick(context_.positions);
  switch (random_.between(0, 6)) {
    case 0: return w_.constant(index, 0);
    case 1: return w_.constant(index, random_.between(-2, size / 2));
    case 2: return position + random_.between(-3, 2);
    case 3: return position % (size / 4 + 1) * 4;
    case 4: return make(index, {}).value % (size + 1);
    case 5: return position % (size / 2 + 1);
    default: return position;
  }
}

Generator::Access Generator::plan_load(const Input& input, const Shape& shape) {
  Access access{{}, Sampler{}.scope(context_.scope)};
  Sampler& sampler = access.sampler;
  Shape sizes = input.shape;
  if (sizes.size() > std::max<std::size_t>(shape.size(), 1) && random_.one_in(3)) {
    const int first = random_.between(0, rank_of(sizes) - 2);
    sampler = sampler.fold(first, first + 1);
    sizes[first] *= sizes[first + 1];
    sizes.erase(sizes.begin() + first + 1);
  }
  std::vector<int> along(shape.size());
  std::iota(along.begin(), along.end(), rank_of(sizes) - rank_of(shape));
  if (!shape.empty() && random_.one_in(6)) {
    std::ranges::reverse(along);
    sampler = sampler.along(along);
  }
  const bool is_plain = random_.one_in(2);
  for (int axis = 0; axis < rank_of(sizes); ++axis) {
    const auto tile_axis = std::ranges::find(along, axis);
    const std::int64_t extent = tile_axis == along.end() ? 1 : shape[tile_axis - along.begin()];
    const std::int64_t room = sizes[axis] - extent;
    const int choice = is_plain ? -1 : random_.between(0, 5);
    if (choice == 0 && room >= 0) {
      borders_.insert(Border::unchecked);
      sampler = sampler.border(axis, Border::unchecked, Border::unchecked);
      access.at.emplace_back(abs(coordinate(room)) % (room + 1));
      continue;
    }
    if (choice == 1 && !shape.empty()) {
      const Value own = make(index, broadcastable_to(shape)).value % (sizes[axis] + 2);
      access.at.emplace_back(own.shape().empty() ? own : broadcast(own, shape));
      sampler = sampler.along(along);  // The scalar coordinates still count up.
    } else {
      access.at.emplace_back(coordinate(sizes[axis]));
    }
    if (choice == 2 && tile_axis != along.end()) {
      const int step = random_.between(2, 3);
      sampler = random_.one_in(2) ? sampler.dilation(axis, step)
                                  : sampler.dilation(axis, declare_scalar(step));
    }
    if (is_plain) continue;
    const bool repeats = random_.one_in(5);
    const Border low = repeats ? random_.pick({Border::mirror, Border::symmetric, Border::periodic})
                               : random_.pick({Border::fill, Border::clamp, Border::skip});
    const Border high =
        repeats || random_.one_in(2) ? low : random_.pick({Border::fill, Border::clamp});
    borders_.insert({low, high});
    sampler = sampler.border(axis, low, high);
    access.skips = access.skips || low == Border::skip;
  }
  if (random_.one_in(4)) sampler = sampler.fill(random_.scalar(input.tensor.type(), input.flavour));
  if (random_.one_in(8)) sampler = sampler.mask(make(boolean, broadcastable_to(shape)).value);
  if (is_plain && !shape.empty() && along.back() == rank_of(input.shape) - 1 && random_.one_in(8)) {
    sampler = sampler.overlapping_tail();
    access.at.back() = random_.pick(context_.positions) % 2 * shape.back();
    access.skips = true;
  }
  return access;
}

std::optional<Term> Generator::make_load(DataType type, const Shape& shape, Need need) {
  auto input = std::ranges::find_if(inputs_, [&](const Input& known) {
    return known.tensor.type() == type && known.shape.size() >= shape.size() &&
           (known.flavour == Flavour::real) == (need == Need::close);
  });
  if (inputs_.size() < most_inputs && (input == inputs_.end() || random_.one_in(2))) {
    const Shape sizes = tensor_shape_for(shape);
    const Flavour flavour = flavour_for(need);
    input = inputs_.insert(inputs_.begin(), {declare_tensor(type, sizes, flavour), sizes, flavour});
  }
  if (input == inputs_.end()) return std::nullopt;
  const Access access = plan_load(*input, shape);
  const double bound = bound_of(type, input->flavour);
  if (!access.skips) return Term{w_.load(input->tensor, access.at, shape, access.sampler), bound};
  const Tile tile = w_.declare_tile(next_name("t"), {type, shape, context_.scope},
                                    random_.scalar(type, input->flavour));
  w_.load(tile, input->tensor, access.at, access.sampler);
  return Term{tile.value(), bound};
}

std::pair<TensorOperand, Generator::Access> Generator::declare_output(
    DataType type, const Shape& tile, std::array<double, 2> tolerance) {
  Access access{{*context_.owner}, Sampler{}.scope(context_.scope)};
  Shape sizes{context_.owner_count};
  const bool is_plain = random_.one_in(2);
  for (int axis = 0; axis < rank_of(tile); ++axis) {
    const std::int64_t extent = tile[axis];
    const int choice = is_plain ? 0 : random_.between(0, 4);
    sizes.push_back(choice == 0 ? extent : random_.between((extent + 1) / 2, extent + 3));
    if (choice == 0) {
      access.at.emplace_back(0);
    } else if (choice == 1) {
      access.at.emplace_back(extent - 1 - w_.iota(tile, axis));
      std::vector<int> along(tile.size());
      std::iota(along.begin(), along.end(), 1);
      access.sampler = access.sampler.along(along);  // The scalar coordinates still count up.
    } else {
      access.at.emplace_back(random_.pick(context_.positions) % 3 - 1);
      if (choice == 2) access.sampler = access.sampler.dilation(axis + 1, 2);
    }
  }
  const Border border = random_.pick({Border::fill, is_plain ? Border::unchecked : Border::skip});
  borders_.insert(border);
  access.sampler = access.sampler.border(border);
  if (random_.one_in(8)) {
    access.sampler = access.sampler.mask(make(boolean, broadcastable_to(tile)).value);
  }
  return {declare_tensor(type, sizes, Flavour::whole, tolerance), access};
}

void Generator::store_result(const Term& term, double relative) {
  const Value value = term.value.type() == index ? cast(term.value, allowed(i64)) : term.value;
  const bool converts = is_float(value.type()) && term.error == 0 && random_.one_in(6);
  const DataType type = converts ? allowed(random_.pick({f16, bf16, f32, f64})) : value.type();
  const auto [tensor, access] = declare_output(type, value.shape(), {term.error, relative});
  w_.store(tensor, value, access.at, access.sampler);
}

void Generator::write_atomic() {
  using enum Atomic;
  const DataType type = random_.pick({i32, u32, f32});
  const Shape shape = any_shape();
  const Atomic operation = type == f32 ? random_.pick({add, min, max})
                                       : random_.pick({add, min, max, bit_and, bit_or, bit_xor});
  const Value any = make_tame(type, shape).value;
  // Floats stay so small that their sum is exact in any order.
  const Value value = type == f32 ? any % 3 : any;
  if (random_.one_in(2)) {
    // All owners meet in a few bins, so only the final contents are certain.
    const TensorOperand bins = declare_tensor(type, {7}, Flavour::whole, {{0, 0}});
    const Value bin = make(index, shape).value % 9;
    w_.atomic(operation, bins, value, {bin}, Sampler{}.scope(context_.scope));
    return;
  }
  const auto [tensor, access] = declare_output(type, shape, {0, 0});
  if (type != f32 && random_.one_in(3)) {
    const Value expected = make(type, broadcastable_to(shape)).value;
    store_result({w_.atomic_compare_exchange(tensor, expected, value, access.at, access.sampler)});
  } else {
    const Atomic chosen = random_.one_in(4) ? exchange : operation;
    store_result({w_.atomic(chosen, tensor, value, access.at, access.sampler)});
  }
}

std::optional<Term> Generator::make_round_trip(DataType type, const Shape& shape, Need need) {
  if (type == index) return std::nullopt;
  if (context_.scope == Scope::item && is_together()) {
    if (element_count(shape) > 8) return std::nullopt;
    return make_exchange(type, shape, need);
  }
  Term x = make(type, shape, need);
  const bool is_local = context_.scope == Scope::group && !shape.empty() && random_.one_in(2);
  if (!is_local && outputs_.size() >= most_extra_outputs) return x;
  const TensorOperand memory =
      is_local ? w_.declare_local_tile(next_name("shared"), {type, stacked(1, shape)})
               : declare_tensor(type, stacked(context_.owner_count, shape), Flavour::whole,
                                {{x.error, 0}});
  const Sampler sampler = Sampler{}.scope(context_.scope);
  Coords at = slice_origin(is_local ? Operand{0} : Operand{*context_.owner}, shape);
  w_.store(memory, x.value, at, sampler);
  for (std::size_t axis = 1; axis < at.size(); ++axis) at[axis] = random_.between(-1, 1);
  return Term{w_.load(memory, at, shape, sampler), x.bound, x.error};
}

Term Generator::make_exchange(DataType type, const Shape& shape, Need need) {
  const Term x = make(type, shape, need);
  const TensorOperand shared =
      w_.declare_local_tile(next_name("shared"), {type, stacked(group_items_, shape)});
  const Value partner = (*item_number_ + make(index, {}).value) % (group_items_ + 1);
  w_.store(shared, x.value, slice_origin(*item_number_, shape));
  w_.barrier();
  const Value received = w_.load(shared, slice_origin(partner, shape), shape);
  if (flow_.loop != Loop::none) w_.barrier();
  return {received, x.bound, x.error};
}

/// The work-items' values become a group tile, and what the group makes goes back to them.
void Generator::write_group_interlude() {
  const DataType type = allowed(random_.pick({i32, u8, i64, f32, f16}));
  const Shape row{random_.between(1, 4)};
  const Shape all = stacked(group_items_, row);
  const Sampler as_group = Sampler{}.scope(Scope::group);
  const TensorOperand shared = w_.declare_local_tile(next_name("shared"), {type, all});
  w_.store(shared, make(type, row).value, {*item_number_, 0});
  w_.barrier();

  Context other{Scope::group, std::make_unique<Value>(*group_number_),
                context_.owner_count / group_items_};
  other.positions.push_back(*group_number_);
  std::swap(context_, other);
  const Value gathered = w_.load(shared, {0, 0}, all, as_group);
  const Value made = make(type, all).value;
  w_.store(shared, max(scan_min(gathered, random_.between(0, 1)), made), {0, 0}, as_group);
  std::swap(context_, other);

  w_.barrier();
  const Value received = w_.load(shared, {*item_number_, 0}, row);
  w_.barrier();
  store_result({received});
}

}  // namespace tw::fuzz
