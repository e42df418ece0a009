#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace examples {

/// A file of named tensors in Hugging Face's safetensors format. Every error starts with its path.
class Safetensors {
 public:
  struct Entry {
    std::string type;
    std::vector<std::int64_t> shape;
    std::uint64_t begin;  ///< In bytes, from the end of the header.
    std::uint64_t end;
  };

  explicit Safetensors(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry& entry(const std::string& name) const;
  /// The row-major elements of a tensor, which must be F32, F16 or BF16.
  [[nodiscard]] std::vector<float> floats(const std::string& name) const;

 private:
  void check_coverage() const;

  std::string path_;
  std::string data_;
  std::map<std::string, Entry> entries_;
};

}  // namespace examples
