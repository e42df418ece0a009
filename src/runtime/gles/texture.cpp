#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "runtime/gles/fence.hpp"
#include "runtime/gles/memory.hpp"
#include "runtime/gles/program.hpp"
#include "support/diagnostics.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::runtime::gles {
namespace {

struct TexelFormat {
  GLenum internal;
  GLenum element;
};

TexelFormat texel_format(DataType type) {
  switch (type) {
    case f32: return {GL_RGBA32F, GL_FLOAT};
    case f16: return {GL_RGBA16F, GL_HALF_FLOAT};
    case i32: return {GL_RGBA32I, GL_INT};
    case u32: return {GL_RGBA32UI, GL_UNSIGNED_INT};
    case i16: return {GL_RGBA16I, GL_SHORT};
    case u16:
    case bf16: return {GL_RGBA16UI, GL_UNSIGNED_SHORT};
    case i8: return {GL_RGBA8I, GL_BYTE};
    case u8:
    case boolean: return {GL_RGBA8UI, GL_UNSIGNED_BYTE};
    default: fail_on_device(fmt::format("OpenGL ES has no texture of {}", name_of(type)));
  }
}

bool has_float_texels(DataType type) { return type == f32 || type == f16; }

std::int64_t texel_count(const ImageShape& shape) {
  return shape.extents[0] * shape.extents[1] * shape.extents[2];
}

constexpr int reader_group = 64;

/// Copies texels to a buffer, one word for each component. glReadPixels does not take every format.
std::string reader_source(const ImageShape& shape) {
  const GLenum target = texture_target(shape.storage);
  const std::string_view integer = is_signed_integer(shape.type) ? "i" : "u";
  const std::string_view layered = target == GL_TEXTURE_3D ? "3D" : "2DArray";
  return fmt::format(
      R"(#version 310 es
layout(binding = 0) uniform highp {0}sampler{1} image;
layout(std430, binding = 0) writeonly buffer block {{ highp {0}vec4 texels[]; }};
layout(location = 0) uniform ivec2 range;
layout(local_size_x = {3}) in;
void main() {{
  int number = int(gl_GlobalInvocationID.x);
  int texel = range.x + number;
  ivec2 size = textureSize(image, 0).xy;
  ivec3 at = ivec3(texel % size.x, texel / size.x % size.y, texel / size.x / size.y);
  if (number < range.y) texels[number] = texelFetch(image, at{2}, 0);
}}
)",
      has_float_texels(shape.type) ? "" : integer, target == GL_TEXTURE_2D ? "2D" : layered,
      target == GL_TEXTURE_2D ? ".xy" : "", reader_group);
}

void narrow_words(const std::byte* words, DataType type, std::span<std::byte> elements) {
  for (std::size_t start = 0; start < elements.size(); start += size_of(type)) {
    std::uint32_t word = 0;
    std::memcpy(&word, words + start / size_of(type) * sizeof word, sizeof word);
    const std::uint64_t bits =
        type == f16 ? convert(Scalar::from_bits(f32, word), f16).bits() : word;
    std::memcpy(&elements[start], &bits, size_of(type));
  }
}

/// The host may have asked for other than dense rows in its own memory.
void unpack_densely() {
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 4);
  for (const GLenum setting : {GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_PIXELS,
                               GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_IMAGES}) {
    glPixelStorei(setting, 0);
  }
}

std::array<GLsizei, 3> sizes_of(const ImageShape& shape) {
  const auto [width, height, depth] = shape.extents;
  return {static_cast<GLsizei>(width), static_cast<GLsizei>(height), static_cast<GLsizei>(depth)};
}

}  // namespace

GLenum texture_target(Storage storage) {
  if (storage == Storage::texture_3d) return GL_TEXTURE_3D;
  return storage == Storage::texture_array ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
}

GLenum internal_format(DataType type) { return texel_format(type).internal; }

