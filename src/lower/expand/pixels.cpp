#include "lower/expand/pixels.hpp"

#include <algorithm>
#include <functional>

#include "analysis/block_moves.hpp"
#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

// The axes of an access's tile.
int channel_axis_of(const Op& access) { return access.get<Access>().axes.back().tile_axis; }
int pixel_axis_of(const Op& access) { return access.get<Access>().axes.end()[-2].tile_axis; }

/// Of the first channel of the pixel at `point`.
Id offset_of(Expansion& out, const Op& access, Point point) {
  point[channel_axis_of(access)] = 0;
  return offset_at(out, access, point);
}

Id is_packed(Expansion& out, const Op& access, std::int64_t width) {
  const auto& how = access.get<Access>();
  const auto stride = [&](std::size_t axis) {
    return out.add(Opcode::stride, {out.mapped(access.operands[operand::memory])},
                   Axis{static_cast<int>(axis)});
  };
  const std::size_t row = how.axes.size() - 2;
  const Id has_no_gaps =
      out.add(Opcode::eq, {stride(row), out.index_constant(how.shape[channel_axis_of(access)])});
  if (!out.features.splits_unaligned_vectors) return has_no_gaps;
  Id bits = offset_of(out, access, Point(how.shape.size()));
  for (std::size_t axis = 0; axis < row; ++axis) {
    if (how.axes[axis].tile_axis >= 0 && how.shape[how.axes[axis].tile_axis] > 1)
      bits = out.add(Opcode::bit_or, {bits, stride(axis)});
  }
  const Id excess = out.add(Opcode::bit_and, {bits, out.index_constant(width - 1)});
  return out.both(has_no_gaps, out.add(Opcode::eq, {excess, out.index_constant(0)}));
}

/// A CPU shuffles words across a whole vector in one instruction, but bytes only within a part of
/// it.
Id widened(Expansion& out, Id vector, std::int64_t width) {
  const DataType type = out.element(vector);
  const bool widens = out.target.kind == Target::Kind::cpu && is_integer(type) &&
                      size_of(type) == 1 && width * 4 <= out.target.vector_bytes;
  return widens ? out.cast(vector, i32) : vector;
}

/// The vector whose components lie at `place_of(component)` in `vectors`, taken as one row.
Id shuffle(Expansion& out, const std::vector<Id>& vectors, std::int64_t width,
           const std::function<std::int64_t(int)>& place_of) {
  const auto from = [&](std::int64_t first, std::int64_t last) {
    return build_vector(out, width, [&](int component) {
      const std::int64_t place = place_of(component);
      return component_of(out, vectors[std::clamp(place / width, first, last)],
                          static_cast<int>(place % width));
    });
  };
  const std::int64_t last = std::ssize(vectors) - 1;
  if (last < 2 || out.target.kind != Target::Kind::cpu) return from(0, last);
  // LLVM finds the shuffle of two vectors, but builds one of three element by element.
  const Id is_early = build_vector(
      out, width, [&](int component) { return out.constant(place_of(component) < 2 * width); });
  return out.add(Opcode::select, {is_early, from(0, 1), from(2, last)});
}

/// Whether `points` are one channel of neighbouring pixels, and start a vector of the statement's
/// width.
bool is_one_channel(const Op& load, const Points& points, std::int64_t width) {
  const int row = pixel_axis_of(load);
  for (std::int64_t component = 0; const Point& point : points) {
    Point expected = points.front();
    expected[row] += component++;
    if (point != expected) return false;
  }
  return std::ssize(points) == width && points.front()[row].is_multiple_of(width);
}

/// Whether an access takes one element of each row, and those lie along `axis` of its tile.
bool moves_column(const Function& function, const Op& access, int axis) {
  return moves_block(function, access) && pixel_axis_of(access) == axis &&
         access.get<Access>().shape[channel_axis_of(access)] == 1;
}

}  // namespace

