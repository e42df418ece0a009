#pragma once

#include <string>
#include <vector>

#include "aot/c_file.hpp"
#include "ir/signature.hpp"
#include "tilewright/generate.hpp"

namespace tw::aot {

/// The initialiser of a `tw_parameter`, for a tensor that is passed in `format`, or a scalar.
[[nodiscard]] std::string describe_parameter(CFile& file, const ir::Argument& argument,
                                             TensorFormat format);

/// The names of a kernel's definitions.
struct KernelTables {
  std::string kernel;
  std::string parameters;
  std::vector<std::string> constants;  ///< By position. Only an owned tensor has one.
};

/// Generates the variants of `kernel` for tensors in `formats`, which has an entry for every
/// argument: those for `extra` facts first, and then the usual ones.
[[nodiscard]] KernelTables define_kernel(CFile& file, const Kernel& kernel, const Target& target,
                                         const std::vector<TensorFormat>& formats,
                                         std::vector<LaunchFacts> extra);

}  // namespace tw::aot
