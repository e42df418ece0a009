#include <utility>

#include "kernels/real_recipes.hpp"
#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

/// These need more than the least that OpenGL ES allows: a fifth tensor, or indices that may pass
/// 32 bits.
Target target_for(std::string_view kernel, Target target) {
  for (const char* start :
       {"fp8", "int4", "gated", "rope", "paged", "add_rms", "grouped_gemm", "resample"}) {
    if (kernel.starts_with(start)) target.gles = {.index_fits = true, .storage_blocks = 8};
  }
  return target;
}

TEST_CASE("every kernel's default blocks suit every named target" *
          doctest::test_suite("targets")) {
  for (const std::string& name : Target::names()) {
    INFO("for ", name);
    const Target target = Target::named(name);
    for (const DataType type : float_types) {
      for (const auto& named : real_recipes(target, type)) {
        INFO(std::string{named.first}, " in ", name_of(type));
        // Halves get the facts of the fastest variant, and floats those of the most general.
        const LaunchFacts facts = type == f16 ? fastest_facts() : LaunchFacts{};
        CHECK_NOTHROW(
            (void)generate(named.second.kernel(), target_for(named.first, target), {facts}));
      }
    }
  }
}

TEST_CASE("attention's default blocks fit local memory, however long its heads are" *
          doctest::test_suite("targets")) {
  Target consumer = Target::named("nvidia-a100");
  consumer.compute_capability = 86;
  consumer.local_memory_bytes = std::int64_t{99} * 1024;
  for (const Target& target : {consumer, Target::named("nvidia-a100"), Target::named("nvidia-h100"),
                               Target::named("powervr")}) {
    for (const DataType type : float_types) {
      for (const int head_size : {32, 128, 256, 512, 1024}) {
        INFO(head_size, " of ", name_of(type), " for ", target.compute_capability);
        const Kernel kernel = kernels::attention(target, type, head_size).kernel();
        CHECK_NOTHROW((void)lower(kernel, target, {fastest_facts()}));
      }
    }
  }
}

}  // namespace
}  // namespace tw::test
