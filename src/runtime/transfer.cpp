#include "runtime/transfer.hpp"

#include <cstring>
#include <mutex>
#include <vector>

#include "runtime/device_state.hpp"
#include "runtime/extents.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

/// A tensor that is not empty, as runs of bytes that are adjacent on the host and on the device.
class Runs {
 public:
  explicit Runs(const TensorState& tensor)
      : shape_{tensor.view.shape},
        strides_{tensor.view.strides},
        element_bytes_{size_of(tensor.view.element)},
        first_{tensor.view.offset * element_bytes_} {
    if (tensor.view.format.storage() == Storage::single_texture_2d) {
      // Its texels may have lanes to spare.
      shape_ = {element_count(shape_) / shape_.back(), shape_.back()};
      strides_ = {tensor.allocation->lanes, 1};
    }
    while (!shape_.empty() && (shape_.back() == 1 || strides_.back() == elements_)) {
      elements_ *= shape_.back();
      shape_.pop_back();
      strides_.pop_back();
    }
  }

  [[nodiscard]] bool is_single() const { return shape_.empty(); }
  /// In bytes: where the first starts, and how far the last one's end is from there.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t reach() const {
    return (*reach_of(shape_, strides_) - 1 + elements_) * element_bytes_;
  }

  void gather(const std::byte* spread, std::span<std::byte> dense) const {
    for (std::size_t at = 0; at < dense.size(); at += bytes()) {
      std::memcpy(&dense[at], spread + start_of(at), bytes());
    }
  }
  void scatter(std::span<const std::byte> dense, std::byte* spread) const {
    for (std::size_t at = 0; at < dense.size(); at += bytes()) {
      std::memcpy(spread + start_of(at), &dense[at], bytes());
    }
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return elements_ * element_bytes_; }

  /// Where the run with this place on the host starts, in bytes from the first.
  [[nodiscard]] std::size_t start_of(std::size_t dense) const {
    auto run = static_cast<std::int64_t>(dense / bytes());
    std::int64_t offset = 0;
    for (int axis = rank_of(shape_) - 1; axis >= 0; --axis) {
      offset += run % shape_[axis] * strides_[axis];
      run /= shape_[axis];
    }
    return offset * element_bytes_;
  }

  Shape shape_;
  Shape strides_;
  std::int64_t elements_ = 1;
  std::size_t element_bytes_;
  std::size_t first_;
};

/// Room for all texels of a single texture that has more lanes than channels, and else nothing.
std::vector<std::byte> room_for_wider_texels(const TensorState& tensor, std::size_t packed_bytes) {
  const std::int64_t lanes = tensor.allocation->lanes;
  if (tensor.view.format.storage() != Storage::single_texture_2d) return {};
  const std::int64_t channels = tensor.view.shape.back();
  return std::vector<std::byte>(lanes == channels ? 0 : packed_bytes / channels * lanes);
}

}  // namespace

void read_packed(const TensorState& tensor, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  const std::scoped_lock lock{tensor.allocation->device->transfer_mutex()};
  const Memory& memory = *tensor.allocation->memory;
  const Runs runs{tensor};
  if (std::vector<std::byte> texels = room_for_wider_texels(tensor, bytes.size());
      !texels.empty()) {
    memory.read(0, texels);
    runs.gather(texels.data(), bytes);
  } else if (runs.is_single()) {
    memory.read(runs.first(), bytes);
  } else {
    memory.map(runs.first(), runs.reach(), AccessMode::read,
               [&](const std::byte* mapped) { runs.gather(mapped, bytes); });
  }
}

void write_packed(const TensorState& tensor, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const std::scoped_lock lock{tensor.allocation->device->transfer_mutex()};
  const Memory& memory = *tensor.allocation->memory;
  const Runs runs{tensor};
  if (std::vector<std::byte> texels = room_for_wider_texels(tensor, bytes.size());
      !texels.empty()) {
    runs.scatter(bytes, texels.data());
    memory.write(0, texels);
  } else if (runs.is_single()) {
    memory.write(runs.first(), bytes);
  } else {
    memory.map(runs.first(), runs.reach(), AccessMode::read_write,
               [&](std::byte* mapped) { runs.scatter(bytes, mapped); });
  }
}

}  // namespace tw::runtime
