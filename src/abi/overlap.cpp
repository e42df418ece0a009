#include "abi/overlap.hpp"

#include <algorithm>
#include <utility>

#include "support/packing.hpp"
#include "support/reach.hpp"

namespace tw::abi {
namespace {

std::int64_t bytes_per_element(const TensorArgument& tensor) {
  return static_cast<std::int64_t>(size_of(tensor.element));
}

bool is_empty(const TensorArgument& tensor) { return std::ranges::count(tensor.shape, 0) > 0; }

/// The lowest in memory.
std::int64_t first_byte(const TensorArgument& tensor) {
  const std::int64_t behind = reach_of(tensor.shape, tensor.strides).value_or(Reach{}).behind;
  return tensor.origin + (tensor.offset - behind) * bytes_per_element(tensor);
}

/// The terms that add up to the distance of any of its bytes from the first.
std::vector<LinearTerm> byte_terms(const TensorArgument& tensor) {
  const std::int64_t size = bytes_per_element(tensor);
  if (has_texels(tensor.format))
    return {{1, {0, stored_elements(tensor.format, tensor.shape) * size - 1}}};
  std::vector<LinearTerm> terms{{1, {0, size - 1}}};
  for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
    if (tensor.shape[axis] > 1)
      terms.push_back({std::abs(tensor.strides[axis]) * size, {0, tensor.shape[axis] - 1}});
  }
  return terms;
}

std::int64_t last_byte(const TensorArgument& tensor) {
  std::int64_t byte = first_byte(tensor);
  for (const auto& [stride, range] : byte_terms(tensor)) byte += stride * range.high;
  return byte;
}

/// The stride and extent of each axis with more than one element, by rising stride.
std::vector<std::pair<std::int64_t, std::int64_t>> long_axes(const TensorArgument& tensor) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
    if (tensor.shape[axis] > 1) axes.emplace_back(tensor.strides[axis], tensor.shape[axis]);
  }
  std::ranges::sort(axes);
  return axes;
}

}  // namespace

Verdict overlaps(const TensorArgument& a, const TensorArgument& b) {
  if (is_empty(a) || is_empty(b)) return Verdict::no;
  std::vector<LinearTerm> terms = byte_terms(a);
  for (const auto& [stride, range] : byte_terms(b)) terms.push_back({-stride, range});
  return can_add_up_to(terms, first_byte(b) - first_byte(a));
}

Verdict overlaps_itself(const TensorArgument& tensor) {
  if (is_empty(tensor) || has_texels(tensor.format)) return Verdict::no;
  // Two elements coincide if some steps along one axis are undone by steps along shorter strides.
  std::vector<LinearTerm> shorter;
  std::int64_t reach = 0;
  std::vector axes = long_axes(tensor);
  for (auto& [stride, extent] : axes) stride = std::abs(stride);
  std::ranges::sort(axes);
  for (const auto& [stride, extent] : axes) {
    shorter.push_back({stride, {1, extent - 1}});
    const Verdict verdict = stride > reach ? Verdict::no : can_add_up_to(shorter, 0);
    if (verdict != Verdict::no) return verdict;
    shorter.back().range.low = 1 - extent;
    reach = multiply_add(stride, extent - 1, reach);
  }
  return Verdict::no;
}

bool are_same_view(const TensorArgument& a, const TensorArgument& b) {
  if (a.element != b.element || first_byte(a) != first_byte(b)) return false;
  if (has_texels(a.format) || has_texels(b.format))
    return a.format == b.format && a.shape == b.shape;
  return long_axes(a) == long_axes(b);
}

bool are_known_to_be_apart(const TensorArgument& a, const TensorArgument& b) {
  constexpr std::int64_t word_bytes = 4;
  const auto precedes = [](const TensorArgument& first, const TensorArgument& second) {
    return last_byte(first) / word_bytes < first_byte(second) / word_bytes;
  };
  return is_empty(a) || is_empty(b) || precedes(a, b) || precedes(b, a);
}

}  // namespace tw::abi
