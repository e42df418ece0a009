#include "lower/expand/expansion.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>

#include "lower/layouts/local_memory.hpp"
#include "lower/vectors.hpp"
#include "support/limits.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

constexpr std::array<const char*, limits::rank> counter_names{"i", "j", "p", "q", "r", "s"};

}  // namespace

Id Expansion::declare(Id id, Op variable, bool is_scalar) {
  const auto& placement = variable.get<Placement>();
  if (variable.type.rank() == 0 && placement.space == Space::item) {
    variable.type.scope = Scope::item;
    variable.layout = nullptr;
    return add(std::move(variable));
  }
  TileStorage storage{no_id, *variable.layout, no_id, placement.buffers, is_scalar};
  storage.array = placement.pool >= 0 ? pool_array(variable)
                                      : array(variable.type.element,
                                              {storage.layout.storage_size()}, variable.name);
  storage.start = placement.offset / bytes_of(source, variable.type.element);
  if (placement.buffers > 1) {
    storage.buffer = at_entry([&] {
      return declare_variable(*this, variable.name + "_buffer",
                              index_constant(placement.buffers - 1));
    });
  }
  if (placement.space == Space::item && has_product_) clear_if_padded(storage, variable.type);
  storages_.emplace(id, std::move(storage));
  return no_id;
}

void Expansion::clear_if_padded(const TileStorage& storage, const Type& tile) {
  const Layout& layout = storage.layout;
  const auto is_padded = [&](int axis) { return layout.reach(axis) > tile.shape[axis]; };
  if (layout.item_count() == 1 || std::ranges::none_of(std::views::iota(0, tile.rank()), is_padded))
    return;
  for_each_step(
      layout, first_point(layout, tile.rank()), [](const Digit&) { return true; },
      [&](const Point& point) {
        storage.store(*this, points_at(layout, point), constant(tile.element, 0));
      });
}

Id Expansion::pool_array(const Op& variable) {
  const auto& placement = variable.get<Placement>();
  const DataType element = variable.type.element;
  const auto [known, is_new] = pool_arrays_.try_emplace({placement.pool, element});
  if (!is_new) return known->second;
  const PoolExtent extent = extent_of_pool(source, placement.pool);
  const std::int64_t bytes = bytes_of(source, element);
  Op pool{Opcode::array,
          {},
          Placement{.space = placement.space,
                    .alignment = static_cast<int>(ceil_div(extent.alignment, bytes))},
          {Type::Kind::memory, element, {ceil_div(extent.bytes, bytes)}}};
  if (pool_bases_.contains(placement.pool)) pool.operands = {pool_bases_.at(placement.pool)};
  known->second = at_entry([&] { return named(add(std::move(pool)), variable.name); });
  pool_bases_.try_emplace(placement.pool, known->second);
  return known->second;
}

const TileStorage& Expansion::storage_of(Id id) {
  if (const auto storage = storages_.find(id); storage != storages_.end()) return storage->second;
  const Op& op = source[id];
  Placement placement{Space::constant, op.get<Constant>().values};
  // An initialiser has no way to spell a NaN, an infinity or a half, so those are kept as their
  // bits.
  const auto is_special = [](Scalar value) {
    return is_float(value.type()) && !std::isfinite(as_double(value));
  };
  DataType element = op.type.element;
  if (is_half(element) || std::ranges::any_of(placement.values, is_special)) {
    element = unsigned_of_size(size_of(element));
    for (Scalar& value : placement.values) value = Scalar::from_bits(element, value.bits());
  }
  const Id table =
      at_entry([&] { return array(element, {std::ssize(placement.values)}, "table", placement); });
  function()[table].location = op.location;
  return storages_.emplace(id, TileStorage{table, Layout::row_major(op.type.shape)}).first->second;
}

Id Expansion::exchange_array(DataType element) {
  const auto [exchange, is_new] = exchanges_.try_emplace(element);
  if (is_new) {
    const Shape shape{exchanged_at_once * items_per_group(source)};
    exchange->second = at_entry([&] { return array(element, shape, "exchange", {Space::local}); });
  }
  return exchange->second;
}

Id Expansion::turn_variable(const std::function<void()>& start) {
  if (turn_variable_ != no_id) return turn_variable_;
  item_number();  // It must stand at the entry before what follows.
  return turn_variable_ = at_entry([&] {
           start();
           return declare_variable(*this, "has_turn", constant(false));
         });
}

Id Expansion::item_number() {
  if (item_number_ == no_id) item_number_ = at_entry([&] { return emit_item_number(*this); });
  return item_number_;
}

Affine Expansion::item_digit(const Layout& layout, std::size_t position) {
  return item_digit(layout.weight(position), layout.digits()[position].extent);
}

Affine Expansion::item_digit(std::int64_t weight, std::int64_t extent) {
  const Id item = item_number();
  const auto [value, is_new] = item_digits_.try_emplace({weight, extent});
  if (is_new) {
    value->second = at_entry([&] {
      const Id steps = add(Opcode::div, {item, index_constant(weight)});
      return named(add(Opcode::rem, {steps, index_constant(extent)}),
                   weight < target.subgroup_size ? "lane" : "subgroup");
    });
  }
  return Affine::counter(value->second, extent);
}

