// The file is the header's length in 8 bytes, that header in JSON, and the tensors' bytes.

#include "resnet/safetensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <tilewright/scalar.hpp>
#include <utility>

#include "reject.hpp"
#include "resnet/file.hpp"

namespace examples {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

bool is_list_of_sizes(const nlohmann::json& list) {
  return list.is_array() && std::ranges::all_of(list, [](const nlohmann::json& size) {
           return size.is_number_unsigned() && size.get<std::int64_t>() >= 0;
         });
}

Safetensors::Entry parse_entry(const std::string& path, const std::string& name,
                               nlohmann::json& fields) {
  if (!fields.is_object() || !fields["dtype"].is_string() || !is_list_of_sizes(fields["shape"])) {
    reject(path, "its header is damaged: {} lacks a valid dtype or shape", name);
  }
  const nlohmann::json& offsets = fields["data_offsets"];
  if (!is_list_of_sizes(offsets) || offsets.size() != 2 || offsets[0] > offsets[1]) {
    reject(path, "its header is damaged: {} lacks valid data_offsets", name);
  }
  return {fields["dtype"], fields["shape"], offsets[0], offsets[1]};
}

template <class Stored>
std::vector<float> widen(std::string_view bytes) {
  std::vector<Stored> stored(bytes.size() / sizeof(Stored));
  std::ranges::copy(bytes, reinterpret_cast<char*>(stored.data()));
  std::vector<float> values(stored.size());
  std::ranges::transform(stored, values.begin(), [](Stored x) { return static_cast<float>(x); });
  return values;
}

}  // namespace

Safetensors::Safetensors(std::string path) : path_{std::move(path)}, data_{read_file(path_)} {
  std::uint64_t length = 0;
  constexpr std::size_t start = sizeof length;
  constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
  if (data_.size() <= start) reject(path_, "it is cut short: it has {} bytes", data_.size());
  std::memcpy(&length, data_.data(), start);
  if (data_[start] != '{' || length > longest_header) reject(path_, "it is not a safetensors file");
  if (length > data_.size() - start) {
    reject(path_, "it is cut short: its header has {} of {} bytes", data_.size() - start, length);
  }

  auto header = nlohmann::json::parse(data_.substr(start, length), nullptr, false);
  if (!header.is_object()) reject(path_, "its header is damaged: it is not valid JSON");
  header.erase("__metadata__");
  for (const auto& item : header.items()) {
    entries_.emplace(item.key(), parse_entry(path_, item.key(), item.value()));
  }
  data_.erase(0, start + length);
  check_coverage();
}

/// The format wants each byte in exactly one tensor, which exposes any that were lost or added.
void Safetensors::check_coverage() const {
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, std::string> in_order;
  for (const auto& [name, each] : entries_) in_order.emplace(std::pair{each.begin, each.end}, name);
  std::uint64_t covered = 0;
  for (const auto& [range, name] : in_order) {
    if (range.first != covered) {
      reject(path_, "its header is damaged: {} starts at byte {}, not {}", name, range.first,
             covered);
    }
    covered = range.second;
  }
  if (covered != data_.size()) {
    reject(path_, "it is {}: it has {} bytes of data, and its header says {}",
           covered > data_.size() ? "cut short" : "too long", data_.size(), covered);
  }
}

const Safetensors::Entry& Safetensors::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) reject(path_, "it has no tensor named {}", name);
  return found->second;
}

std::vector<float> Safetensors::floats(const std::string& name) const {
  const auto& [type, shape, begin, end] = entry(name);
  if (type != "F32" && type != "F16" && type != "BF16") {
    reject(path_, "{} has the type {}; only F32, F16 and BF16 are supported", name, type);
  }
  double bytes = type == "F32" ? 4 : 2;  // Exact for any real file, and cannot wrap around.
  for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (bytes != static_cast<double>(end - begin)) {
    reject(path_, "its header is damaged: {} has the shape [{}], but {} bytes", name,
           fmt::join(shape, ", "), end - begin);
  }
  const std::string_view stored = std::string_view{data_}.substr(begin, end - begin);
  if (type == "F32") return widen<float>(stored);
  return type == "F16" ? widen<tw::Half>(stored) : widen<tw::BFloat16>(stored);
}

}  // namespace examples
