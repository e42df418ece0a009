#pragma once

#include <cstdint>
#include <limits>

#include "tilewright/target.hpp"

namespace tw::describe {

/// What a number in a description may be.
struct Range {
  std::int64_t least = 0;
  std::int64_t most = std::numeric_limits<int>::max();
};

/// Shows `visit` each member of a target under its name, for reading and for writing. The names of
/// an enum's values follow it, in their order.
template <class AnyTarget, class Visitor>
void for_each_field(AnyTarget& target, Visitor& visit) {
  constexpr Range positive{1};
  constexpr Range lanes{1, 1024};
  constexpr Range bytes{0, std::int64_t{1} << 40};
  visit.text("name", target.name);
  visit.choice("api", target.api, {"opencl", "opengl_es", "metal"});
  visit.choice("vendor", target.vendor,
               {"other", "adreno", "amd", "apple", "intel", "mali", "nvidia", "powervr"});
  visit.number("generation", target.generation, {});
  visit.choice("kind", target.kind, {"gpu", "cpu"});
  visit.number("compute_units", target.compute_units, {1, 1 << 20});
  visit.number("max_group_size", target.max_group_size, positive);
  visit.numbers("max_group_extents", target.max_group_extents, positive);
  visit.number("subgroup_size", target.subgroup_size, lanes);
  visit.number("vector_bytes", target.vector_bytes, lanes);
  visit.number("vector_registers", target.vector_registers, lanes);
  visit.number("local_memory_bytes", target.local_memory_bytes, bytes);
  visit.number("constant_memory_bytes", target.constant_memory_bytes, bytes);
  visit.number("stack_bytes", target.stack_bytes, bytes);
  visit.flag("has_f16", target.has_f16);
  visit.flag("has_f64", target.has_f64);
  visit.flag("has_i64", target.has_i64);
  visit.flag("has_i64_atomics", target.has_i64_atomics);
  visit.flag("has_ieee_f32", target.has_ieee_f32);
  visit.flag("has_inline_ptx", target.has_inline_ptx);
  visit.number("compute_capability", target.compute_capability, {});
  visit.flag("has_wgmma", target.has_wgmma);
  visit.choice("producers", target.producers, {"none", "plain", "giving"});
  visit.flag("has_bf16_dot", target.has_bf16_dot);
  visit.flag("has_low_bit_matrices", target.has_low_bit_matrices);
  visit.choice("integer_dot", target.integer_dot,
               {"none", "khronos", "dp4a", "x86_avx2", "x86_vnni", "amd", "arm", "qualcomm"});
  visit.choice("matrix_unit", target.matrix_unit, {"none", "xmx", "wmma", "mfma", "arm"});
  visit.object("subgroups", [&](Visitor& inner) {
    inner.choice("shuffle", target.subgroups.shuffle,
                 {"none", "khronos", "intel", "qualcomm", "amd", "nvidia"});
    inner.number("pinned_sizes", target.subgroups.pinned_sizes, {});
  });
  visit.object("images", [&](Visitor& inner) {
    inner.number("buffer_texels", target.images.buffer_texels, {});
    inner.numbers("extents_2d", target.images.extents_2d, {});
    inner.numbers("extents_3d", target.images.extents_3d, {});
    inner.number("array_layers", target.images.array_layers, {});
    inner.flag("writes_3d", target.images.writes_3d);
    inner.flag("from_buffer", target.images.from_buffer);
    inner.flag("zero_border", target.images.zero_border);
  });
  visit.object("faults", [&](Visitor& inner) {
    inner.flag("barriers", target.faults.barriers);
    inner.flag("integers", target.faults.integers);
    inner.flag("float_algebra", target.faults.float_algebra);
    inner.flag("float_ranges", target.faults.float_ranges);
    inner.flag("split_fma", target.faults.split_fma);
    inner.flag("exit_counts", target.faults.exit_counts);
  });
  visit.object("opencl", [&](Visitor& inner) {
    inner.number("constant_arguments", target.opencl.constant_arguments, {});
    inner.number("read_images", target.opencl.read_images, {});
    inner.number("written_images", target.opencl.written_images, {});
  });
  visit.object("gles", [&](Visitor& inner) {
    inner.flag("precision_by_type", target.gles.precision_by_type);
    inner.flag("explicit_f16", target.gles.explicit_f16);
    inner.flag("index_fits", target.gles.index_fits);
    inner.flag("has_gpu_shader5", target.gles.has_gpu_shader5);
    inner.number("storage_blocks", target.gles.storage_blocks, {});
    inner.number("uniform_blocks", target.gles.uniform_blocks, {});
    inner.number("read_images", target.gles.read_images, {});
    inner.number("written_images", target.gles.written_images, {});
    inner.number("output_resources", target.gles.output_resources, {});
  });
}

}  // namespace tw::describe
