#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/backend.hpp"

/// A program's binary as it is stored and shipped. An export is entries, one after the other.
///
///   8 bytes   "TWPROG1\n"
///   16        a checksum of all that follows
///   16        the key
///   8         the binary's size, little-endian
///   ...       the binary
namespace tw::runtime::cache {

using Bytes = std::vector<std::byte>;
using Key = std::array<std::byte, 16>;

/// Returns a hash of all that a binary depends on.
[[nodiscard]] Key key_of(const BackendInfo& device, std::string_view source);

struct Entry {
  Key key;
  Bytes binary;
};

[[nodiscard]] Bytes encode(const Entry& entry);

/// Decodes the entry at the start of `bytes`, and advances them. Returns nothing if it is damaged.
[[nodiscard]] std::optional<Entry> decode(std::span<const std::byte>& bytes);

}  // namespace tw::runtime::cache
