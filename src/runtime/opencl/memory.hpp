#pragma once

#include <cstdint>
#include <optional>

#include "runtime/opencl/host_memory.hpp"
#include "runtime/opencl/queue.hpp"

namespace tw::runtime::opencl {

/// Returns the image format whose texels have `components` elements of `type`.
[[nodiscard]] cl_image_format image_format_of(DataType type, int components);
[[nodiscard]] inline bool operator==(const cl_image_format& a, const cl_image_format& b) {
  return a.image_channel_order == b.image_channel_order &&
         a.image_channel_data_type == b.image_channel_data_type;
}
[[nodiscard]] cl_mem_object_type image_type_of(Storage storage);
/// Whether the driver ignores what kernels write to such an image.
[[nodiscard]] bool loses_writes(const DeviceInfo& device, const cl_image_format& format);
/// Returns the parent of a sub-buffer or of an image buffer, or null.
[[nodiscard]] cl_mem parent_of(const cl::Memory& memory);

class ClMemory final : public Memory {
 public:
  /// A buffer has no image, a texture no buffer, and an image buffer both.
  ClMemory(const Queue& queue, cl::Buffer buffer, cl::Memory image = {},
           const std::array<std::int64_t, 3>& extents = {});
  ~ClMemory() override;

  /// Counts this memory against the host's for as long as it lives.
  void claim_host_memory(std::size_t bytes) { claim_.emplace(queue_.device(), bytes); }

  /// For a buffer whose lender allows only reading. Call it before a tensor is made of it.
  void forbid_writes() { is_lent_to_read_ = true; }
  [[nodiscard]] bool is_lent_to_read() const { return is_lent_to_read_; }

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] cl_mem buffer() const { return buffer_(); }
  [[nodiscard]] cl_mem image() const { return image_(); }

  [[nodiscard]] Range range() const override;
  [[nodiscard]] AccessMode access() const override;
  [[nodiscard]] std::string_view restriction() const override;
  void read(std::size_t offset, std::span<std::byte> bytes) const override;
  void write(std::size_t offset, std::span<const std::byte> bytes) const override;
  void gather(const Rectangles& from, std::span<std::byte> bytes) const override;
  void scatter(const Rectangles& to, std::span<const std::byte> bytes) const override;
  std::shared_ptr<const Fence> zero(Fences after) const override;
  [[nodiscard]] std::unique_ptr<Memory> part(std::size_t offset, std::size_t bytes) const override;
  [[nodiscard]] std::unique_ptr<Memory> whole() const override;

 private:
  [[nodiscard]] bool is_unwritable_image() const;
  void check_may_write() const;
  /// The C++ bindings' commands take any kind of image as this class.
  [[nodiscard]] cl::Image2D texture() const { return cl::Image2D{image_(), true}; }

  const Queue& queue_;
  cl::Buffer buffer_;
  cl::Memory image_;
  std::array<std::size_t, 3> region_;
  std::uint64_t id_;
  bool is_lent_to_read_ = false;
  std::optional<HostMemoryClaim> claim_;
};

}  // namespace tw::runtime::opencl
