#include "lower/expand/queues.hpp"

#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

int inner_axis_of(const layout::Layout& swizzled) { return swizzled.digits().back().axis; }

/// How TMA cuts a swizzled tile: one band along the inner axis, by at most 256 lines.
Shape box_of(const Shape& shape, const layout::Layout& layout) {
  const int inner = inner_axis_of(layout);
  Shape box(2);
  box[inner] = layout.digits().back().extent;
  box[1 - inner] = std::min(shape[1 - inner], target::longest_box);
  while (shape[1 - inner] % box[1 - inner] != 0) box[1 - inner] -= 8;
  return box;
}

}  // namespace

Queues::Ring& Queues::ring_of(Id variable) {
  const auto [entry, is_new] = rings_.try_emplace(variable, Ring{out_.storage_of(variable)});
  Ring& ring = entry->second;
  if (!is_new) return ring;
  const Op& declaration = out_.source[variable];
  ring.tail.buffer = out_.at_entry(
      [&] { return declare_variable(out_, declaration.name + "_tail", out_.index_constant(0)); });
  if (declaration.get<Placement>().queue != Queue::tma) return ring;

  const Shape& shape = declaration.type.shape;
  const auto boxes =
      static_cast<int>(element_count(shape) / element_count(box_of(shape, ring.tail.layout)));
  const Id item = out_.item_number();
  ring.parity = out_.at_entry([&] {
    ring.signals =
        out_.array(u64, {ring.tail.buffers}, declaration.name + "_signals", {Space::local});
    out_.if_then(out_.add(Opcode::eq, {item, out_.index_constant(0)}), [&] {
      count_to(out_, ring.tail.buffers, "stage", 0, [&](Id stage) {
        out_.add(Opcode::init_signal, {ring.signals, stage}, Axis{boxes});
      });
      out_.add(Opcode::fence_async);
    });
    return declare_variable(out_, declaration.name + "_parity", out_.index_constant(1));
  });
  return ring;
}

Id Queues::advance(const TileStorage& end) {
  const Id now = out_.read(end.buffer);
  const Id wraps = out_.add(Opcode::eq, {now, out_.index_constant(end.buffers - 1)});
  const Id next = out_.add(Opcode::add, {now, out_.index_constant(1)});
  out_.write(end.buffer, out_.add(Opcode::select, {wraps, out_.index_constant(0), next}));
  return wraps;
}

void Queues::fetch(const Op& op) {
  const Ring& ring = ring_of(op.operands[0]);
  out_.if_then(out_.mapped(op.operands[operand::mask]), [&] {
    if (ring.signals == no_id) {
      copy_by_pieces(op, ring);
    } else {
      out_.if_then(out_.add(Opcode::eq, {out_.item_number(), out_.index_constant(0)}),
                   [&] { copy_by_boxes(op, ring); });
    }
    advance(ring.tail);
  });
  // Even if it is empty, since waiting counts these.
  if (ring.signals == no_id) out_.add(Opcode::commit_copies);
}

void Queues::await(const Op& op) {
  const TileStorage& head = out_.storage_of(op.operands[0]);
  if (out_.source[op.operands[0]].get<Placement>().queue == Queue::none) {
    out_.add(Opcode::await_products, {head.array}, Axis{0});
    return;
  }
  const Ring& ring = ring_of(op.operands[0]);
  const Id wraps = advance(head);
  if (ring.signals == no_id) {
    out_.add(Opcode::await_copies, {}, Axis{op.axis()});
    if (out_.target.has_wgmma) out_.add(Opcode::fence_async);
    return;
  }
  out_.write(ring.parity,
             out_.add(Opcode::bit_xor, {out_.read(ring.parity), out_.cast(wraps, index)}));
  out_.add(Opcode::await_signal, {ring.signals, out_.read(head.buffer), out_.read(ring.parity)});
}

std::vector<Id> Queues::coordinates_of(const Op& fetch, const Point& point) {
  const std::vector<AccessAxis>& axes = fetch.get<Access>().axes;
  Divider divider{out_};
  const Point in_rectangle = through_reshape(out_.source.type(fetch.operands[0]).shape,
                                             fetch.get<Access>().shape, point, divider);
  Elements elements{out_, {in_rectangle}, false};
  std::vector<Id> coordinates;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Affine within = axes[axis].tile_axis < 0 ? Affine{} : in_rectangle[axes[axis].tile_axis];
    const Id given = fetch.operands[operand::coordinates + axis];
    const Id start = out_.source.type(given).is_tile() ? tame(out_, given, elements.of(given))
                                                       : out_.mapped(given);
    coordinates.push_back(out_.add(Opcode::add, {start, within.emit(out_)}));
  }
  return coordinates;
}

