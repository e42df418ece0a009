#include "runtime/cache/entry.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

namespace tw::runtime::cache {
namespace {

struct Header {
  std::array<char, 8> magic{'T', 'W', 'P', 'R', 'O', 'G', '1', '\n'};
  Key checksum{};
  Key key{};
  std::uint64_t size = 0;
};
static_assert(sizeof(Header) == 48 && std::endian::native == std::endian::little);

Key hash(std::span<const std::byte> bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return std::bit_cast<Key>(canonical);
}

Key checksum_of(std::span<const std::byte> entry) {
  return hash(entry.subspan(offsetof(Header, key)));
}

}  // namespace

Key key_of(const BackendInfo& device, std::string_view source) {
  std::string text;
  for (const std::string_view part : std::array<std::string_view, 5>{
           device.name, device.platform, device.driver_version, device.build_settings, source}) {
    text += fmt::format("{}:{}", part.size(), part);
  }
  return hash(std::as_bytes(std::span{text}));
}

Bytes encode(const Entry& entry) {
  const Header header{.key = entry.key, .size = entry.binary.size()};
  Bytes bytes(sizeof header + entry.binary.size());
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(entry.binary, bytes.begin() + sizeof header);
  std::ranges::copy(checksum_of(bytes), bytes.begin() + offsetof(Header, checksum));
  return bytes;
}

std::optional<Entry> decode(std::span<const std::byte>& bytes) {
  std::array<std::byte, sizeof(Header)> start{};
  if (bytes.size() < start.size()) return std::nullopt;
  std::ranges::copy(bytes.first(start.size()), start.begin());
  const auto header = std::bit_cast<Header>(start);
  if (header.magic != Header{}.magic || header.size > bytes.size() - sizeof header) {
    return std::nullopt;
  }
  const std::span<const std::byte> entry = bytes.first(sizeof header + header.size);
  if (checksum_of(entry) != header.checksum) return std::nullopt;
  bytes = bytes.subspan(entry.size());
  return Entry{header.key, {entry.begin() + sizeof header, entry.end()}};
}

}  // namespace tw::runtime::cache