Version version_for_packed_pixels(const Expansion& out, const Statement& statement) {
  const layout::Layout& layout = *out.source[statement.root].layout;
  const std::int64_t width = layout.count(layout::Level::vector);
  Version version{.is_interior = true, .packed_width = width};
  if (!out.features.shuffles_pixels || width == 1) return version;
  for (const Id id : root_and_leaves(statement)) {
    if (moves_pixels(out.source, out.source[id])) version.packed_accesses.insert(id);
  }
  // Any other thin rows are likely to be pixels if the statement transposes them.
  for (const Leaf& leaf : statement.leaves) {
    const Op& load = out.source[leaf.id];
    if (moves_thin_rows(out.source, load) && leaf.axes &&
        (*leaf.axes)[layout.vector_axis()] == pixel_axis_of(load))
      version.packed_accesses.insert(leaf.id);
  }
  // A CPU's plain move of one channel would spend all its time on gathering or scattering it.
  if (out.target.kind == Target::Kind::cpu && statement.leaves.size() == 1 &&
      out.source[statement.root].code == Opcode::store) {
    const Leaf& leaf = statement.leaves.front();
    const int along = layout.vector_axis();
    const Op& load = out.source[leaf.id];
    if (load.code == Opcode::load && leaf.axes &&
        moves_column(out.source, load, (*leaf.axes)[along]))
      version.packed_accesses.insert(leaf.id);
    if (along == rank_of(statement.shape) - 2 &&
        moves_matrix(out.source, out.source[statement.root]) &&
        moves_column(out.source, out.source[statement.root], along))
      version.packed_accesses.insert(statement.root);
  }
  return version;
}

Id has_packed_pixels(Expansion& out, const Version& version) {
  Id all = out.constant(!version.packed_accesses.empty());
  for (const Id id : version.packed_accesses)
    all = out.both(all, is_packed(out, out.source[id], version.packed_width));
  return all;
}

Id load_channel(Expansion& out, Id id, const Points& points, const Version& version) {
  const Op& load = out.source[id];
  if (load.code != Opcode::load || !version.packed_accesses.contains(id) ||
      !is_one_channel(load, points, version.packed_width))
    return no_id;
  const std::int64_t width = version.packed_width;
  const std::int64_t channels = load.type.shape[channel_axis_of(load)];
  const Id first = offset_of(out, load, points.front());
  std::vector<Id> vectors;
  for (std::int64_t done = 0; done < channels * width; done += width) {
    vectors.push_back(widened(out,
                              load_flat(out, out.mapped(load.operands[operand::memory]),
                                        out.add(Opcode::add, {first, out.index_constant(done)}),
                                        width, out.features.splits_unaligned_vectors),
                              width));
  }
  // A loop may count the channels. Once it is unrolled, only one choice is left.
  Id chosen = no_id;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const Id own =
        shuffle(out, vectors, width, [&](int pixel) { return pixel * channels + channel; });
    const Id is_wanted = out.add(
        Opcode::eq, {points.front()[channel_axis_of(load)].emit(out), out.index_constant(channel)});
    chosen = channel == 0 ? own : out.add(Opcode::select, {is_wanted, own, chosen});
  }
  return out.cast(chosen, load.type.element);
}

bool store_pixels(Expansion& out, const Statement& statement, const Version& version) {
  const Op& store = out.source[statement.root];
  const int rank = rank_of(statement.shape);
  const std::int64_t width = version.packed_width;
  if (!version.packed_accesses.contains(statement.root) || store.layout->vector_axis() != rank - 2)
    return false;
  const std::int64_t channels = statement.shape.back();
  const auto store_vectors = [&](Point point) {
    std::vector<Id> planes;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      point.back() = channel;
      planes.push_back(widened(out,
                               Elements{out, points_at(*store.layout, point), version}.of(
                                   store.operands[operand::value]),
                               width));
    }
    const Id first = offset_of(out, store, point);
    for (std::int64_t done = 0; done < channels * width; done += width) {
      const Id mixed = shuffle(out, planes, width, [&](int component) {
        return (done + component) % channels * width + (done + component) / channels;
      });
      store_flat(out, out.mapped(store.operands[operand::memory]),
                 out.add(Opcode::add, {first, out.index_constant(done)}),
                 out.cast(mixed, out.source.type(store.operands[operand::memory]).element), width,
                 out.features.splits_unaligned_vectors);
    }
  };
  const auto counts_pixels = [&](const layout::Digit& digit) { return digit.axis != rank - 1; };
  out.for_each_step(*store.layout, Point(rank), counts_pixels, store_vectors,
                    out.count_copies(statement, true) / 2);
  return true;
}

}  // namespace tw::passes
