// Atomics on one element wait for each other, so as few as possible should reach the tensor.
#include <algorithm>
#include <bit>
#include <map>

#include "analysis/nesting.hpp"
#include "analysis/statement.hpp"
#include "ir/combiner.hpp"
#include "lower/machine.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// A loop is taken to run so often.
constexpr std::int64_t usual_iterations = 64;
constexpr std::int64_t most_private_elements = 4096;

std::optional<Opcode> combiner_of(const Op& op) {
  return op.code == Opcode::atomic ? combiner_of(op.get<Access>().atomic) : std::nullopt;
}

/// Even the sign of a zero survives it.
Scalar neutral_for(const Op& atomic) {
  const Opcode code = *combiner_of(atomic);
  const DataType type = atomic.type.element;
  return code == Opcode::add && is_float(type) ? convert(-0.0, type) : *identity_of(code, type);
}

Id masked_value(Builder& out, const Op& atomic) {
  return out.add(Opcode::select, {atomic.operands[operand::mask], atomic.operands[operand::value],
                                  out.constant(neutral_for(atomic))});
}

/// Reduces an atomic's tile along each axis on which it names one element again and again.
class TileCombiner : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (!combiner_of(op) || uses_[id] > 0) return keep(id, std::move(op));
    for (int axis = 0; axis < rank_of(op.get<Access>().shape); ++axis) {
      if (repeats_along(source[id], axis)) combine(op, axis);
    }
    return add(std::move(op));
  }

  [[nodiscard]] bool repeats_along(const Op& atomic, int axis) const {
    const auto& access = atomic.get<Access>();
    const auto is_constant = [&](Id coordinate) {
      return is_constant_along(source, coordinate, axis);
    };
    return access.shape[axis] > 1 &&
           std::ranges::count(access.axes, axis, &AccessAxis::tile_axis) == 0 &&
           std::ranges::all_of(std::span{atomic.operands}.subspan(operand::coordinates),
                               is_constant);
  }

  void combine(Op& atomic, int axis) {
    Shape& shape = std::get<Access>(atomic.attribute).shape;
    const DataType type = atomic.type.element;
    const Id values = broadcast(cast(masked_value(*this, atomic), accumulator_of(type)), shape);
    atomic.operands[operand::value] =
        cast(add(Opcode::reduce, {values}, Reduction{*combiner_of(atomic), axis}), type);
    Id& mask = atomic.operands[operand::mask];
    if (this->type(mask).is_tile())
      mask = cast(add(Opcode::reduce, {cast(mask, i32)}, Reduction{Opcode::max, axis}), boolean);
    shape[axis] = 1;
    for (Id& coordinate : std::span{atomic.operands}.subspan(operand::coordinates))
      coordinate = first_of(coordinate, shape);
    add_note(function().notes, describe_access(function(), atomic, "is combined within its tile"));
  }

  Id first_of(Id tile, const Shape& shape) {
    const Op op = (*this)[tile];
    if (op.type.is_scalar()) return tile;
    if (op.code == Opcode::broadcast && type(op.operands[0]).is_scalar()) return op.operands[0];
    return add(Opcode::slice, {tile}, Slice{Shape(shape.size(), 0), Shape(shape.size(), 1)},
               Type::value(index, shape));
  }

  std::vector<int> uses_ = count_uses(source);
};