Texture::Texture(Context& context, const ImageShape& shape, GLuint name)
    : context_{context}, shape_{shape}, name_{name}, sampler_{context, Object::Kind::sampler} {
  glSamplerParameteri(sampler_.name(), GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glSamplerParameteri(sampler_.name(), GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  if (name != 0) return;

  name_ = own_.emplace(context, Object::Kind::texture).name();
  const GLenum target = texture_target(shape.storage);
  const auto [width, height, depth] = sizes_of(shape);
  glBindTexture(target, name_);
  if (target == GL_TEXTURE_2D) {
    glTexStorage2D(target, 1, internal_format(shape.type), width, height);
  } else {
    glTexStorage3D(target, 1, internal_format(shape.type), width, height, depth);
  }
  glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  Current::check(fmt::format("allocate a texture of {} texels", fmt::join(shape.extents, " x ")));
}

Memory::Range Texture::range() const { return {identity_of(Object::Kind::texture, name_), 0, 1}; }

void Texture::read(std::size_t /*offset*/, std::span<std::byte> bytes) const {
  const Current current{context_};
  if (!reader_) {
    const std::string source = reader_source(shape_);
    build_into(reader_.emplace(context_, Object::Kind::program), source);
  }
  // A dispatch of this size is within every driver's limits on grids and on buffers.
  const std::int64_t at_once = std::min<std::int64_t>(texel_count(shape_), 1 << 20);
  const std::size_t texel_bytes = 4 * size_of(shape_.type);
  constexpr std::size_t fetched_bytes = 4 * sizeof(std::uint32_t);
  const Buffer words{context_, at_once * fetched_bytes};
  glUseProgram(reader_->name());
  bind_for_reading(0);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, words.name());
  for (std::int64_t first = 0; first < texel_count(shape_); first += at_once) {
    const std::int64_t count = std::min(at_once, texel_count(shape_) - first);
    glUniform2i(0, static_cast<GLint>(first), static_cast<GLint>(count));
    glDispatchCompute(ceil_div(count, reader_group), 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    Current::check("read a texture");
    words.map(0, count * fetched_bytes, AccessMode::read, [&](const std::byte* mapped) {
      narrow_words(mapped, shape_.type, bytes.subspan(first * texel_bytes, count * texel_bytes));
    });
  }
}

void Texture::write(std::size_t /*offset*/, std::span<const std::byte> bytes) const {
  const Current current{context_};
  const GLenum target = texture_target(shape_.storage);
  const GLenum components = has_float_texels(shape_.type) ? GL_RGBA : GL_RGBA_INTEGER;
  const GLenum element = texel_format(shape_.type).element;
  const auto [width, height, depth] = sizes_of(shape_);
  unpack_densely();
  glBindTexture(target, name_);
  if (target == GL_TEXTURE_2D) {
    glTexSubImage2D(target, 0, 0, 0, width, height, components, element, bytes.data());
  } else {
    glTexSubImage3D(target, 0, 0, 0, 0, width, height, depth, components, element, bytes.data());
  }
  Current::check("write a texture");
}

void Texture::gather(const Rectangles& /*from*/, std::span<std::byte> /*bytes*/) const {
  fail_internally("a texture is read whole");
}

void Texture::scatter(const Rectangles& /*to*/, std::span<const std::byte> /*bytes*/) const {
  fail_internally("a texture is written whole");
}

std::shared_ptr<const Fence> Texture::zero(Fences /*after*/) const {
  write(0, std::vector<std::byte>(texel_count(shape_) * 4 * size_of(shape_.type)));
  return std::make_shared<GlFence>(context_);
}

std::unique_ptr<Memory> Texture::part(std::size_t /*offset*/, std::size_t /*bytes*/) const {
  fail_internally("a texture has no parts");
}

void Texture::bind(const Resource& resource) const {
  if (resource.access == AccessMode::read) {
    bind_for_reading(resource.binding);
    return;
  }
  glBindImageTexture(resource.binding, name_, 0, GL_TRUE, 0, GL_WRITE_ONLY,
                     internal_format(shape_.type));
}

void Texture::bind_for_reading(int unit) const {
  glActiveTexture(GL_TEXTURE0 + unit);
  glBindTexture(texture_target(shape_.storage), name_);
  glBindSampler(unit, sampler_.name());
}

}  // namespace tw::runtime::gles
