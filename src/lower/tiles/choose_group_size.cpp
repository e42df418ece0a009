#include <algorithm>
#include <bit>
#include <optional>

#include "analysis/group_size.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t for_item_tiles = 128;
/// A product wants few work-items with much each, to reuse operands; other work wants many.
constexpr std::int64_t elements_per_item = 8;
/// A reduction costs each work-item some shuffles and barriers, however few elements it has.
constexpr std::int64_t elements_per_item_in_streamed_reductions = 32;
/// Yet a small product needs enough of them to hide the latency of its loads. More than it has
/// elements would pad its operands.
constexpr std::int64_t enough_for_products = 128;
constexpr std::int64_t fewest_elements_per_item_in_products = 4;

/// Whether some loop loads a group tile, and reduces or scans one, in every iteration.
bool has_streamed_reduction(const Function& function) {
  const auto streams = [&](const Op& loop) {
    const auto has = [&](const auto& is_wanted) {
      return std::ranges::any_of(loop.regions[0], [&](Id id) {
        return function.type(id).scope == Scope::group && is_wanted(function[id]);
      });
    };
    return loop.is_loop() && has([](const Op& op) { return op.code == Opcode::load; }) &&
           has([](const Op& op) { return op.has<Reduction>(); });
  };
  return std::ranges::any_of(function.ops, streams);
}

bool has_few_registers(const Target& target) {
  return target::features_of(target).accumulators_per_item <
         target::Features{}.accumulators_per_item;
}

/// Where registers are few, several products must share them.
std::int64_t accumulators_for(const Function& function, const Target& target) {
  const bool shares =
      has_few_registers(target) && std::ranges::count(function.ops, Opcode::matmul, &Op::code) > 1;
  return target::features_of(target).accumulators_per_item / (shares ? 2 : 1);
}

std::int64_t choose_for_cooperation(const Function& function, const Target& target) {
  if (target.kind == Target::Kind::cpu) return 1;
  std::int64_t largest_tile = 0;
  std::optional<std::int64_t> smallest_product;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (!is_collective(function, op)) return;

    const Shape& shape = op.has<Access>() ? op.get<Access>().shape : op.type.shape;
    largest_tile = std::max(largest_tile, element_count(shape));
    if (op.code == Opcode::matmul && (!smallest_product || element_count(shape) < smallest_product))
      smallest_product = element_count(shape);
  });

  const std::int64_t accumulators = target::features_of(target).accumulators_per_item;
  const std::int64_t per_item =
      has_streamed_reduction(function)
          ? std::min(elements_per_item_in_streamed_reductions, accumulators / 2)
          : elements_per_item;
  const std::int64_t wanted =
      !smallest_product
          ? ceil_div(largest_tile, per_item)
          : std::max(ceil_div(largest_tile, accumulators_for(function, target)),
                     std::min(*smallest_product / fewest_elements_per_item_in_products,
                              enough_for_products));
  return std::max<std::int64_t>(
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(wanted))),
      target.subgroup_size);
}

std::int64_t choose_for_item_tiles(const Cover& cover, const Target& target) {
  if (cover.tile.empty()) return 1;
  // On a CPU a group only spares the cost of starting each work-item, and few groups balance badly.
  const bool is_large = target.kind == Target::Kind::cpu && element_count(cover.tile) >= 128;
  return is_large ? 1 : for_item_tiles;
}

std::int64_t choose(const Function& function, const Target& target) {
  switch (find_group_purpose(function)) {
    case GroupPurpose::item_tiles: return choose_for_item_tiles(*function.signature->cover, target);
    case GroupPurpose::strided_work: return for_item_tiles;
    case GroupPurpose::cooperation: return choose_for_cooperation(function, target);
    case GroupPurpose::none: break;
  }
  return 1;
}

/// Where registers are few, a large product needs a larger group than anything else does.
std::int64_t largest_to_choose(const Function& function, const Target& target) {
  std::int64_t items = limits::chosen_group_size;
  for (const Op& op : function.ops) {
    if (op.code == Opcode::matmul && has_few_registers(target))
      items = std::max(items, element_count(op.type.shape) / accumulators_for(function, target));
  }
  return items;
}

class Sizer : public Rewriter {
 public:
  Sizer(const Function& from, std::int64_t items) : Rewriter{from} {
    function().group_size = {static_cast<int>(items), 1, 1};
    if (dismisses_spare_items(*from.signature) && items > 1) dismiss(*from.signature->cover);
  }

 private:
  void dismiss(const Cover& cover) {
    if_then(is_spare(cover), [&] { add(Opcode::return_kernel); });
  }

  Id is_spare(const Cover& cover) {
    if (cover.tile.empty()) {
      return add(Opcode::gt, {add(Opcode::global_id, {}, Dimension{0}), index_constant(0)});
    }
    const Id tensor = add_argument(cover.argument);
    const Id origin = add(Opcode::tile_origin, {}, Axis{0}, Type::value(index, {}, Scope::item));
    return add(Opcode::ge, {origin, add(Opcode::size, {tensor}, Axis{0})});
  }
};

}  // namespace

Function choose_group_size(const Function& function, const Target& target) {
  if (const auto& given = function.group_size) {
    if (!dismisses_spare_items(*function.signature)) return function;
    return Sizer{function, given->front()}.run();
  }
  const std::int64_t allowed = std::min(target.max_group_size, target.max_group_extents[0]);
  const auto most = std::min<std::int64_t>(largest_to_choose(function, target), allowed);
  const auto items = static_cast<unsigned>(std::min(choose(function, target), most));
  return Sizer{function, std::bit_floor(items)}.run();
}

}  // namespace tw::passes
