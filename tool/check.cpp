#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdio>

#include "commands.hpp"
#include "fuzz/compare.hpp"
#include "harness/system.hpp"
#include "tilewright/generate.hpp"
#include "tilewright/target_description.hpp"

namespace tw::tool {
namespace {

/// Every fourth random kernel multiplies matrices.
constexpr std::uint64_t products_every = 4;

/// A random kernel may need more memory than a small device has.
bool fits(const fuzz::Sample& sample, const Target& target) {
  try {
    (void)generate(sample.kernel, target,
                   {test::true_facts(sample.kernel, sample.arguments, target)});
    return true;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::user) throw;
    return false;
  }
}

bool check_random_kernels(const CheckOptions& options) {
  const test::Backend& backend = test::backends().front();
  unsigned wrong = 0;
  unsigned too_large = 0;
  for (std::uint64_t seed = options.seed; seed - options.seed < options.random_kernels; ++seed) {
    // If the driver crashes, the last number names the kernel.
    fmt::print("{}{}", seed == options.seed ? "Random kernels: " : " ", seed);
    std::fflush(stdout);
    const fuzz::Sample sample = seed % products_every == 0 ? fuzz::generate_product_sample(seed)
                                                           : fuzz::generate_sample(seed, true);
    if (!fits(sample, *backend.target)) {
      ++too_large;
    } else if (const std::string fault = fuzz::Reference{sample}.fault_of(backend);
               !fault.empty()) {
      ++wrong;
      fmt::print("\nWRONG: `tilewright check --seed {} --random 1` repeats this.\n{}{}\n", seed,
                 fault, fuzz::describe(sample, backend));
    }
  }
  fmt::print("\n{} agree with the interpreter, {} do not, and {} do not fit this device.\n",
             options.random_kernels - wrong - too_large, wrong, too_large);
  return wrong == 0;
}

}  // namespace

bool check(const CheckOptions& options) {
  test::set_environment("TILEWRIGHT_TEST_BACKENDS", "own");
  // No probe's result is taken on trust, and the user's cache stays as it is.
  test::set_environment("TILEWRIGHT_CACHE_MB", "0");
  const Device& device = test::device();
  fmt::print("Tilewright {} checks ", TILEWRIGHT_VERSION);
  print_device(device);
  std::fflush(stdout);

  doctest::Context cases;
  if (!options.all) cases.addFilter("test-suite", "oclgrind");
  cases.setOption("no-intro", true);
  cases.setOption("no-colors", true);
  const bool conforms = cases.run() == 0;
  const bool is_right = check_random_kernels(options) && conforms;
  if (!is_right) fmt::print("\nThe target:\n{}", describe_target(probed_target(device)));
  fmt::print("{}\n",
             is_right ? "PASSED" : "FAILED. Please put all of this output into a bug report.");
  return is_right;
}

}  // namespace tw::tool
