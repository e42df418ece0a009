#include "runtime/memory/allocation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/extents.hpp"
#include "support/diagnostics.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "support/reach.hpp"
#include "support/types.hpp"
#include "target/formats.hpp"

namespace tw::runtime {
namespace {

int choose_components(const Backend& backend, DataType type, const Shape& shape,
                      TensorFormat format) {
  const std::int64_t channels = shape.back();
  const bool is_narrow = format.storage() == Storage::single_texture_2d &&
                         (channels == 1 || channels == 2) &&
                         backend.has_narrow_texels(type, static_cast<int>(channels));
  return is_narrow ? static_cast<int>(channels) : texel_components;
}

std::shared_ptr<Allocation> make_allocation(DeviceState& device, DataType type, const Shape& shape,
                                            TensorFormat format) {
  Backend& backend = device.backend();
  const std::size_t bytes = stored_bytes(format, type, shape);
  if (!is_image(format)) {
    // No API has empty buffers, and some count in words.
    const std::size_t whole_words = std::max<std::size_t>((bytes + 3) / 4 * 4, 4);
    return std::make_shared<Allocation>(device, backend.allocate(whole_words), bytes);
  }
  const ImageShape image{format.storage(), type, choose_components(backend, type, shape, format),
                         image_extents(format, shape)};
  auto allocation = std::make_shared<Allocation>(device, backend.allocate(image), bytes);
  allocation->components = image.components;
  allocation->writes = device.textures().writes_to(allocation->range);
  return allocation;
}

}  // namespace

Allocation::Allocation(DeviceState& device, std::unique_ptr<Memory> memory, std::size_t bytes,
                       std::shared_ptr<const void> lender)
    : device{device.shared_from_this()},
      lender{std::move(lender)},
      memory{std::move(memory)},
      range{this->memory->range()},
      access{this->memory->access()},
      bytes{bytes},
      id{device.new_memory_id()} {}

TensorState view_of(std::shared_ptr<const Allocation> allocation, DataType type,
                    TensorGeometry geometry, TensorFormat format) {
  auto& [shape, strides, offset] = geometry;
  if (strides.empty()) strides = dense_strides(shape);
  const void* buffer = allocation.get();
  const auto origin = static_cast<std::int64_t>(allocation->range.begin);
  TensorGeometry nibbles = is_nibble(type) ? as_counted(type, geometry) : TensorGeometry{};
  return {std::move(allocation),
          {type, std::move(shape), std::move(strides), offset, buffer, format, origin},
          std::move(nibbles)};
}

TensorState checked_view_of(std::shared_ptr<const Allocation> allocation, DataType type,
                            TensorGeometry geometry, TensorFormat format, SourceLocation location) {
  const Shape& shape = geometry.shape;
  check_tensor(*allocation->device, type, shape, format, location);
  if (geometry.strides.empty()) geometry.strides = dense_strides(shape);
  const Shape& strides = geometry.strides;
  const std::int64_t offset = geometry.offset;

  const auto refuse = [&](std::string_view reason) {
    fail(location, "a view with shape {}, strides [{}] and offset {} {}", to_string(shape),
         fmt::join(strides, ", "), offset, reason);
  };
  if (strides.size() != shape.size()) refuse("needs one stride for each axis");
  if (format != TensorFormat{} && (offset != 0 || strides != dense_strides(shape))) {
    refuse(fmt::format("cannot be {}, which has no strides or offset", to_string(format)));
  }
  TensorGeometry stored = as_stored(type, geometry, location);
  const auto elements =
      static_cast<std::int64_t>(allocation->bytes / size_of(type)) * (is_nibble(type) ? 2 : 1);
  const std::optional<Reach> reach =
      has_texels(format) ? Reach{0, stored_elements(format, shape)} : reach_of(shape, strides);
  if (offset < 0 || (reach && reach->behind > offset))
    refuse("reaches before the start of its memory");
  if (!reach || !reach->fits(offset, elements)) {
    refuse(fmt::format("passes the end of its memory, which has {} elements", elements));
  }
  return view_of(std::move(allocation), type, std::move(stored), format);
}

void check_tensor(const DeviceState& device, DataType type, const Shape& shape, TensorFormat format,
                  SourceLocation location) {
  if (type == index) fail(location, "a tensor cannot hold index, whose width varies: use i64");
  check_shape(type, shape, location);
  const std::string problem = target::find_problem(device.info().reported, format, type, shape);
  if (!problem.empty()) fail(location, "{}", problem);
}

TensorState allocate(DeviceState& device, DataType type, const Shape& shape, TensorFormat format,
                     SourceLocation location) {
  check_tensor(device, type, shape, format, location);
  const Shape stored = as_stored(type, {shape}, location).shape;
  try {
    const std::shared_ptr<Allocation> allocation = make_allocation(device, type, stored, format);
    if (has_texels(format)) {
      const std::shared_ptr<const Fence> cleared = allocation->memory->zero({});
      if (!device.info().is_in_order) cleared->wait();
    }
    return view_of(allocation, type, {stored}, format);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::device) throw;
    fail_on_device(fmt::format("cannot allocate {} bytes for {}{} as {} on {}: {}",
                               stored_bytes(format, type, stored), name_of(type), to_string(shape),
                               to_string(format), device.info().name, error.what()),
                   location);
  }
}

Memory::Range range_of(const TensorState& tensor) {
  const abi::TensorArgument& view = tensor.view;
  Memory::Range range = tensor.allocation->range;
  if (is_image(view.format)) return range;
  const Reach reach = has_texels(view.format) ? Reach{0, stored_elements(view.format, view.shape)}
                                              : *reach_of(view.shape, view.strides);
  range.end = range.begin + (view.offset + reach.ahead) * size_of(view.element);
  range.begin += (view.offset - reach.behind) * size_of(view.element);
  return range;
}

std::size_t stored_bytes(TensorFormat format, DataType type, const Shape& shape) {
  return multiply_add(stored_elements(format, shape), static_cast<std::int64_t>(size_of(type)), 0);
}

}  // namespace tw::runtime
