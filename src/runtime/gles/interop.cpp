#include "runtime/errors.hpp"
#include "runtime/gles/backend.hpp"
#include "runtime/gles/memory.hpp"
#include "runtime/handles.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "tilewright/gles.hpp"

namespace tw::gles {
namespace {

using runtime::gles::Buffer;
using runtime::gles::Context;
using runtime::gles::Current;
using runtime::gles::GlBackend;
using runtime::gles::GlMemory;
using runtime::gles::Texture;

Context& context_of(const Device& device, SourceLocation location) {
  const auto* backend = dynamic_cast<const GlBackend*>(&runtime::backend_of(device));
  if (backend == nullptr) fail(location, "{} is not an OpenGL ES device", device.name());
  return backend->context();
}

/// The context must be current.
runtime::ImageShape describe_texture(GLuint texture, DataType type, Storage storage,
                                     SourceLocation location) {
  const GLenum target = runtime::gles::texture_target(storage);
  if (glIsTexture(texture) == GL_FALSE) fail(location, "the context has no texture {}", texture);
  glBindTexture(target, texture);
  if (glGetError() != GL_NO_ERROR)
    fail(location, "texture {} is not of the kind that a {} needs", texture, name_of(storage));

  GLint is_immutable = GL_FALSE;
  glGetTexParameteriv(target, GL_TEXTURE_IMMUTABLE_FORMAT, &is_immutable);
  if (is_immutable == GL_FALSE) fail(location, "texture {} was not made by glTexStorage", texture);
  const auto property = [&](GLenum name) {
    GLint value = 0;
    glGetTexLevelParameteriv(target, 0, name, &value);
    return std::int64_t{value};
  };
  if (const GLenum needed = runtime::gles::internal_format(type);
      property(GL_TEXTURE_INTERNAL_FORMAT) != needed) {
    fail(location,
         "texture {} has the internal format {:#06x}, and four components of {} are {:#06x}",
         texture, property(GL_TEXTURE_INTERNAL_FORMAT), name_of(type), needed);
  }
  return {storage,
          type,
          4,
          {property(GL_TEXTURE_WIDTH), property(GL_TEXTURE_HEIGHT), property(GL_TEXTURE_DEPTH)}};
}

}  // namespace

Device adopt_current_context(SourceLocation location) {
  return runtime::blame(location, [] {
    return runtime::Internals::make_device(std::make_unique<GlBackend>(Context::borrow_current()));
  });
}

Tensor adopt_buffer(const Device& device, unsigned buffer, DataType type,
                    const TensorGeometry& geometry, TensorFormat format, SourceLocation location) {
  Context& context = context_of(device, location);
  const std::size_t bytes = runtime::blame(location, [&] {
    const Current current{context};
    if (glIsBuffer(buffer) == GL_FALSE) fail(location, "the context has no buffer {}", buffer);
    GLint64 size = 0;
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glGetBufferParameteri64v(GL_COPY_WRITE_BUFFER, GL_BUFFER_SIZE, &size);
    return static_cast<std::size_t>(size - size % 4);
  });
  return runtime::adopt_buffer(device, std::make_unique<Buffer>(context, buffer, 0, bytes), bytes,
                               type, geometry, format, location);
}

Tensor adopt_texture(const Device& device, unsigned texture, DataType type, const Shape& shape,
                     TensorFormat format, SourceLocation location) {
  Context& context = context_of(device, location);
  if (!is_image(format) || format.storage() == Storage::image_buffer)
    fail(location, "a texture cannot be adopted as {}", to_string(format));
  runtime::ImageShape image{};
  auto memory = runtime::blame(location, [&] {
    const Current current{context};
    image = describe_texture(texture, type, format.storage(), location);
    return std::make_unique<Texture>(context, image, texture);
  });
  return runtime::adopt_image(device, std::move(memory), image, shape, location);
}

unsigned memory_of(const Tensor& tensor, SourceLocation location) {
  const auto* memory = dynamic_cast<const GlMemory*>(&runtime::memory_of(tensor));
  if (memory == nullptr) fail(location, "the tensor is not on an OpenGL ES device");
  return memory->name();
}

}  // namespace tw::gles