Affine Expansion::uniform_digit(std::int64_t weight, std::int64_t extent) {
  Affine digit = item_digit(weight, extent);
  if (!shuffles_natively(source, target, target.subgroup_size)) return digit;
  const auto [agreed, is_new] = uniform_digits_.try_emplace({weight, extent});
  if (!is_new) return Affine::counter(agreed->second, extent);
  agreed->second = at_entry([&] {
    return named(add(Opcode::shuffle, {digit.emit(*this), index_constant(0)},
                     SubgroupSize{target.subgroup_size}),
                 "uniform");
  });
  return Affine::counter(agreed->second, extent);
}

Point Expansion::first_point(const Layout& layout, int rank) {
  Point point(rank);
  for (std::size_t position = 0; position < layout.digits().size(); ++position) {
    const Digit& digit = layout.digits()[position];
    if (digit.counts_items() && digit.axis != layout::replicated) {
      point[digit.axis] += item_digit(layout, position) * digit.stride;
    }
  }
  return point;
}

Id Expansion::is_owner(const Layout& layout) {
  Affine copy;
  for (std::size_t position = 0; position < layout.digits().size(); ++position) {
    if (layout.digits()[position].axis == layout::replicated) copy += item_digit(layout, position);
  }
  return copy.greatest() == 0 ? constant(true)
                              : add(Opcode::eq, {copy.emit(*this), index_constant(0)});
}

void Expansion::for_each_step(const Layout& layout, const Point& from, const DigitFilter& filter,
                              const std::function<void(const Point&)>& body, std::int64_t copies) {
  const std::vector<Digit>& digits = layout.digits();
  const auto is_wanted = [&](const Digit& digit) {
    return (digit.level == Level::unrolled || digit.level == Level::loop) && filter(digit);
  };
  const auto unroll_of = [&](auto digit) -> std::int64_t {
    if (target.kind == Target::Kind::gpu)
      return digit->level == Level::unrolled ? digit->extent : 1;
    // On a CPU an array that a loop indexes costs little, and long code compiles slowly.
    std::int64_t most = copies;
    for (const Digit& inner : std::span{digit + 1, digits.end()})
      most /= is_wanted(inner) ? inner.extent : 1;
    return largest_divisor(digit->extent, std::max<std::int64_t>(most, 1));
  };
  const auto descend = [&](const auto& self, auto first, const Point& point) -> void {
    const auto digit = std::find_if(first, digits.end(), is_wanted);
    if (digit == digits.end()) {
      body(point);
      return;
    }
    if (features.needs_plain_arrays && digit->level == Level::unrolled) {
      for (std::int64_t step = 0; step < digit->extent; ++step) {
        Point next = point;
        next[digit->axis] += step * digit->stride;
        self(self, digit + 1, next);
      }
      return;
    }
    const std::int64_t unroll = unroll_of(digit);
    count_to(*this, digit->extent, counter_names.at(digit->axis), unroll, [&](Id counter) {
      Point next = point;
      next[digit->axis] += Affine::counter(counter, digit->extent) * digit->stride;
      self(self, digit + 1, next);
    });
  };
  descend(descend, digits.begin(), from);
}

void Expansion::for_each_vector(const Layout& layout, const Shape& shape,
                                const std::function<void(const Points&)>& body,
                                std::int64_t copies) {
  for_each_step(
      layout, first_point(layout, rank_of(shape)), [](const Digit&) { return true; },
      [&](const Point& point) {
        if_then(is_within(point, shape), [&] { body(points_at(layout, point)); });
      },
      copies);
}

std::int64_t Expansion::count_copies(const Statement& statement, bool is_interior) const {
  const Op& root = source[statement.root];
  const Id value = source[statement.work].code == Opcode::reduce
                       ? source[statement.work].operands[0]
                       : value_given_by(root);
  if (is_costly(source, value)) return 1;
  const auto is_guarded_briefly = [&](Id id) {
    return !source[id].has<Access>() || can_mask_components(source, features, source[id]);
  };
  if (!is_interior && !std::ranges::all_of(root_and_leaves(statement), is_guarded_briefly))
    return 1;
  if (is_interior && is_stencil(source, statement))
    return std::min<std::int64_t>(statement.shape.end()[-2], 8);
  if (const std::int64_t all = count_copies_in_loop(statement); all > 1 || !is_interior) return all;
  return element_count(statement.shape) < 32 ? 1 : 9;
}

std::int64_t Expansion::count_copies_in_loop(const Statement& statement) const {
  const std::int64_t most_vectors = std::max(target.vector_registers * 3 / 4, 16);
  const Layout& layout = *source[statement.root].layout;
  const std::int64_t width = layout.count(Level::vector);
  const bool suits = width > 1 && layout.storage_size() <= most_vectors * width &&
                     nesting.enclosing_loop(statement.root) != no_id;
  return suits ? layout.storage_size() / width : 1;
}

Id Expansion::is_within(const Point& point, const Shape& shape) {
  Id within = constant(true);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (point[axis].greatest() < shape[axis]) continue;
    within = both(within, add(Opcode::lt, {point[axis].emit(*this), index_constant(shape[axis])}));
  }
  return within;
}

Points points_at(const Layout& layout, const Point& point) {
  const auto digit = std::ranges::find(layout.digits(), Level::vector, &Digit::level);
  Points points(layout.count(Level::vector), point);
  for (int component = 1; component < std::ssize(points); ++component)
    points[component][digit->axis] += component * digit->stride;
  return points;
}

}  // namespace tw::passes
