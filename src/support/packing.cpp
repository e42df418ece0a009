#include "support/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

/// By rank. S is the slice.
constexpr std::array<std::string_view, 6> axis_letters{"", "S", "WS", "HWS", "BHWS", "BHWDS"};

std::vector<std::string_view> coordinate_letters(TensorFormat format, int rank) {
  std::vector<std::string_view> letters;
  switch (format.storage()) {
    case Storage::buffer:
    case Storage::image_buffer: return {format.layout() == DataLayout::hdwc4 ? "HSWBD" : "DSHWB"};
    case Storage::single_texture_2d: return {"WBD", "H"};
    case Storage::texture_2d: letters = {"WBD", "HS"}; break;
    case Storage::texture_3d:
    case Storage::texture_array: letters = {"WB", "H", "DS"}; break;
  }
  if (rank == 1) {  // A linear tensor runs along the width.
    letters.assign(letters.size(), "");
    letters.front() = "S";
  }
  return letters;
}

}  // namespace

std::string to_string(TensorFormat format) {
  if (format.storage() == Storage::image_buffer) return "an image_buffer";
  if (is_image(format)) return fmt::format("a {}", name_of(format.storage()));
  return fmt::format("{} {} buffer", format.layout() == DataLayout::hdwc4 ? "an" : "a",
                     name_of(format.layout()));
}

std::string find_format_problem(TensorFormat format, DataType type, const Shape& shape) {
  if (format.layout() == DataLayout::strided) return {};
  if (is_low_bit(type))
    return fmt::format("{} cannot hold {}: use a strided buffer", to_string(format), name_of(type));
  if (shape.empty() || shape.size() >= axis_letters.size()) {
    return fmt::format("{} has 1 to 5 axes (C, WC, HWC, BHWC or BHWDC), not {}", to_string(format),
                       shape.size());
  }
  if (is_image(format) && size_of(type) == 8) {
    return fmt::format("{} cannot hold {}: images have no 64-bit types", to_string(format),
                       name_of(type));
  }
  if (format.storage() == Storage::single_texture_2d && shape.back() > texel_components) {
    return fmt::format("{} holds at most 4 channels, not {}", to_string(format), shape.back());
  }
  return {};
}

std::vector<std::vector<int>> texel_digits(TensorFormat format, int rank) {
  std::vector<std::vector<int>> digits;
  for (const std::string_view letters : coordinate_letters(format, rank)) {
    digits.emplace_back();
    for (const char letter : letters) {
      const std::size_t axis = axis_letters.at(rank).find(letter);
      if (axis != std::string_view::npos) digits.back().push_back(static_cast<int>(axis));
    }
  }
  return digits;
}

Packing::Packing(TensorFormat format, const Shape& shape)
    : lanes_{format.storage() == Storage::single_texture_2d ? shape.back() : texel_components},
      element_count_{lanes_},
      strides_(shape.size(), 0) {
  const int rank = rank_of(shape);
  auto* extent = extents_.begin();
  for (std::vector<int>& digits : texel_digits(format, rank)) {
    std::ranges::reverse(digits);
    for (const int axis : digits) {
      const std::int64_t size = ceil_div(shape[axis], axis == rank - 1 ? texel_components : 1);
      strides_[axis] = element_count_;
      element_count_ = multiply_add(element_count_, size, 0);
      *extent = multiply_add(*extent, size, 0);
    }
    ++extent;
  }
}

std::int64_t stored_elements(TensorFormat format, const Shape& shape) {
  if (has_texels(format)) return Packing{format, shape}.element_count();
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count = multiply_add(count, extent, 0);
  return count;
}

std::array<std::int64_t, 3> image_extents(TensorFormat format, const Shape& shape) {
  if (element_count(shape) == 0) return {1, 1, 1};
  return Packing{format, shape}.extents();
}

std::int64_t Packing::distance(int axis, std::int64_t coordinate) const {
  if (axis < rank_of(strides_) - 1) return coordinate * strides_[axis];
  return coordinate / texel_components * strides_[axis] + coordinate % texel_components;
}

}  // namespace tw
