#include "writer/addressing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include "ir/borders.hpp"

namespace tw::writer {
namespace {

/// An axis as the user addresses it: one of the memory's, or a run of them that is folded.
struct Dimension {
  int first;
  int last;
  Id coordinate = ir::no_id;
  /// The tile's axis whose positions are still to be added to the coordinate, or -1.
  int tile_axis = -1;
  std::optional<Id> step{};
  Border low = Border::fill;
  Border high = Border::fill;

  [[nodiscard]] bool has(Border border) const { return low == border || high == border; }
};

ir::Border border_in_ir(Border border) {
  switch (border) {
    case Border::clamp: return ir::Border::clamp;
    case Border::unchecked: return ir::Border::unchecked;
    case Border::mirror: return ir::Border::mirror;
    case Border::symmetric: return ir::Border::symmetric;
    case Border::periodic: return ir::Border::periodic;
    default: return ir::Border::fill;
  }
}

ir::AccessAxis axis_in_ir(const Dimension& dimension) {
  return {dimension.tile_axis, border_in_ir(dimension.low), border_in_ir(dimension.high)};
}

class Addresser {
 public:
  Addresser(const Emitter& emit, const AccessRequest& request, const Sampler& sampler)
      : emit_{emit},
        request_{request},
        sampler_{HandleInternals::settings(sampler)},
        result_{.axes = {}, .coordinates = {}, .mask = user_mask(), .replaces = {}} {}

