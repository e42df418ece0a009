#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct gguf_context;

namespace chat {

/// A GGUF file. ggml reads its header, and tensors are read when they are asked for.
class GgufFile {
 public:
  /// A matrix, or a vector as one row.
  struct Tensor {
    std::string name;
    std::string format;  ///< Such as "Q4_0".
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t offset;  ///< From the start of the file.
    std::int64_t bytes;
  };

  /// Throws if the file is missing, damaged or cut short.
  explicit GgufFile(const std::filesystem::path& path);

  [[nodiscard]] std::optional<double> number(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  [[nodiscard]] const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  [[nodiscard]] std::vector<std::byte> read_rows(const Tensor& tensor, std::int64_t first,
                                                 std::int64_t count) const;

  /// Throws an error that names the file.
  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  std::filesystem::path path_;
  mutable std::ifstream stream_;
  std::shared_ptr<gguf_context> header_;
  std::map<std::string, Tensor> tensors_;
};

/// Silences ggml and llama.cpp, and collects their errors. Gives those since the last call.
std::string take_library_errors();

}  // namespace chat
