#include "gguf_file.hpp"

#include <fmt/format.h>
#include <gguf.h>
#include <llama.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace chat {
namespace {

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

}  // namespace

std::string take_library_errors() {
  static std::string errors;
  const auto collect = [](ggml_log_level level, const char* text, void* /*data*/) {
    if (level == GGML_LOG_LEVEL_ERROR) errors += text;
  };
  llama_log_set(collect, nullptr);
  const std::string all = std::exchange(errors, {});
  return all.substr(0, all.find('\n'));
}

GgufFile::GgufFile(const std::filesystem::path& path)
    : path_{path}, stream_{path, std::ios::binary} {
  if (!stream_) refuse(std::generic_category().message(errno));
  if (!std::filesystem::is_regular_file(path)) refuse("it is not a file");
  take_library_errors();
  header_ = {gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = nullptr}), gguf_free};
  if (!header_)
    refuse("it is no GGUF file, or its header is damaged or cut short (" + take_library_errors() +
           ")");

  const auto data = static_cast<std::int64_t>(gguf_get_data_offset(header_.get()));
  std::int64_t end = 0;
  for (std::int64_t id = 0; id < gguf_get_n_tensors(header_.get()); ++id) {
    const std::int64_t* extents = gguf_get_tensor_ne(header_.get(), id);
    Tensor tensor{gguf_get_tensor_name(header_.get(), id),
                  in_capitals(ggml_type_name(gguf_get_tensor_type(header_.get(), id))),
                  extents[1] * extents[2] * extents[3],
                  extents[0],
                  data + static_cast<std::int64_t>(gguf_get_tensor_offset(header_.get(), id)),
                  static_cast<std::int64_t>(gguf_get_tensor_size(header_.get(), id))};
    end = std::max(end, tensor.offset + tensor.bytes);
    tensors_.emplace(tensor.name, tensor);
  }
  if (const auto size = std::filesystem::file_size(path); std::cmp_less(size, end))
    refuse(fmt::format("it is cut short: it has {} bytes, and its tensors end at {}", size, end));
}

std::optional<double> GgufFile::number(const std::string& key) const {
  const gguf_context* header = header_.get();
  const std::int64_t id = gguf_find_key(header, key.c_str());
  if (id < 0) return {};
  switch (gguf_get_kv_type(header, id)) {
    case GGUF_TYPE_UINT32: return gguf_get_val_u32(header, id);
    case GGUF_TYPE_INT32: return gguf_get_val_i32(header, id);
    case GGUF_TYPE_UINT64: return static_cast<double>(gguf_get_val_u64(header, id));
    case GGUF_TYPE_FLOAT32: return gguf_get_val_f32(header, id);
    default: refuse(key + " is not one number");
  }
}

std::optional<std::string> GgufFile::text(const std::string& key) const {
  const std::int64_t id = gguf_find_key(header_.get(), key.c_str());
  if (id < 0) return {};
  if (gguf_get_kv_type(header_.get(), id) != GGUF_TYPE_STRING) refuse(key + " is not a text");
  return gguf_get_val_str(header_.get(), id);
}

std::vector<std::byte> GgufFile::read_rows(const Tensor& tensor, std::int64_t first,
                                           std::int64_t count) const {
  const std::int64_t row_bytes = tensor.bytes / tensor.rows;
  std::vector<std::byte> bytes(count * row_bytes);
  stream_.seekg(tensor.offset + first * row_bytes);
  if (!stream_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    refuse("cannot read " + tensor.name);
  return bytes;
}

void GgufFile::refuse(const std::string& reason) const {
  throw std::runtime_error{fmt::format("{}: {}", path_.string(), reason)};
}

}  // namespace chat
