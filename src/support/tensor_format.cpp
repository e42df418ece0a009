#include "tilewright/tensor_format.hpp"

#include <algorithm>
#include <cstring>

#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

void check_holds(TensorFormat format, DataType type, const Shape& shape, SourceLocation location) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail(location, "the shape {} has an extent that is not a size", to_string(shape));
  }
  const std::string problem = find_format_problem(format, type, shape);
  if (!problem.empty()) fail(location, "{}", problem);
}

/// Copies between row-major order and that of a format, in either direction.
std::vector<std::byte> reorder(TensorFormat format, DataType type, const Shape& shape,
                               std::span<const std::byte> from, bool packs,
                               SourceLocation location) {
  check_holds(format, type, shape, location);
  const auto size = static_cast<std::int64_t>(size_of(type));
  const std::int64_t count = stored_elements({}, shape);
  const std::int64_t padded = stored_elements(format, shape);
  if (const auto needed = multiply_add(packs ? count : padded, size, 0);
      needed != std::ssize(from)) {
    fail(location, "{}{} takes {} bytes {}, but the data has {}", name_of(type), to_string(shape),
         needed, packs ? "in row-major order" : "as " + to_string(format), from.size());
  }
  if (!has_texels(format) || count == 0) return {from.begin(), from.end()};

  const Packing packing{format, shape};
  const int inner = rank_of(shape) - 1;
  std::vector<std::byte> to((packs ? padded : count) * size);
  for (std::int64_t pixel = 0; pixel < count / shape[inner]; ++pixel) {
    std::int64_t start = 0;
    std::int64_t rest = pixel;
    for (int axis = inner - 1; axis >= 0; rest /= shape[axis--]) {
      start += packing.distance(axis, rest % shape[axis]);
    }
    for (std::int64_t channel = 0; channel < shape[inner]; channel += texel_components) {
      const std::int64_t dense = (pixel * shape[inner] + channel) * size;
      const std::int64_t texel = (start + packing.distance(inner, channel)) * size;
      std::memcpy(&to[packs ? texel : dense], &from[packs ? dense : texel],
                  std::min<std::int64_t>(texel_components, shape[inner] - channel) * size);
    }
  }
  return to;
}

}  // namespace

std::string_view name_of(Storage storage) {
  return std::array{"buffer",     "image_buffer",  "texture_2d",
                    "texture_3d", "texture_array", "single_texture_2d"}
      .at(static_cast<std::size_t>(storage));
}

std::string_view name_of(DataLayout layout) {
  return std::array{"strided", "bhwc", "dhwc4", "hdwc4"}.at(static_cast<std::size_t>(layout));
}

ObjectType object_type_of(Storage storage) {
  const bool is_linear = storage == Storage::buffer || storage == Storage::image_buffer;
  return is_linear ? ObjectType::buffer : ObjectType::texture;
}

DataLayout layout_of(Storage storage) {
  if (storage == Storage::single_texture_2d) return DataLayout::bhwc;
  return storage == Storage::texture_2d ? DataLayout::hdwc4 : DataLayout::dhwc4;
}

TensorFormat format_of(ObjectType type, DataLayout layout, SourceLocation location) {
  if (type == ObjectType::buffer) return {Storage::buffer, layout};
  switch (layout) {
    case DataLayout::bhwc: return Storage::single_texture_2d;
    case DataLayout::dhwc4: return Storage::texture_array;
    case DataLayout::hdwc4: return Storage::texture_2d;
    case DataLayout::strided: break;
  }
  fail(location, "no texture has the layout {}; textures are bhwc, dhwc4 or hdwc4",
       name_of(layout));
}

TensorFormat::TensorFormat(Storage storage)
    : storage_{storage},
      layout_{storage == Storage::buffer ? DataLayout::strided : layout_of(storage)} {}

TensorFormat::TensorFormat(Storage storage, DataLayout layout, SourceLocation location)
    : storage_{storage}, layout_{layout} {
  if (storage == Storage::buffer || layout == layout_of(storage)) return;
  fail(location, "{} has the layout {}, not {}", to_string(*this), name_of(layout_of(storage)),
       name_of(layout));
}

std::array<std::int64_t, 3> TensorFormat::extents(const Shape& shape,
                                                  SourceLocation location) const {
  if (!has_texels(*this)) fail(location, "{} has no texels", to_string(*this));
  check_holds(*this, f32, shape, location);
  return Packing{*this, shape}.extents();
}

std::vector<std::byte> TensorFormat::pack(DataType type, const Shape& shape,
                                          std::span<const std::byte> row_major,
                                          SourceLocation location) const {
  return reorder(*this, type, shape, row_major, true, location);
}

std::vector<std::byte> TensorFormat::unpack(DataType type, const Shape& shape,
                                            std::span<const std::byte> packed,
                                            SourceLocation location) const {
  return reorder(*this, type, shape, packed, false, location);
}

}  // namespace tw