void Queues::copy_by_pieces(const Op& fetch, const Ring& ring) {
  const Id tensor = out_.mapped(fetch.operands[operand::value]);
  const Shape& shape = out_.source.type(fetch.operands[0]).shape;
  out_.if_then(out_.is_owner(*fetch.layout), [&] {
    out_.for_each_vector(*fetch.layout, shape, [&](const Points& points) {
      const Point& point = points.front();
      const std::vector<Id> coordinates = coordinates_of(fetch, point);
      Id inside = out_.constant(true);
      for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
        inside =
            out_.both(inside, out_.add(Opcode::ge, {coordinates[axis], out_.index_constant(0)}));
        inside = out_.both(
            inside, out_.add(Opcode::lt,
                             {coordinates[axis], out_.add(Opcode::size, {tensor}, Axis{axis})}));
      }
      const Id from = out_.add(
          Opcode::select, {inside, emit_offset(out_, tensor, coordinates), out_.index_constant(0)});
      out_.add(Opcode::copy_async,
               {ring.tail.array, ring.tail.offset_of(out_, point), tensor, from, inside});
    });
  });
}

void Queues::copy_by_boxes(const Op& fetch, const Ring& ring) {
  const auto& access = fetch.get<Access>();
  const Id tensor = out_.mapped(fetch.operands[operand::value]);
  const Shape& shape = out_.source.type(fetch.operands[0]).shape;
  const Shape part = box_of(shape, ring.tail.layout);
  Shape edges = access.shape == shape ? part : access.shape;
  edges[access.axes.back().tile_axis] = part[inner_axis_of(ring.tail.layout)];
  Shape box;
  // A map cannot describe an empty tensor, so the copies from one are sent out of bounds.
  Id is_empty = out_.constant(false);
  for (int axis = 0; axis < std::ssize(access.axes); ++axis) {
    box.push_back(access.axes[axis].tile_axis < 0 ? 1 : edges[access.axes[axis].tile_axis]);
    const Id size = out_.add(Opcode::size, {tensor}, Axis{axis});
    is_empty =
        out_.add(Opcode::bit_or, {is_empty, out_.add(Opcode::eq, {size, out_.index_constant(0)})});
  }
  const Id map = tensor_map(
      tensor, box, static_cast<int>(box.back() * bytes_of(out_.source, out_.element(tensor))));

  for (std::int64_t row = 0; row < shape[0]; row += part[0]) {
    for (std::int64_t column = 0; column < shape[1]; column += part[1]) {
      std::vector<Id> coordinates = coordinates_of(fetch, {row, column});
      coordinates.back() = out_.add(
          Opcode::select, {is_empty, out_.index_constant(-box.back()), coordinates.back()});
      std::vector<Id> operands{ring.tail.array, ring.tail.offset_of(out_, {row, column}),
                               ring.signals, out_.read(ring.tail.buffer), map};
      operands.insert(operands.end(), coordinates.begin(), coordinates.end());
      out_.add(Opcode::copy_tensor, std::move(operands));
    }
  }
}

Id Queues::tensor_map(Id tensor, const Shape& box, int swizzle_bytes) {
  const auto [map, is_new] = maps_.try_emplace({tensor, box});
  if (!is_new) return map->second;
  map->second = out_.at_entry([&] {
    std::vector<Id> operands{tensor, out_.add(Opcode::offset, {tensor})};
    for (const Opcode part : {Opcode::size, Opcode::stride}) {
      for (int axis = 0; axis < rank_of(box); ++axis)
        operands.push_back(out_.add(part, {tensor}, Axis{axis}));
    }
    const TensorMap description{static_cast<int>(maps_.size()) - 1, box, swizzle_bytes};
    return out_.named(
        out_.add(Opcode::describe_tensor, std::move(operands), description, Type::value(u64)),
        out_[tensor].name + "_map");
  });
  return map->second;
}

}  // namespace tw::passes
