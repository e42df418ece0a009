// No device here has these targets, so clang's OpenCL front end reads their source.

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "storage/kernels.hpp"

namespace tw::test {
namespace {

std::string_view machine_of(const Target& target) {
  if (target.has_inline_ptx) return "nvptx64";
  if (target.integer_dot == Target::IntegerDot::x86_avx2) return "x86_64 -march=skylake-avx512";
  if (target.vendor != Target::Vendor::amd) return "spir64";
  return target.matrix_unit == Target::MatrixUnit::mfma ? "amdgcn -nogpulib -mcpu=gfx942"
                                                        : "amdgcn -nogpulib -mcpu=gfx1100";
}

/// Clang lacks the functions that only the drivers of phones have.
Target known_to_clang(Target target) {
  if (target.vendor == Target::Vendor::mali || target.vendor == Target::Vendor::adreno) {
    target.subgroups = {};
    target.integer_dot = Target::IntegerDot::none;
    target.matrix_unit = Target::MatrixUnit::none;
  }
  return target;
}

/// Whether clang takes `sources` with only the extensions that `target` has.
bool compiles(const std::vector<std::string>& sources, const Target& target) {
  const char* clang = std::getenv("CLANG");
  std::string command = fmt::format(
      "'{}' -cl-std=CL1.2 -fsyntax-only -Werror --target={} -Xclang -cl-ext=-all{}{}{}{}",
      clang != nullptr ? clang : "clang", machine_of(target), target.has_f16 ? ",+cl_khr_fp16" : "",
      target.has_f64 ? ",+cl_khr_fp64" : "",
      target.images.writes_3d ? ",+cl_khr_3d_image_writes" : "",
      target.vendor == Target::Vendor::intel ? ",+cl_intel_subgroups -include opencl-c.h" : "");
  const std::filesystem::path folder = std::filesystem::path{"sources"} / target.name;
  std::filesystem::create_directories(folder);
  for (std::size_t number = 0; number < sources.size(); ++number) {
    const std::filesystem::path file = folder / fmt::format("{}.cl", number);
    std::ofstream{file} << sources[number];
    command += " " + file.string();
  }
  return std::system(command.c_str()) == 0;
}

TEST_CASE("every named OpenCL target's source passes, in every format") {
  for (const std::string& name : Target::names()) {
    const Target target = known_to_clang(Target::named(name));
    if (target.api != Target::Api::opencl) continue;
    std::vector<std::string> sources;
    for (const TensorFormat format : all_formats()) {
      if (format.storage() == Storage::texture_3d && !target.images.writes_3d) continue;
      if (format.storage() != Storage::buffer && target.images.buffer_texels == 0) continue;
      const LaunchFacts facts{.tensors = std::vector<TensorFacts>(3, {.format = format})};
      for (const Kernel& kernel : {copy_kernel(f16, {1, 1, 2, 4}), convolution(f16),
                                   convolution(u8), channel_sum(f32), channel_sum(i32)}) {
        sources.push_back(generate(kernel, target, {facts}).source());
      }
    }
    INFO(name);
    CHECK(compiles(sources, target));
  }
}

TEST_CASE("source for a target with f16 does not pass for one without") {
  const LaunchFacts facts{.tensors = {{.format = Storage::texture_2d}}};
  const Target phone = known_to_clang(Target::named("mali-g710"));
  CHECK_FALSE(compiles({generate(convolution(f16), phone, {facts}).source()}, {.name = "no-f16"}));
}

}  // namespace
}  // namespace tw::test
