#include "tilewright/target.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/diagnostics.hpp"

namespace tw {
namespace {

using Shuffle = Target::Subgroups::Shuffle;
using Vendor = Target::Vendor;

constexpr std::int64_t kibibyte = 1024;

Target cpu_avx2() {
  return {.name = "cpu-avx2",
          .kind = Target::Kind::cpu,
          .max_group_size = 4096,
          .max_group_extents = {4096, 4096, 4096},
          .vector_bytes = 32,
          .local_memory_bytes = 512 * kibibyte,
          .has_f64 = true,
          .images = {.writes_3d = true},
          .integer_dot = Target::IntegerDot::x86_avx2,
          .has_i64_atomics = true};
}

Target cpu_avx512() {
  Target target = cpu_avx2();
  target.name = "cpu-avx512";
  target.vector_bytes = 64;
  target.vector_registers = 32;
  return target;
}

Target cpu_neon() {
  Target target = cpu_avx2();
  target.name = "cpu-neon";
  target.vector_bytes = 16;
  target.vector_registers = 32;
  target.integer_dot = Target::IntegerDot::none;
  return target;
}

Target nvidia(std::string name, int compute_capability, std::int64_t local_kibibytes) {
  return {
      .name = std::move(name),
      .vendor = Vendor::nvidia,
      .compute_units = compute_capability == 90 ? 132 : 108,
      .max_group_size = 1024,
      .max_group_extents = {1024, 1024, 64},
      .local_memory_bytes = local_kibibytes * kibibyte,
      .has_f64 = true,
      .has_inline_ptx = true,
      .compute_capability = compute_capability,
      .has_wgmma = compute_capability == 90,
      .producers = compute_capability == 90 ? Target::Producers::plain : Target::Producers::none,
      .images = {.buffer_texels = 1 << 28,
                 .extents_2d = {32768, 32768},
                 .extents_3d = {16384, 16384, 16384},
                 .writes_3d = true},
      .faults = {.float_ranges = true},
      .opencl = {.constant_arguments = 9},
      .integer_dot = Target::IntegerDot::dp4a,
      .has_low_bit_matrices = true,
      .has_i64_atomics = true};
}

/// XMX takes subgroups of `least_subgroup`. Everything else does best with 16.
Target intel(std::string name, int least_subgroup, int cores, std::int64_t local_kibibytes) {
  return {.name = std::move(name),
          .vendor = Vendor::intel,
          .compute_units = cores,
          .max_group_size = 1024,
          .max_group_extents = {1024, 1024, 1024},
          .subgroup_size = 16,
          .local_memory_bytes = local_kibibytes * kibibyte,
          .has_f16 = true,
          .has_f64 = least_subgroup == 16,
          .images = {.extents_2d = {16384, 16384}, .writes_3d = true, .from_buffer = true},
          .integer_dot = Target::IntegerDot::khronos,
          .subgroups = {Shuffle::intel, least_subgroup | 16 | 32},
          .matrix_unit = Target::MatrixUnit::xmx,
          .has_i64_atomics = true};
}

Target amd_rdna3() {
  return {.name = "amd-rdna3",
          .vendor = Vendor::amd,
          .generation = 11,
          .compute_units = 48,
          .local_memory_bytes = 64 * kibibyte,
          .has_f16 = true,
          .has_f64 = true,
          .images = {.extents_2d = {16384, 16384}, .writes_3d = true, .from_buffer = true},
          .integer_dot = Target::IntegerDot::amd,
          .subgroups = {Shuffle::amd},
          .matrix_unit = Target::MatrixUnit::wmma,
          .has_i64_atomics = true};
}

Target amd_cdna3() {
  Target target = amd_rdna3();
  target.name = "amd-cdna3";
  target.generation = 9;
  target.compute_units = 304;
  target.subgroup_size = 64;
  target.images = {.buffer_texels = 0, .extents_2d = {}, .extents_3d = {}, .array_layers = 0};
  target.matrix_unit = Target::MatrixUnit::mfma;
  return target;
}

/// Its driver allows larger groups only to kernels that have few registers.
Target phone(std::string name, Vendor vendor, int generation, int subgroup_size,
             std::int64_t local_kibibytes) {
  return {.name = std::move(name),
          .vendor = vendor,
          .generation = generation,
          .subgroup_size = subgroup_size,
          .local_memory_bytes = local_kibibytes * kibibyte,
          .has_f16 = true,
          .images = {.extents_2d = {16384, 16384}, .writes_3d = true, .from_buffer = true}};
}

Target mali(std::string name, Target::MatrixUnit matrix_unit) {
  Target target = phone(std::move(name), Vendor::mali, 0, 16, 32);
  target.integer_dot = Target::IntegerDot::arm;
  target.subgroups = {Shuffle::khronos};
  target.matrix_unit = matrix_unit;
  return target;
}

Target adreno_740() {
  Target target = phone("adreno-740", Vendor::adreno, 7, 64, 32);
  target.integer_dot = Target::IntegerDot::qualcomm;
  target.subgroups = {Shuffle::qualcomm, 64 | 128};
  return target;
}

/// The least that the specification allows.
Target gles_3_1() {
  return {.name = "gles-3.1",
          .api = Target::Api::opengl_es,
          .max_group_size = 128,
          .max_group_extents = {128, 128, 64},
          .local_memory_bytes = 16 * kibibyte,
          .constant_memory_bytes = 16 * kibibyte,
          .has_i64 = false,
          .images = {.buffer_texels = 0,
                     .extents_2d = {2048, 2048},
                     .extents_3d = {256, 256, 256},
                     .array_layers = 256,
                     .writes_3d = true,
                     .zero_border = false},
          .faults = {.float_algebra = true, .split_fma = true}};
}

Target metal_3() {
  return {.name = "metal-3",
          .api = Target::Api::metal,
          .vendor = Vendor::apple,
          .generation = 7,
          .max_group_size = 1024,
          .max_group_extents = {1024, 1024, 1024},
          .has_f16 = true,
          .images = {.buffer_texels = 1 << 26,
                     .extents_2d = {16384, 16384},
                     .writes_3d = true,
                     .from_buffer = true,
                     .zero_border = false}};
}

std::vector<Target> built_in_targets() {
  return {
      Target{},
      cpu_avx2(),
      cpu_avx512(),
      cpu_neon(),
      nvidia("nvidia-a100", 80, 48),
      nvidia("nvidia-h100", 90, 226),
      intel("intel-arc", 8, 32, 64),
      intel("intel-pvc", 16, 128, 128),
      amd_rdna3(),
      amd_cdna3(),
      mali("mali-g710", Target::MatrixUnit::none),
      mali("mali-g715", Target::MatrixUnit::arm),
      adreno_740(),
      phone("powervr", Vendor::powervr, 0, 32, 4),
      gles_3_1(),
      metal_3(),
  };
}

}  // namespace

Language Target::language() const {
  if (api == Api::opencl) return Language::opencl_c;
  return api == Api::metal ? Language::metal : Language::glsl_es;
}

Target Target::named(std::string_view name, SourceLocation location) {
  for (Target& target : built_in_targets()) {
    if (target.name == name) return std::move(target);
  }
  fail(location, "there is no target named \"{}\"; there are {}", name, fmt::join(names(), ", "));
}

std::vector<std::string> Target::names() {
  std::vector<std::string> names;
  for (Target& target : built_in_targets()) names.push_back(std::move(target.name));
  return names;
}

}  // namespace tw
