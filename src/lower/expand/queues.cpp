#include "lower/expand/queues.hpp"

#include "lower/expand/elements.hpp"
#include "lower/machine.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

Id current_buffer(Builder& builder, const TileStorage& end) {
  return end.buffers == 1 ? builder.index_constant(0) : builder.read(end.buffer);
}

}  // namespace

std::vector<Id> TileCopy::coordinates_of(const Point& point) const {
  const std::vector<AccessAxis>& axes = op.get<Access>().axes;
  Divider divider{out};
  const Point in_rectangle = through_reshape(shape, op.get<Access>().shape, point, divider);
  Elements elements{out, {in_rectangle}, Version::guarded()};
  std::vector<Id> coordinates;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Affine within = axes[axis].tile_axis < 0 ? Affine{} : in_rectangle[axes[axis].tile_axis];
    const Id given = op.operands[operand::coordinates + axis];
    const Id start = out.source.type(given).is_tile()
                         ? clamp_coordinate(out, elements.of(given), out.source_ranges[given],
                                            bytes_of(out.source, index) == 8)
                         : out.mapped(given);
    coordinates.push_back(out.add(Opcode::add, {start, within.emit(out)}));
  }
  return coordinates;
}

void Queues::copy(const Op& op) {
  const Id queue = op.operands[0];
  const TileStorage& tail = tail_of(queue);
  CopyExpander& expander = expander_of(queue);
  out_.if_then(out_.mapped(op.operands[operand::mask]), [&] {
    expander.start({out_, op, out_.source.type(queue).shape,
                    out_.mapped(op.operands[operand::value]), tail, current_buffer(out_, tail)});
    advance(tail);
  });
  expander.commit();
}

void Queues::wait(const Op& op) {
  const Id queue = op.operands[0];
  const TileStorage& head = out_.storage_of(queue);
  const Id wraps = advance(head);
  expander_of(queue).wait({queue, current_buffer(out_, head), wraps, op.get<Pending>().value});
  if (!out_.source[queue].get<Placement>().queue->has_producer) return;
  const Id count = held_of(queue).count;
  out_.write(count, out_.add(Opcode::add, {out_.read(count), out_.index_constant(1)}));
}

void Queues::release(const Op& op) {
  const Id queue = op.operands[0];
  const Held& held = held_of(queue);
  const Id kept = out_.index_constant(op.get<Pending>().value);
  out_.if_then(out_.add(Opcode::gt, {out_.read(held.count), kept}), [&] {
    expander_of(queue).release(queue, current_buffer(out_, held.oldest));
    advance(held.oldest);
    out_.write(held.count, kept);
  });
}

const Queues::Held& Queues::held_of(Id queue) {
  const auto [entry, is_new] = held_.try_emplace(queue, Held{out_.storage_of(queue), no_id});
  const auto declare = [&](const char* suffix) {
    return out_.at_entry([&] {
      return declare_variable(out_, out_.source[queue].name + suffix, out_.index_constant(0));
    });
  };
  if (is_new) {
    entry->second.oldest.buffer = declare("_oldest");
    entry->second.count = declare("_held");
  }
  return entry->second;
}

CopyExpander& Queues::expander_of(Id variable) {
  const auto& placement = out_.source[variable].get<Placement>();
  const target::CopyEngine* engine =
      placement.queue ? placement.queue->engine : placement.drain->engine;
  std::unique_ptr<CopyExpander>& expander = expanders_[engine];
  if (!expander) expander = engine->make_expander(out_);
  return *expander;
}

const TileStorage& Queues::tail_of(Id queue) {
  const auto [entry, is_new] = tails_.try_emplace(queue, out_.storage_of(queue));
  if (is_new && entry->second.buffers > 1) {
    entry->second.buffer = out_.at_entry([&] {
      return declare_variable(out_, out_.source[queue].name + "_tail", out_.index_constant(0));
    });
  }
  return entry->second;
}

Id Queues::advance(const TileStorage& end) {
  if (end.buffers == 1) return out_.constant(true);
  const Id now = out_.read(end.buffer);
  const Id wraps = out_.add(Opcode::eq, {now, out_.index_constant(end.buffers - 1)});
  const Id next = out_.add(Opcode::add, {now, out_.index_constant(1)});
  out_.write(end.buffer, out_.add(Opcode::select, {wraps, out_.index_constant(0), next}));
  return wraps;
}

}  // namespace tw::passes
