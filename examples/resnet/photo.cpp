#include "resnet/photo.hpp"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "reject.hpp"
#include "resnet/file.hpp"

namespace examples {
namespace {

// As the configuration of timm/resnet18.a1_in1k gives them.
constexpr double crop_share = 0.95;
constexpr std::array colour_mean{0.485F, 0.456F, 0.406F};
constexpr std::array colour_deviation{0.229F, 0.224F, 0.225F};

constexpr std::string_view png_signature = "\x89PNG";
constexpr int rgba = 4;
constexpr int alpha = 3;

/// RGBA pixels of the central square, filtered bicubically.
std::vector<stbi_uc> decode_centre(const std::string& path, std::span<const stbi_uc> file,
                                   int side) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels{
      stbi_load_from_memory(file.data(), file.size(), &width, &height, nullptr, rgba),
      stbi_image_free};
  if (!pixels) reject(path, "it is cut short, damaged or too large to decode");

  const auto crop = static_cast<int>(std::lround(std::min(width, height) * crop_share));
  const std::int64_t corner = std::int64_t{(height - crop) / 2} * width + (width - crop) / 2;
  std::vector<stbi_uc> centre(side * side * rgba);
  if (stbir_resize_uint8_generic(pixels.get() + corner * rgba, crop, crop, width * rgba,
                                 centre.data(), side, side, 0, rgba, alpha, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    reject(path, "it is too large to resize");
  }
  return centre;
}

/// What follows "Exif\0\0" in a JPEG is a chunk of its own in a PNG. Empty if there is none.
std::string_view exif_chunk(std::string_view png) {
  // After the signature, each chunk is its data's length, its type, that data and a checksum.
  constexpr std::size_t first_chunk = 8;
  constexpr std::size_t field = 4;
  for (std::size_t at = first_chunk; at + 2 * field <= png.size();) {
    const std::size_t length =
        exif_get_long(reinterpret_cast<const unsigned char*>(&png[at]), EXIF_BYTE_ORDER_MOTOROLA);
    if (png.substr(at + field, field) == "eXIf") return png.substr(at + 2 * field, length);
    at += 3 * field + length;
  }
  return {};
}

/// Cameras store the pixels as the sensor gave them, and a number from 1 to 8 for how it was held.
int exif_orientation(std::string_view file) {
  constexpr std::string_view header{"Exif\0\0", 6};
  std::string data{file.starts_with(png_signature) ? exif_chunk(file) : file};
  // Some programs leave the header in the chunk.
  if (file.starts_with(png_signature) && !data.starts_with(header)) data.insert(0, header);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif{
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(data.data()), data.size()),
      exif_data_unref};
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/// Where the upright square's pixel is stored.
int stored_position(int orientation, int x, int y, int side) {
  const int flips = (orientation - 1) % 4;
  if (flips == 1 || flips == 2) x = side - 1 - x;
  if (flips >= 2) y = side - 1 - y;
  if (orientation > 4) std::swap(x, y);
  return y * side + x;
}

}  // namespace

std::vector<float> read_photo(const std::string& path, int side) {
  const std::string bytes = read_file(path);
  // stb knows more formats, but does not notice when those are cut short.
  if (!bytes.starts_with("\xff\xd8") && !bytes.starts_with(png_signature)) {
    reject(path, "it is neither a JPEG nor a PNG");
  }
  if (bytes.size() > std::numeric_limits<int>::max()) reject(path, "it is too large to decode");
  const std::span file{reinterpret_cast<const stbi_uc*>(bytes.data()), bytes.size()};
  const std::vector<stbi_uc> centre = decode_centre(path, file, side);
  const int orientation = exif_orientation(bytes);

  std::vector<float> values;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const stbi_uc* pixel = &centre[stored_position(orientation, x, y, side) * rgba];
      for (int channel = 0; channel < alpha; ++channel) {
        const float level = std::lerp(1.0F, pixel[channel] / 255.0F, pixel[alpha] / 255.0F);
        values.push_back((level - colour_mean[channel]) / colour_deviation[channel]);
      }
    }
  }
  return values;
}

}  // namespace examples
