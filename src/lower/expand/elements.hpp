#pragma once

#include <functional>
#include <map>

#include "lower/expand/expansion.hpp"
#include "lower/expand/version.hpp"

namespace tw::passes {

/// Computes the elements that the source's tiles have at one vector's positions.
class Elements {
 public:
  Elements(Expansion& out, Points points, const Version& version);
  Elements(Expansion& out, Points points, Version&& version) = delete;

  /// A vector, or a scalar if all its components are equal.
  Id of(Id tile);
  /// Performs a load, store or atomic of the source on these positions.
  Id access(Id id);
  /// Takes `value` for `tile`, in place of computing that.
  Elements& with(Id tile, Id value) {
    known_[tile] = value;
    return *this;
  }
  /// The same for other positions.
  [[nodiscard]] Elements at(Points points) const { return {out_, std::move(points), version_}; }

 private:
  Id compute(Id id);
  Id of_constant(Id id);
  Id of_gather(const Op& gather);
  /// Why an access with these operands cannot move its elements as one vector, or nothing.
  [[nodiscard]] std::string_view find_vector_obstacle(const Op& access,
                                                      std::span<const Id> operands) const;
  /// The length of the runs of neighbours in memory that the positions consist of.
  [[nodiscard]] std::int64_t run_length(const Op& access) const;
  Id load_with_repeats(Id id, std::int64_t repeats);
  Id load_in_runs(Id id, std::int64_t length);
  Id vector_of(const std::vector<Affine>& values);
  [[nodiscard]] std::vector<Affine> along(int axis) const;
  [[nodiscard]] std::int64_t width() const { return std::ssize(points_); }

  Expansion& out_;
  Points points_;
  const Version& version_;
  std::map<Id, Id> known_;
};

/// Where a position in a tile of the shape `to` lay before it was reshaped.
[[nodiscard]] Point through_reshape(const Shape& to, const Shape& from, const Point& point,
                                    Divider& divider);
/// Where a position in a slice lies in the whole tile.
[[nodiscard]] Point through_slice(const Slice& slice, Point point);

/// Whether it is a broadcast, transpose, reshape or slice.
[[nodiscard]] inline bool is_plain_view(const Op& op) {
  return op.category() == Category::view && op.code != Opcode::gather &&
         op.code != Opcode::reinterpret;
}
/// Where positions in such a view lie in its operand.
[[nodiscard]] Points through_view(Expansion& out, const Op& view, const Points& points);

/// The offset of the element that an access with scalar coordinates has at `point`.
[[nodiscard]] Id offset_at(Expansion& out, const Op& access, const Point& point);

/// Whether a load or store is inside its tensor, as far as its scalar coordinates tell.
[[nodiscard]] Id lies_inside(Expansion& out, const Op& access,
                             const Version& version = Version::interior());

/// Emits `body` for when all the tiles that a statement moves lie inside their tensors, and again
/// for when they may not.
void with_interior_version(Expansion& out, const Statement& statement,
                           const std::function<void(const Version& version)>& body);

}  // namespace tw::passes
