#include "lower/pipeline/backward_slice.hpp"

namespace tw::passes {
namespace {

constexpr std::size_t max_replayed_operations = 128;

void check_borders(Access& access) {
  for (AccessAxis& axis : access.axes) {
    for (Border* border : {&axis.low, &axis.high}) {
      if (*border == Border::unchecked) *border = Border::fill;
    }
  }
}

}  // namespace

std::optional<BackwardSlice> BackwardSlice::find(const Function& function, const Nesting& nesting,
                                                 const Writes& writes, Id loop,
                                                 std::vector<Id> values) {
  const auto can_replay = [&](const Op& op) {
    if (op.code == Opcode::load) return writes.is_read_only(op.operands[operand::memory]);
    if (op.code == Opcode::read) return !writes.any(op.operands[0], loop, nesting.last(loop));
    return op.effect() == Effect::none && op.category() != Category::across;
  };
  BackwardSlice slice{loop, values};
  while (!values.empty()) {
    const Id id = values.back();
    const Op& op = function[id];
    values.pop_back();
    slice.has_tiles_ |= op.type.is_tile();
    if (id >= loop && op.code == Opcode::for_range) {
      slice.needs_counters_ = true;
    } else if (id > loop && slice.steps_.insert(id).second) {
      if (!can_replay(op) || slice.steps_.size() > max_replayed_operations) return {};
      values.insert(values.end(), op.operands.begin(), op.operands.end());
    }
  }
  return slice;
}

std::vector<Id> BackwardSlice::replay(Rewriter& out, Counters counters) const {
  std::map<Id, Id> replayed = std::move(counters);
  const auto substitute = [&](std::vector<Id> ids) {
    for (Id& id : ids) id = id < loop_ ? out.mapped(id) : replayed.at(id);
    return ids;
  };
  for (const Id id : steps_) {
    Op op = out.source[id];
    op.operands = substitute(std::move(op.operands));
    if (auto* access = std::get_if<Access>(&op.attribute)) check_borders(*access);
    replayed[id] = out.add(std::move(op));
  }
  return substitute(values_);
}

Id is_before_end(Builder& out, const Op& loop, Id counter, Id end) {
  return out.add(loop.get<Loop>().descending ? Opcode::gt : Opcode::lt, {counter, end});
}

}  // namespace tw::passes
