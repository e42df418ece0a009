#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/gles/fence.hpp"
#include "runtime/gles/memory.hpp"
#include "support/types.hpp"

namespace tw::runtime::gles {
namespace {

/// Transfers use this binding point, on which no drawing depends.
constexpr GLenum transfers = GL_COPY_WRITE_BUFFER;

/// A uniform block's size is a whole number of vectors.
std::int64_t in_whole_vectors(std::size_t bytes) {
  return round_up(static_cast<std::int64_t>(bytes), 16);
}

}  // namespace

const void* identity_of(Object::Kind kind, GLuint name) {
  return std::bit_cast<const void*>(std::uintptr_t{name} * 2 +
                                    (kind == Object::Kind::buffer ? 0 : 1));
}

Buffer::Buffer(Context& context, std::size_t bytes)
    : context_{context},
      own_{std::in_place, context, Object::Kind::buffer},
      name_{own_->name()},
      end_{static_cast<std::size_t>(in_whole_vectors(bytes))} {
  glBindBuffer(transfers, name_);
  glBufferData(transfers, in_whole_vectors(bytes), nullptr, GL_DYNAMIC_COPY);
  Current::check(fmt::format("allocate {} bytes", bytes));
}

Memory::Range Buffer::range() const {
  return {identity_of(Object::Kind::buffer, name_), start_, end_};
}

void Buffer::read(std::size_t offset, std::span<std::byte> bytes) const {
  map(offset, bytes.size(), AccessMode::read,
      [&](const std::byte* mapped) { std::memcpy(bytes.data(), mapped, bytes.size()); });
}

void Buffer::write(std::size_t offset, std::span<const std::byte> bytes) const {
  const Current current{context_};
  glBindBuffer(transfers, name_);
  glBufferSubData(transfers, static_cast<GLintptr>(start_ + offset), std::ssize(bytes),
                  bytes.data());
  Current::check("write a buffer");
}

void Buffer::gather(const Rectangles& from, std::span<std::byte> bytes) const {
  map_rows(from, AccessMode::read,
           [&](const std::byte* row, std::size_t at) { std::memcpy(&bytes[at], row, from.width); });
}

void Buffer::scatter(const Rectangles& to, std::span<const std::byte> bytes) const {
  map_rows(to, AccessMode::read_write,
           [&](std::byte* row, std::size_t at) { std::memcpy(row, &bytes[at], to.width); });
}

void Buffer::map_rows(const Rectangles& rectangles, AccessMode access,
                      const std::function<void(std::byte*, std::size_t)>& use) const {
  const std::size_t first = rectangles.starts.front();
  const std::size_t last_row = rectangles.starts.back() + (rectangles.rows - 1) * rectangles.pitch;
  map(first, last_row + rectangles.width - first, access, [&](std::byte* mapped) {
    std::size_t at = 0;
    for (const std::size_t start : rectangles.starts) {
      for (std::size_t row = 0; row < rectangles.rows; ++row, at += rectangles.width)
        use(mapped + (start - first) + row * rectangles.pitch, at);
    }
  });
}

void Buffer::map(std::size_t offset, std::size_t bytes, AccessMode access,
                 const std::function<void(std::byte*)>& use) const {
  const Current current{context_};
  glBindBuffer(transfers, name_);
  void* mapped = glMapBufferRange(
      transfers, static_cast<GLintptr>(start_ + offset), static_cast<GLsizeiptr>(bytes),
      GL_MAP_READ_BIT | (access == AccessMode::read ? 0 : GL_MAP_WRITE_BIT));
  Current::check("map a buffer");
  if (mapped == nullptr) fail_on_device("OpenGL ES could not map a buffer");
  use(static_cast<std::byte*>(mapped));
  glBindBuffer(transfers, name_);
  if (glUnmapBuffer(transfers) == GL_FALSE)
    fail_on_device("OpenGL ES has lost a buffer's contents");
}

std::shared_ptr<const Fence> Buffer::zero(Fences /*after*/) const {
  // A mapping would wait for earlier commands, so the zeros are written instead.
  const std::vector<std::byte> zeros(std::min<std::size_t>(end_ - start_, 1 << 20));
  for (std::size_t done = 0; done < end_ - start_; done += zeros.size())
    write(done, std::span{zeros}.first(std::min(zeros.size(), end_ - start_ - done)));
  return std::make_shared<GlFence>(context_);
}

std::unique_ptr<Memory> Buffer::part(std::size_t offset, std::size_t bytes) const {
  const std::size_t start = start_ + offset;
  return std::make_unique<Buffer>(
      context_, name_, start,
      std::min(start + static_cast<std::size_t>(in_whole_vectors(bytes)), end_));
}

void Buffer::bind(const Resource& resource) const {
  auto bytes = static_cast<std::int64_t>(end_ - start_);
  GLenum target = GL_SHADER_STORAGE_BUFFER;
  if (resource.space == AddressSpace::constant) {
    const std::int64_t block = in_whole_vectors(resource.elements * size_of(resource.type));
    if (bytes < block) {
      fail_on_device(fmt::format("\"{}\" is a uniform block of {} bytes, and its buffer has {}",
                                 resource.name, block, bytes));
    }
    target = GL_UNIFORM_BUFFER;
    bytes = std::max<std::int64_t>(block, 1);
  } else if (const std::int64_t limit = context_.abilities().storage_block_bytes; bytes > limit) {
    fail_on_device(
        fmt::format("the buffer of \"{}\" has {} bytes, and this driver gives a kernel at most {}",
                    resource.name, bytes, limit));
  }
  glBindBufferRange(target, resource.binding, name_, static_cast<GLintptr>(start_), bytes);
}

ImageBuffer::ImageBuffer(Context& context, const ImageShape& shape)
    : Buffer{context, shape.extents[0] * shape.components * size_of(shape.type)},
      texture_{context, Object::Kind::texture} {
  glBindTexture(GL_TEXTURE_BUFFER_EXT, texture_.name());
  glTexBufferEXT(GL_TEXTURE_BUFFER_EXT, internal_format(shape.type), name());
  Current::check("make an image of a buffer");
}

void ImageBuffer::bind(const Resource& resource) const {
  if (resource.kind == Resource::Kind::buffer) {
    Buffer::bind(resource);
    return;
  }
  glActiveTexture(GL_TEXTURE0 + resource.binding);
  glBindTexture(GL_TEXTURE_BUFFER_EXT, texture_.name());
}

}  // namespace tw::runtime::gles