/// Holds a group's atomics back until its end, where nothing else in the kernel sees their tensor.
class GroupCombiner : public Rewriter {
 public:
  GroupCombiner(const Function& from, const Target& target)
      : Rewriter{from}, room_{target.local_memory_bytes / (from.most_groups > 0 ? 2 : 4)} {
    std::map<Id, std::vector<Id>> users;
    bool can_wait = true;
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.has<Access>() && from[op.operands[0]].code == Opcode::argument)
        users[op.operands[0]].push_back(id);
      if (op.code == Opcode::array ||
          (op.type.scope == Scope::group && op.code == Opcode::variable))
        room_ -= bytes_of(from, op.type) / 2;
      can_wait = can_wait && op.code != Opcode::raw && op.code != Opcode::matmul &&
                 (op.code != Opcode::return_kernel || is_early_exit(nesting_.parent(id)));
    });
    for (const auto& [tensor, atomics] : users) {
      if (can_wait && may_hold_back(tensor, atomics)) plan(tensor, atomics);
    }
  }

  [[nodiscard]] bool combines_any() const { return !partials_.empty() || !copies_.empty(); }

 private:
  /// A tensor's first elements, in local memory.
  struct Copy {
    Shape shape;
    Id atomic;  ///< Any of its own.
    Id array = no_id;
    Id holds_all = no_id;
  };

  /// Some rows of a copy.
  struct Piece {
    Shape shape;
    Id start;
  };

  /// Whether it is `if (...) return;`, outside all other branches and loops.
  [[nodiscard]] bool is_early_exit(Id id) const {
    if (id == no_id || source[id].code != Opcode::if_else || nesting_.parent(id) != no_id)
      return false;
    const std::vector<Region>& regions = source[id].regions;
    return regions[0].size() == 1 && regions[1].empty() &&
           source[regions[0][0]].code == Opcode::return_kernel;
  }

  [[nodiscard]] bool may_hold_back(Id tensor, const std::vector<Id>& accesses) const {
    const auto is_alike = [&](Id id) {
      return uses_[id] == 0 && combiner_of(source[id]) &&
             combiner_of(source[id]) == combiner_of(source[accesses[0]]);
    };
    return facts_of(source, tensor).disjoint && !is_half(source.type(tensor).element) &&
           std::ranges::all_of(accesses, is_alike);
  }

  /// Whether the end of the kernel can compute it again.
  [[nodiscard]] bool is_fixed(Id id, int depth = 0) const {
    const Op& op = source[id];
    const auto is_too = [&](Id operand) { return is_fixed(operand, depth + 1); };
    return op.code == Opcode::argument ||
           (depth < 8 && op.effect() == Effect::none && op.type.is_scalar() &&
            op.type.scope == Scope::uniform && std::ranges::all_of(op.operands, is_too));
  }

  void plan(Id tensor, const std::vector<Id>& atomics) {
    std::int64_t scattered = 0;
    for (const Id id : atomics) {
      const auto& access = source[id].get<Access>();
      const std::int64_t runs = (access.scope == Scope::item ? items_per_group(source) : 1) *
                                (nesting_.enclosing_loop(id) != no_id ? usual_iterations : 1);
      const auto coordinates = std::span{source[id].operands}.subspan(operand::coordinates);
      if (element_count(access.shape) > 1 ||
          !std::ranges::all_of(coordinates, [&](Id each) { return is_fixed(each); })) {
        scattered += runs * element_count(access.shape);
      } else if (runs > 1) {
        partials_[id] = no_id;
      }
    }
    const Type& type = source.type(tensor);
    // A persistent group has so much work that it repays any copy.
    const std::int64_t repaid = source.most_groups > 0 && scattered > 0
                                    ? room_
                                    : std::min(scattered / 2, most_private_elements);
    const std::int64_t most = std::min(repaid, room_ / bytes_of(source, type.element));
    Shape shape = type.shape;
    if (shape == Shape{dynamic} && most >= 16)
      shape = {static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)))};
    if (shape.empty() || std::ranges::min(shape) < 1 || element_count(shape) > most) return;
    room_ -= element_count(shape) * bytes_of(source, type.element);
    copies_.emplace(tensor, Copy{shape, atomics[0]});
  }

  void rewrite_region(const Region& region) override {
    if (&region != &source.body) {
      Rewriter::rewrite_region(region);
      return;
    }
    const Region rest = rewrite_arguments(region);
    begin();
    rewrite_without_exits(rest);
    end();
  }

  void rewrite_without_exits(const Region& region) {
    const auto exit = std::ranges::find_if(region, [&](Id id) { return is_early_exit(id); });
    Rewriter::rewrite_region({region.begin(), exit});
    if (exit == region.end()) return;
    if_then(add(Opcode::bit_not, {mapped(source[*exit].operands[0])}),
            [&] { rewrite_without_exits({exit + 1, region.end()}); });
  }

  void begin() {
    for (auto& [atomic, partial] : partials_) {
      const Op& op = source[atomic];
      const Scope scope = op.get<Access>().scope == Scope::item ? Scope::item : Scope::uniform;
      partial = variable(Type::value(op.type.element, {}, scope), "partial");
      write(partial, constant(neutral_for(op)));
    }
    for (auto& [tensor, copy] : copies_) {
      copy.array = array(source.type(tensor).element, copy.shape, source[tensor].name + "_of_group",
                         {Space::local});
      const Id size = add(Opcode::size, {mapped(tensor)}, Axis{0});
      copy.holds_all = source.type(tensor).shape == copy.shape
                           ? constant(true)
                           : add(Opcode::le, {size, index_constant(copy.shape[0])});
      for_each_piece(tensor, copy, [&](const Piece& piece) {
        move(Opcode::store, copy.array, constant(neutral_for(source[copy.atomic])), piece);
      });
    }
    if (!copies_.empty()) add(Opcode::barrier, {}, Barrier{.global = false});
  }

  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::atomic) return keep(id, std::move(op));
    if (const auto partial = partials_.find(id); partial != partials_.end()) {
      const Id value = as_scalar(masked_value(*this, op));
      write(partial->second, add(*combiner_of(op), {read(partial->second), value}));
      add_note(function().notes,
               describe_access(source, source[id], "is combined within its group"));
      return no_id;
    }
    const auto copy = copies_.find(source[id].operands[0]);
    if (copy == copies_.end()) return add(std::move(op));
    add_note(function().notes,
             describe_access(source, source[id],
                             fmt::format("is combined in local memory, for up to {} elements",
                                         element_count(copy->second.shape))));
    Op local = op;
    local.operands[operand::memory] = copy->second.array;
    if (is_true(copy->second.holds_all)) return add(std::move(local));
    if_else(copy->second.holds_all, [&] { add(std::move(local)); }, [&] { add(std::move(op)); });
    return no_id;
  }

  void end() {
    std::map<Id, Id> of_items;
    for (const auto& [atomic, partial] : partials_) {
      if (type(partial).scope != Scope::item) continue;
      const Id all = of_items[atomic] =
          array(element(partial), {items_per_group(source)}, "partials", {Space::local});
      add(Opcode::store, {all, constant(true), read(partial), emit_item_number(*this)},
          Access{{}, Scope::item, {{-1, Border::unchecked, Border::unchecked}}});
    }
    add(Opcode::barrier, {}, Barrier{.global = false});
    for (const auto& [atomic, partial] : partials_) {
      Op op = source[atomic];
      for (Id& operand : std::span{op.operands}.subspan(operand::coordinates))
        operand = compute_again(operand);
      const Id total =
          of_items.contains(atomic)
              ? as_scalar(
                    add(Opcode::reduce,
                        {load(of_items.at(atomic), {{items_per_group(source)}, index_constant(0)})},
                        Reduction{*combiner_of(op), 0}))
              : read(partial);
      Access access{{}, Scope::group, op.get<Access>().axes, op.get<Access>().atomic};
      for (AccessAxis& axis : access.axes) axis.tile_axis = -1;
      op.attribute = access;
      op.operands[operand::memory] = mapped(op.operands[operand::memory]);
      op.operands[operand::mask] = is_touched(total, op);
      op.operands[operand::value] = total;
      add(std::move(op));
    }
    for (const auto& [tensor, copy] : copies_) {
      for_each_piece(tensor, copy, [&](const Piece& piece) {
        const Id totals = load(copy.array, piece);
        const Op& like = source[copy.atomic];
        move(Opcode::atomic, mapped(tensor), totals, piece, is_touched(totals, like),
             like.get<Access>().atomic);
      });
    }
  }

  /// A long copy is moved only as far as its tensor reaches.
  void for_each_piece(Id tensor, const Copy& copy, const std::function<void(const Piece&)>& body) {
    if_then(copy.holds_all, [&] {
      if (element_count(copy.shape) <= most_private_elements) {
        body({copy.shape, index_constant(0)});
        return;
      }
      Shape shape = copy.shape;
      shape[0] = ceil_div(shape[0] * 64, element_count(shape));
      for_range(index_constant(0), add(Opcode::size, {mapped(tensor)}, Axis{0}),
                index_constant(shape[0]), {}, [&](Id start) { body({shape, start}); });
    });
  }

  Id is_touched(Id total, const Op& atomic) {
    const DataType bits = unsigned_of_size(size_of(element(total)));
    return add(Opcode::ne, {bitcast(total, bits),
                            constant(Scalar::from_bits(bits, neutral_for(atomic).bits()))});
  }

  Id move(Opcode code, Id memory, Id value, const Piece& piece, Id mask = no_id,
          Atomic atomic = Atomic::add) {
    Access access{piece.shape, Scope::group, {}, atomic};
    std::vector<Id> operands{memory, mask == no_id ? constant(true) : mask, value};
    for (int axis = 0; axis < rank_of(piece.shape); ++axis) {
      access.axes.push_back({axis});
      operands.push_back(axis == 0 ? piece.start : index_constant(0));
    }
    return add(code, std::move(operands), std::move(access));
  }

  Id load(Id array, const Piece& piece) {
    return move(Opcode::load, array, constant(element(array), 0), piece);
  }

  Id as_scalar(Id tile) {
    return type(tile).is_scalar() ? tile
                                  : add(Opcode::reshape, {tile}, {}, Type::value(element(tile)));
  }

  Id compute_again(Id id) {
    if (source[id].code == Opcode::argument) return mapped(id);
    Op op = source[id];
    for (Id& operand : op.operands) operand = compute_again(operand);
    return add(std::move(op));
  }

  Nesting nesting_{source};
  std::vector<int> uses_ = count_uses(source);
  std::int64_t room_;          ///< The bytes of local memory that copies may take.
  std::map<Id, Id> partials_;  ///< By atomic on a fixed element: the variable that takes its place.
  std::map<Id, Copy> copies_;  ///< By tensor.
};

}  // namespace

bool holds_atomics_back(const Function& function, const Target& target) {
  return GroupCombiner{TileCombiner{function}.run(), target}.combines_any();
}

Function combine_atomics(Function function, const Target& target) {
  if (!function.contains(Opcode::atomic)) return function;
  Function by_tiles = TileCombiner{function}.run();
  GroupCombiner by_groups{by_tiles, target};
  return by_groups.combines_any() ? by_groups.run() : std::move(by_tiles);
}

}  // namespace tw::passes
