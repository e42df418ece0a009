#include "tilewright/target.hpp"

#include <fmt/format.h>

#include "support/diagnostics.hpp"

namespace tw {
namespace {

constexpr std::int64_t kibibyte = 1024;

Target cpu_avx2() {
  return {.name = "cpu-avx2",
          .kind = Target::Kind::cpu,
          .max_group_size = 4096,
          .max_group_extents = {4096, 4096, 4096},
          .vector_bytes = 32,
          .local_memory_bytes = 512 * kibibyte,
          .has_f64 = true};
}

Target nvidia(std::string name, int compute_capability, std::int64_t local_kibibytes) {
  return {.name = std::move(name),
          .max_group_size = 1024,
          .max_group_extents = {1024, 1024, 64},
          .local_memory_bytes = local_kibibytes * kibibyte,
          .has_f64 = true,
          .has_inline_ptx = true,
          .compute_capability = compute_capability,
          .has_wgmma = compute_capability == 90};
}

std::vector<Target> built_in_targets() {
  return {
      Target{},
      cpu_avx2(),
      nvidia("nvidia-a100", 80, 48),
      nvidia("nvidia-h100", 90, 226),
      {.name = "mali-g710", .subgroup_size = 16, .has_f16 = true},
      {.name = "adreno-740", .subgroup_size = 64, .has_f16 = true},
      {.name = "powervr", .local_memory_bytes = 4 * kibibyte, .has_f16 = true},
  };
}

}  // namespace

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
