#include "runtime/handles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/diagnostics.hpp"
#include "support/packing.hpp"

namespace tw::runtime {

Tensor adopt_buffer(const Device& device, std::unique_ptr<Memory> memory, std::size_t bytes,
                    DataType type, const TensorGeometry& geometry, TensorFormat format,
                    SourceLocation location, std::shared_ptr<const void> lender) {
  if (is_image(format)) fail(location, "a buffer cannot be adopted as {}", to_string(format));
  DeviceState& state = Internals::state(device);
  auto allocation =
      std::make_shared<Allocation>(state, std::move(memory), bytes, std::move(lender));
  if (std::unique_ptr<Memory> whole = allocation->memory->whole()) {
    const Memory::Range range = whole->range();
    allocation->whole =
        std::make_shared<const Allocation>(state, std::move(whole), range.end - range.begin);
  }
  return Internals::make_tensor(
      checked_view_of(std::move(allocation), type, geometry, format, location));
}

Tensor adopt_image(const Device& device, std::unique_ptr<Memory> memory, const ImageShape& image,
                   const Shape& shape, SourceLocation location) {
  DeviceState& state = Internals::state(device);
  const TensorFormat format{image.storage};
  check_tensor(state, image.type, shape, format, location);

  // In a larger texture, what lies past the tensor's edge would not be the border.
  const std::array<std::int64_t, 3> extents = image_extents(format, shape);
  const bool is_linear = image.storage == Storage::image_buffer;
  if (is_linear ? image.extents[0] < extents[0] : image.extents != extents) {
    fail(location, "{} of shape {} has {} texels, but the image has {}", to_string(format),
         to_string(shape), fmt::join(extents, " x "), fmt::join(image.extents, " x "));
  }
  const std::int64_t components = Packing{format, shape}.lanes();
  if (image.components < components) {
    fail(location, "{} of shape {} has texels of {} components, but the image's have {}",
         to_string(format), to_string(shape), components, image.components);
  }

  auto allocation = std::make_shared<Allocation>(state, std::move(memory),
                                                 stored_bytes(format, image.type, shape));
  allocation->components = image.components;
  allocation->writes = state.textures().writes_to(allocation->range);
  return Internals::make_tensor(view_of(std::move(allocation), image.type, {shape}, format));
}

FenceList fences_for(const DeviceState& device, std::span<const Event> events) {
  FenceList fences;
  for (const Event& event : events) {
    const std::shared_ptr<const Fence>& fence = Internals::fence(event);
    if (&Internals::device(event) == &device || device.backend().can_await(*fence)) {
      fences.push_back(fence);
    } else {
      fence->wait();
    }
  }
  return fences;
}

}  // namespace tw::runtime
