#include "target/features.hpp"

#include <bit>

#include "support/diagnostics.hpp"
#include "target/extension.hpp"

namespace tw::target {
namespace {

Features opencl_features(const Target& target) {
  const bool is_cpu = target.kind == Target::Kind::cpu;
  return {.has_i64 = target.has_i64,
          .has_f64 = target.has_f64,
          .has_c_types = true,
          .computes_in_f16 = target.has_f16,
          // PowerVR takes f16 arguments as f32.
          .has_f16_arguments = target.has_f16 && target.vendor != Target::Vendor::powervr,
          .has_f16_texels = target.has_f16,
          .max_vector_width = 16,
          .reinterprets_vectors = !target.faults.integers,
          .unpacks_narrow_vectors = !is_cpu && target.vendor != Target::Vendor::other &&
                                    target.vendor != Target::Vendor::nvidia,
          .unpacks_halves_in_branches = target.vendor == Target::Vendor::nvidia,
          .shuffles_pixels = is_cpu,
          .has_masked_moves = is_cpu,
          .shuffles_vectors = is_cpu,
          .has_print = true,
          .has_rare_functions = true,
          .has_exact_fmod = true,
          .has_bounded_math = true,
          .has_conversion_modes = true,
          .keeps_float_order = true,
          .has_single_rounding_fma = true,
          .has_prefetch = is_cpu,
          .has_i64_atomics = target.has_i64_atomics,
          .has_atomic_loads = is_cpu,
          .subgroups_end_with_rows = !target.has_inline_ptx,
          .stages_halves = target.has_f16 && !is_cpu,
          .tables_are_arguments = true,
          // Only a barrier keeps the driver from reordering accesses of different types.
          .overlays_local_arrays = !is_cpu && !target.faults.barriers,
          .has_builtin_group_id = true,
          .serialises_groups = target.faults.barriers};
}

Features gles_features(const Target& target) {
  return {.computes_in_f16 = target.gles.precision_by_type || target.gles.explicit_f16,
          .keeps_float_order = target.gles.has_gpu_shader5,
          .has_single_rounding_fma = target.gles.has_gpu_shader5 && !target.faults.split_fma,
          .trusts_narrow_index = target.gles.index_fits};
}

Features metal_features(const Target& target) {
  // Other GPUs that run Metal do not have one size of SIMD-group.
  const bool has_simd_shuffle = target.vendor == Target::Vendor::apple && target.generation >= 6;
  return {.has_i64 = target.has_i64,
          .has_c_types = true,
          .computes_in_f16 = target.has_f16,
          .has_f16_arguments = target.has_f16 && target.vendor != Target::Vendor::powervr,
          .has_f16_texels = target.has_f16,
          .has_exact_fmod = true,
          .has_bounded_math = true,
          .keeps_float_order = true,
          .has_single_rounding_fma = true,
          .shuffles = has_simd_shuffle ? Shuffles::across_subgroup : Shuffles::none,
          .stages_halves = target.has_f16,
          .has_narrow_grid = true,
          .has_builtin_group_id = true};
}

Features language_features(const Target& target) {
  if (target.api == Target::Api::opencl) return opencl_features(target);
  return target.api == Target::Api::metal ? metal_features(target) : gles_features(target);
}

void limit_low_bit_products(Target& target, const Target& device) {
  using enum Target::IntegerDot;
  target.has_bf16_dot &= device.has_bf16_dot;
  if (target.amx != Target::Amx::none) target.amx = device.amx;
  target.has_low_bit_matrices &= device.has_low_bit_matrices;
  const auto is_x86 = [](const Target& each) {
    return each.integer_dot == x86_avx2 || each.integer_dot == x86_vnni;
  };
  // VNNI is encoded for the width of the device's own vectors.
  if (target.integer_dot == device.integer_dot &&
      (!is_x86(target) || target.vector_bytes == device.vector_bytes))
    return;
  const bool falls_back =
      is_x86(target) && is_x86(device) && target.vector_bytes <= device.vector_bytes;
  target.integer_dot = falls_back ? x86_avx2 : none;
}

}  // namespace

Features features_of(const Target& target) {
  Features features = language_features(target);
  for (const Extension* extension : extensions_of(target)) {
    if (extension->add_features != nullptr) extension->add_features(target, features);
  }
  return features;
}

void check_description(const Target& target) {
  const auto is_power_of_two = [](int number) {
    return number > 0 && std::has_single_bit(static_cast<unsigned>(number));
  };
  if (!is_power_of_two(target.subgroup_size) || !is_power_of_two(target.vector_bytes)) {
    fail({}, "target \"{}\": subgroup_size ({}) and vector_bytes ({}) must be powers of two",
         target.name, target.subgroup_size, target.vector_bytes);
  }
  if (target.max_group_size < 1 || target.max_group_extents[0] < 1 || target.vector_registers < 1) {
    fail({},
         "target \"{}\": max_group_size, max_group_extents and vector_registers must be positive",
         target.name);
  }
  if (target.has_inline_ptx && target.api != Target::Api::opencl)
    fail({}, "target \"{}\": has_inline_ptx needs the API to be OpenCL", target.name);
  const bool has_extensions = target.integer_dot != Target::IntegerDot::none ||
                              target.subgroups != Target::Subgroups{} ||
                              target.matrix_unit != Target::MatrixUnit::none;
  if (has_extensions && target.api != Target::Api::opencl) {
    fail({}, "target \"{}\": integer_dot, subgroups and matrix_unit need the API to be OpenCL",
         target.name);
  }
  if (target.subgroups.pinned_sizes != 0 && !pins_subgroups(target)) {
    fail({}, "target \"{}\": subgroup_size ({}) must be among subgroups.pinned_sizes", target.name,
         target.subgroup_size);
  }
  if (target.api == Target::Api::opengl_es && target.gles.explicit_f16 && !target.has_f16) {
    fail({}, "{} lacks GL_EXT_shader_explicit_arithmetic_types_float16, which explicit_f16 needs",
         target.name);
  }
}

void limit_instructions(Target& target, const Target& device) {
  limit_low_bit_products(target, device);
  target.producers = std::min(target.producers, device.producers);
  if (target.matrix_unit != device.matrix_unit || target.subgroup_size != device.subgroup_size)
    target.matrix_unit = Target::MatrixUnit::none;
  const bool has_shuffles = target.subgroups.shuffle != Target::Subgroups::Shuffle::none;
  const bool has_size = device.subgroups.pinned_sizes == 0
                            ? target.subgroup_size <= device.subgroup_size
                            : (device.subgroups.pinned_sizes & target.subgroup_size) != 0;
  const bool is_plain = target.subgroups == Target::Subgroups{};
  target.subgroups = has_size && !is_plain ? device.subgroups : Target::Subgroups{};
  if (!has_shuffles) target.subgroups.shuffle = Target::Subgroups::Shuffle::none;
}

std::string_view narrow_index_remedy(const Target& target) {
  const bool can_promise = target.api == Target::Api::opengl_es && !target.gles.index_fits;
  return can_promise ? "; Target::gles.index_fits promises that indices fit" : "";
}

bool packs_halves(const Features& features, const Shape& shape) {
  return features.has_packed_halves && element_count(shape) % 2 == 0;
}

bool rounds_in_pairs(const Features& features, const Shape& shape, Rounding rounding) {
  return packs_halves(features, shape) &&
         (rounding == Rounding::standard || rounding == Rounding::nearest_even);
}

}  // namespace tw::target
