#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "abi/launch.hpp"
#include "support/diophantine.hpp"

/// Which elements each access of a kernel may touch in one launch, as affine functions of where and
/// when it runs.
namespace tw::abi {

/// An integer that tells executions of an access apart. The first few number the group, or the
/// covered tile; the next three are the local ids; each later one counts a loop's iterations, or
/// is a result of a `Division`.
using Induction = int;
inline constexpr Induction first_local_id = 6;
inline constexpr Induction first_loop = first_local_id + 3;

/// The values `constant + coefficients . inductions + spread`.
struct Affine {
  std::int64_t constant = 0;
  std::map<Induction, std::int64_t> coefficients{};
  /// The positions within a tile. They are independent of everything else, and never cancel.
  std::vector<LinearTerm> spread{};
};

/// A weighted sum of a tensor's coordinates: the weight of each axis, by that axis's stride. It is
/// one coordinate, or the flat index that `/` and `%` have split into several.
using Weights = std::map<std::int64_t, std::int64_t>;

/// A scalar that `/` and `%` take apart. Where both results are equal, so is the dividend.
struct Division {
  Affine dividend;
  std::int64_t divisor;
  Induction quotient;
  Induction remainder;
};

struct Footprint {
  Id access;     ///< A load, store, atomic or raw code.
  int argument;  ///< The tensor's position.
  /// How many barriers every work-item has passed by then, outside all branches and loops.
  int phase;
  std::vector<Induction> loops;     ///< Those around it, outermost first.
  std::vector<Interval> domain;     ///< The range of each induction.
  std::vector<Division> divisions;  ///< Those that every path to it has made, earliest first.
  std::map<Id, bool> conditions;    ///< Of the branches around it, and of those that return.
  /// A sum of coordinates that is not here may have any value.
  std::map<Weights, Affine> subscripts;
};

/// What lowering chooses, as far as a kernel can tell.
struct LoweringChoice {
  std::array<int, 3> group_size;
  bool is_specialised;
  /// Of the arguments, only the static extents count, and which axes have the same stride.
  bool is_any_launch = false;
  std::array<int, 2> twins{};  ///< Two arguments that have one shape, even in any launch.
};

/// What stands for each dynamic extent in a proof for all launches.
inline constexpr std::int64_t any_extent = std::int64_t{1} << 40;

/// In program order, for a function that is not lowered. Accesses that the launch's sizes and
/// integer arguments rule out have none.
[[nodiscard]] std::vector<Footprint> find_footprints(const Function& function,
                                                     std::span<const LaunchArgument> arguments,
                                                     const LoweringChoice& choice);

}  // namespace tw::abi
