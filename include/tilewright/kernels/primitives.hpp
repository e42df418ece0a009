#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "tilewright/device.hpp"
#include "tilewright/operations.hpp"

/// Work that spans the device, at any size. Most take each line along the last axis of their
/// tensors; for another axis or direction, pass a view. No group ever waits for another.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// An associative operator, which need not be commutative.
struct Monoid {
  Combiner combine;  ///< It gets elements of the tensors' type.
  Scalar identity;   ///< Combined with any element, it gives that element.
};

/// Takes src, and dst with one element for each line.
[[nodiscard]] Launcher reduce_lines(const Device& device, Monoid monoid,
                                    SourceLocation location = SourceLocation::current());

/// The kinds of scan.
struct ScanOptions {
  bool exclusive = false;  ///< A result leaves its own element out.
  /// Adds a last argument of bool, with src's shape. The scan starts afresh where that is true.
  bool segmented = false;
};

/// Takes src and dst, which may be src.
[[nodiscard]] Launcher scan_lines(const Device& device, Monoid monoid, ScanOptions options = {},
                                  SourceLocation location = SourceLocation::current());

/// A function that is written for a tile, and works on each element alone.
using ElementFunction = std::function<Value(const Value&)>;

/// Takes src, dst, and an i32 count for each line. dst gets the elements for which `keeps` is true,
/// in order, as far as they fit; its others stay. With no `keeps`, a last argument of bool decides.
[[nodiscard]] Launcher compact(const Device& device, ElementFunction keeps = {},
                               SourceLocation location = SourceLocation::current());

/// Takes src and a row of i32, which gets the number of all src's elements in each bin. `bin_of`
/// gives an integer, by default the element itself. One that names no bin is not counted.
[[nodiscard]] Launcher count_bins(const Device& device, ElementFunction bin_of = {},
                                  SourceLocation location = SourceLocation::current());

/// What moves with the keys of a sort.
enum class Payload : std::uint8_t {
  none,     ///< It takes keys and sorted keys.
  indices,  ///< It also takes a tensor of i32, for the places that the keys came from.
  values,   ///< It also takes values of any type, and sorted values.
};

/// How `sort_lines` and `top_k_of_lines` order their keys.
struct SortOptions {
  Order order = Order::ascending;   ///< NaN is the greatest, and equal keys keep their order.
  Payload payload = Payload::none;  ///< What it takes beside the keys.
  ElementFunction key_of{};         ///< What to compare in place of the keys themselves.
};

/// A stable radix sort. A result may be its own input.
[[nodiscard]] Launcher sort_lines(const Device& device, SortOptions options = {},
                                  SourceLocation location = SourceLocation::current());

/// Takes src, values and i32 indices. Those two get the start of each line that `sort_lines` would
/// give, as much as they have room for.
[[nodiscard]] Launcher top_k_of_lines(const Device& device, Order order = Order::descending,
                                      ElementFunction key_of = {},
                                      SourceLocation location = SourceLocation::current());

/// The kinds of Fourier transform.
struct FftOptions {
  int axes = 1;          ///< How many it transforms: the last ones before the pairs.
  bool inverse = false;  ///< It then divides by the number of points, as NumPy's does.
};

/// Takes src and dst, of f32 or f64, whose last axis has a real and an imaginary part. dst may be
/// src.
[[nodiscard]] Launcher fft(const Device& device, FftOptions options = {},
                           SourceLocation location = SourceLocation::current());

/// The arithmetic of a sparse product.
struct SparseOptions {
  std::optional<Semiring> semiring{};  ///< Its sum must be commutative too. By default, + and *.
  Scalar identity = 0;                 ///< Of that sum.
};

/// Multiplies a matrix in compressed rows by a vector. Takes where each row starts and where the
/// last ends, each entry's column, each entry's value, x and y. The first two are of i32. An entry
/// whose column is outside x is left out.
[[nodiscard]] Launcher sparse_product(const Device& device, SparseOptions options = {},
                                      SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
