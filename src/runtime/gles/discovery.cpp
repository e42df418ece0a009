#include "runtime/gles/discovery.hpp"

#include <algorithm>

#include "runtime/device/driver_faults.hpp"
#include "runtime/device/vendors.hpp"

namespace tw::runtime::gles {
namespace {

bool has_texture_buffers() { return has_extension("GL_EXT_texture_buffer"); }

int small_integer(GLenum name) { return static_cast<int>(integer(name)); }

Target::Images describe_images(Target::Images images) {
  const std::int64_t side = integer(GL_MAX_TEXTURE_SIZE);
  images.buffer_texels = has_texture_buffers() ? integer(GL_MAX_TEXTURE_BUFFER_SIZE_EXT) : 0;
  images.extents_2d = {side, side};
  images.extents_3d.fill(integer(GL_MAX_3D_TEXTURE_SIZE));
  images.array_layers = integer(GL_MAX_ARRAY_TEXTURE_LAYERS);
  return images;
}

Target describe_target() {
  Target target = Target::named("gles-3.1");
  target.name = text(GL_RENDERER) + " under OpenGL ES";
  const std::string names = text(GL_VENDOR) + " " + text(GL_RENDERER);
  target.vendor = vendor_named_by(names);
  target.generation = generation_named_by(target.vendor, names);
  target.max_group_size = small_integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  for (int axis = 0; axis < 3; ++axis)
    target.max_group_extents.at(axis) = integer(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis);
  target.local_memory_bytes = integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  target.constant_memory_bytes = integer(GL_MAX_UNIFORM_BLOCK_SIZE);
  target.has_f16 = has_extension("GL_EXT_shader_explicit_arithmetic_types_float16");
  target.images = describe_images(target.images);
  target.gles = {.has_gpu_shader5 = has_extension("GL_EXT_gpu_shader5"),
                 .storage_blocks = small_integer(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                 .uniform_blocks = small_integer(GL_MAX_COMPUTE_UNIFORM_BLOCKS),
                 .read_images = small_integer(GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS),
                 .written_images = small_integer(GL_MAX_COMPUTE_IMAGE_UNIFORMS),
                 .output_resources = small_integer(GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES)};
  target.faults = compiler_faults(
      {.platform = gles_platform, .device = target.name, .version = text(GL_VERSION)});
  return target;
}

}  // namespace

BackendInfo describe_driver(Context& context) {
  const Current current{context};
  const std::int64_t alignment =
      std::max({integer(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
                integer(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT), std::int64_t{16}});
  return {.name = text(GL_RENDERER),
          .platform = std::string{gles_platform},
          .driver_version = text(GL_VERSION),
          .reported = describe_target(),
          .part_alignment = static_cast<std::size_t>(alignment)};
}

}  // namespace tw::runtime::gles
