// A byte of `a` is its first one plus some steps along its axes, and a byte of `b` is its last one
// less some along its own. So they have one in common if steps of both add up to the distance from
// a's first byte to b's last.

#include "ir/overlap.hpp"

#include <algorithm>
#include <iterator>

#include "support/packing.hpp"

namespace tw::ir {
namespace {

/// From none to `most` steps of `bytes` each.
struct Steps {
  std::int64_t bytes;
  std::int64_t most;
};

std::int64_t bytes_per_element(const TensorArgument& tensor) {
  return static_cast<std::int64_t>(size_of(tensor.element));
}

bool is_empty(const TensorArgument& tensor) { return std::ranges::count(tensor.shape, 0) > 0; }

std::int64_t first_byte(const TensorArgument& tensor) {
  return tensor.origin + tensor.offset * bytes_per_element(tensor);
}

std::vector<Steps> steps_of(const TensorArgument& tensor) {
  const std::int64_t size = bytes_per_element(tensor);
  if (has_texels(tensor.format))
    return {{1, stored_elements(tensor.format, tensor.shape) * size - 1}};
  std::vector<Steps> steps{{1, size - 1}};
  for (int axis = 0; axis < rank_of(tensor.shape); ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] > 0)
      steps.push_back({tensor.strides[axis] * size, tensor.shape[axis] - 1});
  }
  return steps;
}

std::int64_t furthest(std::span<const Steps> steps) {
  std::int64_t bytes = 0;
  for (const Steps& each : steps) bytes += each.bytes * each.most;
  return bytes;
}

/// The shortest first. Steps that leave no gaps between the multiples of shorter ones join those.
std::vector<Steps> join(std::vector<Steps> steps) {
  std::ranges::sort(steps, {}, &Steps::bytes);
  std::vector<Steps> joined{{1, 0}};
  for (const Steps& each : steps) {
    Steps& shorter = joined.back();
    const std::int64_t ratio = each.bytes / shorter.bytes;
    if (each.bytes % shorter.bytes == 0 && ratio <= shorter.most + 1) {
      shorter.most += ratio * each.most;
    } else {
      joined.push_back(each);
    }
  }
  return joined;
}

/// Where strides nest, at most two counts of the longest step leave a rest that the others reach.
bool add_up_to(std::span<const Steps> steps, std::int64_t distance, int& tries_left) {
  if (steps.empty()) return distance == 0;
  const Steps longest = steps.back();
  const std::span others = steps.first(steps.size() - 1);
  const std::int64_t reach = furthest(others);
  for (std::int64_t count = std::min(distance / longest.bytes, longest.most); count >= 0; --count) {
    const std::int64_t rest = distance - count * longest.bytes;
    if (rest > reach || --tries_left < 0) break;
    if (add_up_to(others, rest, tries_left)) return true;
  }
  return false;
}

}  // namespace

bool are_known_to_overlap(const TensorArgument& a, const TensorArgument& b) {
  if (is_empty(a) || is_empty(b)) return false;
  if (first_byte(a) == first_byte(b)) return true;
  std::vector<Steps> steps = steps_of(b);
  const std::int64_t distance = first_byte(b) + furthest(steps) - first_byte(a);
  if (distance < 0) return false;
  std::ranges::copy(steps_of(a), std::back_inserter(steps));
  int tries_left = 256;
  return add_up_to(join(std::move(steps)), distance, tries_left);
}

bool are_known_to_be_apart(const TensorArgument& a, const TensorArgument& b) {
  constexpr std::int64_t word_bytes = 4;
  const auto precedes = [](const TensorArgument& first, const TensorArgument& second) {
    return (first_byte(first) + furthest(steps_of(first))) / word_bytes <
           first_byte(second) / word_bytes;
  };
  return is_empty(a) || is_empty(b) || precedes(a, b) || precedes(b, a);
}

}  // namespace tw::ir
