#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "harness/backend.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/sampler.hpp"

namespace tw::fuzz {

/// The whole memory behind a tensor that the kernel writes, and how far two right results may
/// differ: `absolute + relative * |expected|`. Neither a zero's sign nor a NaN's bits count.
struct Output {
  std::string name;
  test::Array memory;
  double absolute = 0;
  double relative = 0;
};

/// A random kernel that has one right result, and a launch of it.
struct Sample {
  Kernel kernel;
  test::Arguments arguments;
  std::vector<Output> outputs;
  std::set<Border> borders;  ///< Those that its samplers name.
};

/// A narrow one has only what OpenGL ES has: no value of more than 32 bits, and no print.
[[nodiscard]] Sample generate_sample(std::uint64_t seed, bool is_narrow = false);
/// A kernel around matrix products that are large enough for tensor cores.
[[nodiscard]] Sample generate_product_sample(std::uint64_t seed);
/// The same launch, with each tensor in one of the formats that it can have.
[[nodiscard]] Sample with_random_formats(Sample sample, std::uint64_t seed);

}  // namespace tw::fuzz
