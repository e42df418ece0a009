#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

struct Target;

/// What holds a tensor's elements on a device. All but the first are images.
enum class Storage : std::uint8_t {
  buffer,
  image_buffer,
  texture_2d,
  texture_3d,
  texture_array,
  single_texture_2d,  ///< One texel for each pixel, so at most four channels.
};

/// The order of the elements. All but the first read a shape of 1 to 5 axes as C, WC, HWC, BHWC or
/// BHWDC. A slice is four channels, which make one texel.
enum class DataLayout : std::uint8_t {
  strided,  ///< Any strides, and an offset.
  bhwc,     ///< No slices and no padding.
  dhwc4,    ///< Slices lie outside the rows.
  hdwc4,    ///< Slices lie inside the rows.
};

/// Whether a storage is addressed along one line, or as a picture.
enum class ObjectType : std::uint8_t { buffer, texture };

/// Where a buffer is read from. Constant memory is small, and cannot be written.
enum class AddressSpace : std::uint8_t { global, constant };

///@{
/// The names that messages use: "texture_2d", "dhwc4".
[[nodiscard]] std::string_view name_of(Storage storage);
[[nodiscard]] std::string_view name_of(DataLayout layout);
///@}

/// A storage with a layout that it can have: any for a buffer, and its own for an image.
class TensorFormat {
 public:
  /// A strided buffer.
  TensorFormat() = default;
  /// An image with its own layout, or a strided buffer.
  TensorFormat(Storage storage);
  /// Throws if the storage cannot have that layout.
  TensorFormat(Storage storage, DataLayout layout,
               SourceLocation location = SourceLocation::current());

  /// What holds the elements.
  [[nodiscard]] Storage storage() const { return storage_; }
  /// Their order there.
  [[nodiscard]] DataLayout layout() const { return layout_; }

  /// Returns the size, in texels, of the image that holds a tensor: width, height, and depth or
  /// layers. A buffer of slices has only a width.
  [[nodiscard]] std::array<std::int64_t, 3> extents(
      const Shape& shape, SourceLocation location = SourceLocation::current()) const;
  /// Converts row-major elements to this format, with zeros as padding. An image's texels are in
  /// row-major order, and those of a single texture have one component for each channel.
  [[nodiscard]] std::vector<std::byte> pack(
      DataType type, const Shape& shape, std::span<const std::byte> row_major,
      SourceLocation location = SourceLocation::current()) const;
  /// Converts from this format back to row-major elements.
  [[nodiscard]] std::vector<std::byte> unpack(
      DataType type, const Shape& shape, std::span<const std::byte> packed,
      SourceLocation location = SourceLocation::current()) const;

  friend auto operator<=>(const TensorFormat&, const TensorFormat&) = default;

 private:
  Storage storage_ = Storage::buffer;
  DataLayout layout_ = DataLayout::strided;
};

///@{
/// Inference engines name a storage by these two. An engine's buffer is dhwc4, so the
/// format of an engine's tensor is `{storage, layout_of(storage)}`, and not the storage alone.
[[nodiscard]] ObjectType object_type_of(Storage storage);
[[nodiscard]] DataLayout layout_of(Storage storage);
///@}
/// Returns the format that an engine's object type and layout stand for. Throws if there is none.
[[nodiscard]] TensorFormat format_of(ObjectType type, DataLayout layout,
                                     SourceLocation location = SourceLocation::current());

/// What `choose_format` aims for.
enum class Prefer : std::uint8_t { speed, least_memory };

/// The format that suits such a tensor on `target`. It is a buffer if no image can hold it.
[[nodiscard]] TensorFormat choose_format(const Target& target, DataType type, const Shape& shape,
                                         Prefer preference = Prefer::speed,
                                         SourceLocation location = SourceLocation::current());

/// Where a tensor's elements lie in its memory.
struct TensorGeometry {
  Shape shape;              ///< Its extents, outermost first.
  Shape strides{};          ///< In elements; empty for a dense row-major tensor.
  std::int64_t offset = 0;  ///< In elements.

  friend bool operator==(const TensorGeometry&, const TensorGeometry&) = default;
};

/// The format in which `target` best reads weights: a product's rhs of shape [K, N], or a
/// convolution's. On Mali and Adreno each four columns are packed together. Elsewhere it is a
/// strided buffer.
[[nodiscard]] TensorFormat choose_weights_format(const Target& target, DataType type,
                                                 const Shape& shape);

TILEWRIGHT_END_PUBLIC
}  // namespace tw
