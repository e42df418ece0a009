#include "runtime/memory/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "support/packing.hpp"
#include "support/reach.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

/// Splits a tensor that is not empty into runs: bytes that are adjacent both in row-major order and
/// in memory.
class Runs {
 public:
  Runs(Shape shape, Shape strides, std::size_t element_bytes)
      : shape_{std::move(shape)},
        strides_{std::move(strides)},
        first_{reach_of(shape_, strides_)->behind},
        element_bytes_{element_bytes} {
    while (!shape_.empty() && (shape_.back() == 1 || strides_.back() == elements_)) {
      elements_ *= shape_.back();
      shape_.pop_back();
      strides_.pop_back();
    }
  }

  [[nodiscard]] bool is_single() const { return shape_.empty(); }

  void gather(std::span<const std::byte> spread, std::span<std::byte> dense) const {
    for (std::size_t at = 0; at < dense.size(); at += bytes()) {
      std::memcpy(&dense[at], &spread[start_of(at)], bytes());
    }
  }
  void scatter(std::span<const std::byte> dense, std::span<std::byte> spread) const {
    for (std::size_t at = 0; at < dense.size(); at += bytes()) {
      std::memcpy(&spread[start_of(at)], &dense[at], bytes());
    }
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return elements_ * element_bytes_; }

  /// Returns the byte offset of the run with this number, counted in row-major order.
  [[nodiscard]] std::size_t start_of(std::size_t dense) const {
    auto run = static_cast<std::int64_t>(dense / bytes());
    std::int64_t offset = first_;
    for (int axis = rank_of(shape_) - 1; axis >= 0; --axis) {
      offset += run % shape_[axis] * strides_[axis];
      run /= shape_[axis];
    }
    return offset * element_bytes_;
  }

  Shape shape_;
  Shape strides_;
  std::int64_t first_;
  std::int64_t elements_ = 1;
  std::size_t element_bytes_;
};

/// The bytes of a memory that a transfer moves, and where the tensor's elements lie among them.
struct Route {
  Rectangles rectangles;
  Runs runs;

  [[nodiscard]] std::size_t bytes() const {
    return rectangles.width * rectangles.rows * rectangles.starts.size();
  }
  [[nodiscard]] bool has_gaps() const { return bytes() > rectangles.width; }
  /// Empty if the bytes that move are the packed ones.
  [[nodiscard]] std::vector<std::byte> room_to_reorder(std::size_t packed_bytes) const {
    return std::vector<std::byte>(runs.is_single() && bytes() == packed_bytes ? 0 : bytes());
  }
};

/// A texture is moved whole. The texels of a single texture may have unused components.
Route route_of_texels(const TensorState& tensor, std::size_t packed_bytes) {
  const std::size_t element_bytes = size_of(tensor.view.element);
  if (tensor.view.format.storage() != Storage::single_texture_2d)
    return {{packed_bytes, 1, packed_bytes, {0}}, {{}, {}, packed_bytes}};
  const std::int64_t channels = tensor.view.shape.back();
  const std::int64_t texels = element_count(tensor.view.shape) / channels;
  const std::int64_t components = tensor.allocation->components;
  const std::size_t bytes = texels * components * element_bytes;
  return {{bytes, 1, bytes, {0}}, {{texels, channels}, {components, 1}, element_bytes}};
}

/// A group of axes that step through a buffer as if they were one. Their strides ascend.
struct Stretch {
  std::vector<int> axes;
  std::int64_t stride;
  std::int64_t extent;
};

/// Merges a view's axes into stretches. The first has a stride of 1, and takes in every axis that
/// leaves no gap, broadcast ones too. The strides of the others are longer than the first stretch.
std::vector<Stretch> find_stretches(const Shape& shape, const Shape& strides) {
  std::vector<int> axes;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) { return strides[axis]; });
  std::vector<Stretch> stretches{{{}, 1, 1}};
  for (const int axis : axes) {
    const std::int64_t stride = strides[axis];
    if (const Stretch& last = stretches.back();
        stride % last.stride != 0 || stride / last.stride > last.extent) {
      stretches.push_back({{}, stride, 1});
    }
    Stretch& stretch = stretches.back();
    stretch.axes.push_back(axis);
    stretch.extent += (shape[axis] - 1) * (stride / stretch.stride);
  }
  return stretches;
}

/// Selects exactly the elements of a view, in as few rectangles as its longest stretch allows.
Route route_of_view(const abi::TensorArgument& view) {
  const std::size_t element_bytes = size_of(view.element);
  Shape distances = view.strides;
  for (std::int64_t& distance : distances) distance = std::abs(distance);
  std::vector<Stretch> stretches = find_stretches(view.shape, distances);
  const std::size_t width = stretches[0].extent * element_bytes;
  Rectangles rectangles{
      width,
      1,
      width,
      {(view.offset - reach_of(view.shape, view.strides)->behind) * element_bytes}};

  const auto rows_from = [&](const Stretch& stretch) {
    // GPUs only copy rectangles whose pitch fits 31 bits.
    const bool fits = stretch.stride * element_bytes <= std::numeric_limits<std::int32_t>::max();
    return fits ? stretch.extent : 0;
  };
  auto rest = stretches.begin() + 1;
  if (const auto best = std::ranges::max_element(rest, stretches.end(), {}, rows_from);
      best != stretches.end() && rows_from(*best) > 0) {
    rectangles.rows = best->extent;
    rectangles.pitch = best->stride * element_bytes;
    std::iter_swap(rest++, best);
  }
  for (; rest != stretches.end(); ++rest) {
    std::vector<std::size_t>& starts = rectangles.starts;
    const std::size_t inner = starts.size();
    for (std::size_t number = inner; number < inner * rest->extent; ++number)
      starts.push_back(starts[number - inner] + rest->stride * element_bytes);
  }

  Shape strides(view.shape.size(), 0);
  std::int64_t elements = 1;
  for (const Stretch& stretch : stretches) {
    for (const int axis : stretch.axes)
      strides[axis] = view.strides[axis] / stretch.stride * elements;
    elements *= stretch.extent;
  }
  return {std::move(rectangles), {view.shape, std::move(strides), element_bytes}};
}

Route route_of(const TensorState& tensor, std::size_t packed_bytes) {
  return has_texels(tensor.view.format) ? route_of_texels(tensor, packed_bytes)
                                        : route_of_view(tensor.view);
}

}  // namespace

void read_packed(const TensorState& tensor, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  const Memory& memory = *tensor.allocation->memory;
  const Route route = route_of(tensor, bytes.size());
  std::vector<std::byte> unordered = route.room_to_reorder(bytes.size());
  const std::span<std::byte> moved = unordered.empty() ? bytes : unordered;
  if (route.has_gaps()) {
    memory.gather(route.rectangles, moved);
  } else {
    memory.read(route.rectangles.starts[0], moved);
  }
  if (!unordered.empty()) route.runs.gather(unordered, bytes);
}

void write_packed(const TensorState& tensor, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const Memory& memory = *tensor.allocation->memory;
  const Route route = route_of(tensor, bytes.size());
  std::vector<std::byte> unordered = route.room_to_reorder(bytes.size());
  if (!unordered.empty()) {
    route.runs.scatter(bytes, unordered);
    bytes = unordered;
  }
  if (route.has_gaps()) {
    memory.scatter(route.rectangles, bytes);
  } else {
    memory.write(route.rectangles.starts[0], bytes);
  }
}

}  // namespace tw::runtime