  Addressing run() && {
    find_dimensions();
    place_tile_axes();
    bind_coordinates();
    choose_borders();
    dilate();
    if (sampler_.overlapping_tail) shorten_first_tile();
    for (const Dimension& dimension : dimensions_) {
      if (request_.direction == Direction::to_tile) keep_skipped(dimension);
      if (dimension.first == dimension.last) {
        add_axis(dimension);
      } else {
        add_folded_axes(dimension);
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Id user_mask() const {
    if (!sampler_.mask) return emit_.builder().constant(true);
    const Id mask = emit_.use(*sampler_.mask);
    if (emit_.element(mask) != boolean) {
      emit_.refuse("a mask must be bool, not {}", name_of(emit_.element(mask)));
    }
    return emit_.fit(mask, request_.shape, "a mask");
  }

  [[nodiscard]] bool is_load() const {
    return request_.direction == Direction::to_value || request_.direction == Direction::to_tile;
  }

  Dimension& dimension(int axis) {
    return dimensions_[emit_.axis(axis, static_cast<int>(dimensions_.size()))];
  }

  void find_dimensions() {
    const int rank = rank_of(emit_.shape(request_.memory));
    std::vector<bool> joins_previous(rank, false);
    std::vector<bool> is_folded(rank, false);
    for (const auto& [from, to] : sampler_.folds) {
      const int first = emit_.axis(from, rank);
      const int last = emit_.axis(to, rank);
      if (first > last) emit_.refuse("the fold from axis {} to axis {} runs backwards", from, to);
      for (int axis = first; axis <= last; ++axis) {
        if (is_folded[axis]) emit_.refuse("axis {} is in two folds", axis);
        is_folded[axis] = true;
        joins_previous[axis] = axis > first;
      }
    }
    for (int axis = 0; axis < rank; ++axis) {
      if (!joins_previous[axis]) dimensions_.push_back({axis, axis});
      dimensions_.back().last = axis;
    }
    if (request_.coordinates.size() != dimensions_.size()) {
      emit_.refuse("'{}' of shape {}{} takes {} coordinates, not {}",
                   emit_.builder()[request_.memory].name, to_string(emit_.shape(request_.memory)),
                   sampler_.folds.empty() ? "" : ", once folded,", dimensions_.size(),
                   request_.coordinates.size());
    }
  }

  void place_tile_axes() {
    const int rank = rank_of(request_.shape);
    if (sampler_.along) {
      if (std::ssize(*sampler_.along) != rank) {
        emit_.refuse("along names {} axes for a tile of shape {}", sampler_.along->size(),
                     to_string(request_.shape));
      }
      for (int axis = 0; axis < rank; ++axis) {
        const int named = (*sampler_.along)[axis];
        if (dimension(named).tile_axis >= 0) emit_.refuse("along names axis {} twice", named);
        dimension(named).tile_axis = axis;
      }
      return;
    }
    for (int axis = 0; axis < rank; ++axis) {
      if (rank - axis <= std::ssize(dimensions_)) {
        dimension(axis - rank).tile_axis = axis;
      } else if (request_.shape[axis] != 1 && !is_spanned_by_a_coordinate(axis)) {
        emit_.refuse("a tile of shape {} has more axes than '{}' has coordinates",
                     to_string(request_.shape), emit_.builder()[request_.memory].name);
      }
    }
  }

  [[nodiscard]] bool is_spanned_by_a_coordinate(int tile_axis) const {
    const int from_end = rank_of(request_.shape) - tile_axis;
    return std::ranges::any_of(request_.coordinates, [&](Id coordinate) {
      const Shape shape = emit_.shape(coordinate);
      return rank_of(shape) >= from_end && shape[shape.size() - from_end] > 1;
    });
  }

  void bind_coordinates() {
    for (std::size_t axis = 0; axis < dimensions_.size(); ++axis) {
      dimensions_[axis].coordinate =
          emit_.fit(request_.coordinates[axis], request_.shape, "a coordinate");
    }
    for (int axis = 0; axis < std::ssize(dimensions_); ++axis) {
      if (!counts_up(axis)) dimensions_[axis].tile_axis = -1;
    }
  }

  /// Whether the positions of the tile's axis that runs along `axis` are added to its coordinate.
  bool counts_up(int axis) {
    const int tile_axis = dimensions_[axis].tile_axis;
    const bool is_scalar = emit_.shape(request_.coordinates[axis]).empty();
    if (tile_axis < 0 || request_.shape[tile_axis] == 1) return is_scalar;
    if (!is_spanned_by_a_coordinate(tile_axis)) {
      if (!is_scalar) check_may_repeat(axis, tile_axis);
      return is_scalar;
    }
    if (!is_scalar || is_told_to_count(axis)) return is_scalar;
    // This is NumPy's indexing. Otherwise a scalar might as well be where a block starts.
    if (request_.has_shape_of_coordinates) return false;
    emit_.refuse(
        "coordinate {0} is a scalar, and another varies along axis {1} of the shape {2}; for the "
        "scalar to stay fixed write broadcast(c, {{{3}}}), and to count up c + w.iota({{{3}}}, "
        "{1})",
        axis, tile_axis, to_string(request_.shape), fmt::join(request_.shape, ", "));
  }

  bool is_told_to_count(int axis) {
    const auto is_dilated = [&](const auto& each) {
      return &dimension(each.first) == &dimension(axis);
    };
    return sampler_.along || std::ranges::any_of(sampler_.dilations, is_dilated) ||
           (sampler_.overlapping_tail && axis + 1 == std::ssize(dimensions_));
  }

  /// No coordinate changes along `tile_axis`, so all its positions reach the same element.
  void check_may_repeat(int axis, int tile_axis) const {
    const Shape shape = emit_.shape(request_.coordinates[axis]);
    const bool loses_values = request_.direction == Direction::to_memory && !sampler_.mask;
    const bool is_single = element_count(shape) == 1;
    if (!is_single && !loses_values) return;
    const std::string moved = fmt::format("{{{}}}", fmt::join(request_.shape, ", "));
    emit_.refuse(
        "coordinate {} is a tile of shape {}, so all along axis {} of the shape {} it would reach "
        "one element; for a block that starts there write {}, and to repeat it broadcast(c, {})",
        axis, to_string(shape), tile_axis, to_string(request_.shape),
        is_single ? "reshape(c, {})" : fmt::format("c + w.iota({}, {})", moved, tile_axis), moved);
  }

  void choose_borders() {
    for (Dimension& each : dimensions_) each.low = each.high = sampler_.border;
    for (const auto& [axis, low, high] : sampler_.borders) {
      dimension(axis).low = low;
      dimension(axis).high = high;
    }
    for (const Dimension& each : dimensions_) {
      if (each.has(Border::clamp) && !is_load()) {
        emit_.refuse("Border::clamp is for loads only");
      }
      const ir::AccessAxis axis = axis_in_ir(each);
      if (repeats(std::max(axis.low, axis.high)) && (!is_load() || axis.low != axis.high))
        emit_.refuse(
            "a mirror, symmetric or periodic border is for loads only, and for both ends of an "
            "axis");
      if (each.has(Border::skip) && request_.direction == Direction::to_value) {
        emit_.refuse("Border::skip needs a tile to load into: write load(tile, tensor, ...)");
      }
    }
  }

  void dilate() {
    for (const auto& [axis, step] : sampler_.dilations) {
      if (!emit_.shape(dimension(axis).coordinate).empty()) {
        emit_.refuse("axis {} has a tile of coordinates, so it cannot be dilated", axis);
      }
      dimension(axis).step = emit_.use_as_scalar_index(step, "a dilation");
    }
    for (Dimension& each : dimensions_) {
      if (!each.step || each.tile_axis < 0) continue;
      if (ir::splat_of(emit_.builder()[*each.step]) == convert(1, index)) continue;
      const Id offsets = emit_.apply(Opcode::mul, {positions(each), *each.step});
      each.coordinate = emit_.apply(Opcode::add, {each.coordinate, offsets});
      each.tile_axis = -1;
    }
  }

  void shorten_first_tile() {
    if (dimensions_.empty() || dimensions_.back().tile_axis < 0) {
      emit_.refuse(
          "overlapping_tail needs a tile that runs along the innermost axis, from a scalar "
          "coordinate and with no dilation");
    }
    const Dimension& inner = dimensions_.back();
    if (emit_.builder()[inner.coordinate].code == Opcode::tile_origin) {
      emit_.refuse(
          "overlapping_tail would leave a gap after the first tile; pass the cover's coordinate "
          "through w.overlapping_origin");
    }
    const Id zero = emit_.index_constant(0);
    const Id width = emit_.index_constant(request_.shape[inner.tile_axis]);
    const Id remainder = emit_.apply(Opcode::rem, {extent(inner), width});
    const Id is_whole =
        emit_.apply(Opcode::bit_or, {emit_.apply(Opcode::gt, {inner.coordinate, zero}),
                                     emit_.apply(Opcode::eq, {remainder, zero})});
    const Id count = emit_.apply(Opcode::select, {is_whole, width, remainder});
    const Id moves = emit_.apply(Opcode::lt, {positions(inner), count});
    mask_by(moves);
    if (request_.direction == Direction::to_tile) replace_only(moves);
  }

  void keep_skipped(const Dimension& dimension) {
    if (!dimension.has(Border::skip)) return;
    const Id at = each_coordinate(dimension);
    if (dimension.low == Border::skip) replace_only(is_past_start(at));
    if (dimension.high == Border::skip) {
      replace_only(emit_.apply(Opcode::lt, {at, extent(dimension)}));
    }
  }

  void add_axis(const Dimension& dimension) {
    result_.axes.push_back(axis_in_ir(dimension));
    result_.coordinates.push_back(dimension.coordinate);
  }

  /// The borders belong to the folded coordinate, so they are dealt with before it is taken apart.
  void add_folded_axes(const Dimension& dimension) {
    const Id end = extent(dimension);
    const Id zero = emit_.index_constant(0);
    Id at = each_coordinate(dimension);
    if (border_in_ir(dimension.low) == ir::Border::fill) mask_by(is_past_start(at));
    if (border_in_ir(dimension.high) == ir::Border::fill)
      mask_by(emit_.apply(Opcode::lt, {at, end}));
    if (redirects(axis_in_ir(dimension))) mask_by(emit_.apply(Opcode::gt, {end, zero}));
    at = redirect(emit_.builder(), at, end, axis_in_ir(dimension));

    result_.axes.resize(dimension.last + 1, {-1, ir::Border::unchecked, ir::Border::unchecked});
    result_.coordinates.resize(dimension.last + 1);
    for (int axis = dimension.last; axis > dimension.first; --axis) {
      const Id size = emit_.extent(request_.memory, axis);
      result_.coordinates[axis] = emit_.apply(Opcode::rem, {at, size});
      at = emit_.apply(Opcode::div, {at, size});
    }
    result_.coordinates[dimension.first] = at;
  }

  [[nodiscard]] Id extent(const Dimension& dimension) const {
    Id product = emit_.extent(request_.memory, dimension.first);
    for (int axis = dimension.first + 1; axis <= dimension.last; ++axis) {
      product = emit_.apply(Opcode::mul, {product, emit_.extent(request_.memory, axis)});
    }
    return product;
  }

  [[nodiscard]] Id positions(const Dimension& dimension) const {
    return emit_.iota(request_.shape, dimension.tile_axis);
  }

  [[nodiscard]] Id each_coordinate(const Dimension& dimension) const {
    if (dimension.tile_axis < 0) return dimension.coordinate;
    return emit_.apply(Opcode::add, {dimension.coordinate, positions(dimension)});
  }

  [[nodiscard]] Id is_past_start(Id at) const {
    return emit_.apply(Opcode::ge, {at, emit_.index_constant(0)});
  }

  void mask_by(Id condition) { result_.mask = emit_.builder().both(result_.mask, condition); }

  void replace_only(Id condition) {
    result_.replaces =
        result_.replaces ? emit_.builder().both(*result_.replaces, condition) : condition;
  }

  const Emitter& emit_;
  const AccessRequest& request_;
  const HandleInternals::SamplerSettings& sampler_;
  std::vector<Dimension> dimensions_;
  Addressing result_;
};

}  // namespace

Addressing address(const Emitter& emit, const AccessRequest& request, const Sampler& sampler) {
  return Addresser{emit, request, sampler}.run();
}

}  // namespace tw::writer
