#pragma once

#include <optional>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

/// A buffer or a texture of OpenGL ES. Constructors and `bind` need the context to be current.
class GlMemory : public Memory {
 public:
  [[nodiscard]] virtual GLuint name() const = 0;
  /// Binds the memory at the resource's binding point.
  virtual void bind(const Resource& resource) const = 0;
};

class Buffer : public GlMemory {
 public:
  /// Allocates a buffer.
  Buffer(Context& context, std::size_t bytes);
  /// Refers to the bytes from `start` to `end` of a buffer that someone else owns.
  Buffer(Context& context, GLuint name, std::size_t start, std::size_t end)
      : context_{context}, name_{name}, start_{start}, end_{end} {}

  [[nodiscard]] GLuint name() const override { return name_; }

  [[nodiscard]] Range range() const override;
  void read(std::size_t offset, std::span<std::byte> bytes) const override;
  void write(std::size_t offset, std::span<const std::byte> bytes) const override;
  void gather(const Rectangles& from, std::span<std::byte> bytes) const override;
  void scatter(const Rectangles& to, std::span<const std::byte> bytes) const override;
  std::shared_ptr<const Fence> zero(Fences after) const override;
  [[nodiscard]] std::unique_ptr<Memory> part(std::size_t offset, std::size_t bytes) const override;
  void bind(const Resource& resource) const override;

  /// Lets `use` read, or read and change, some bytes. No other thread has the context meanwhile.
  void map(std::size_t offset, std::size_t bytes, AccessMode access,
           const std::function<void(std::byte*)>& use) const;

 private:
  /// Calls `use(mapped row, its offset on the host)` for each row.
  void map_rows(const Rectangles& rectangles, AccessMode access,
                const std::function<void(std::byte*, std::size_t)>& use) const;

  Context& context_;
  std::optional<Object> own_;
  GLuint name_;
  std::size_t start_ = 0;
  std::size_t end_;
};

/// A buffer that kernels read through a texture.
class ImageBuffer final : public Buffer {
 public:
  ImageBuffer(Context& context, const ImageShape& shape);

  void bind(const Resource& resource) const override;

 private:
  Object texture_;
};

/// A texture, whose texels always have four components.
class Texture final : public GlMemory {
 public:
  /// Allocates a texture, or refers to the host's texture of that name.
  Texture(Context& context, const ImageShape& shape, GLuint name = 0);

  [[nodiscard]] GLuint name() const override { return name_; }

  [[nodiscard]] Range range() const override;
  void read(std::size_t offset, std::span<std::byte> bytes) const override;
  void write(std::size_t offset, std::span<const std::byte> bytes) const override;
  void gather(const Rectangles& from, std::span<std::byte> bytes) const override;
  void scatter(const Rectangles& to, std::span<const std::byte> bytes) const override;
  std::shared_ptr<const Fence> zero(Fences after) const override;
  [[nodiscard]] std::unique_ptr<Memory> part(std::size_t offset, std::size_t bytes) const override;
  void bind(const Resource& resource) const override;

 private:
  void bind_for_reading(int unit) const;

  Context& context_;
  ImageShape shape_;
  std::optional<Object> own_;
  GLuint name_;
  /// Sets the nearest filter: with any other, a texture of these formats reads as black.
  Object sampler_;
  mutable std::optional<Object> reader_;  ///< The program that `read` runs.
};

/// Returns an identity that is the same for all memories which are one object of the driver.
[[nodiscard]] const void* identity_of(Object::Kind kind, GLuint name);
[[nodiscard]] GLenum texture_target(Storage storage);
[[nodiscard]] GLenum internal_format(DataType type);

}  // namespace tw::runtime::gles
