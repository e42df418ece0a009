#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/array.hpp"
#include "tilewright/device.hpp"
#include "tilewright/launch_facts.hpp"

namespace tw::test {

using Arguments = std::vector<std::variant<Array, Scalar>>;

/// The facts that a device would find at this launch.
[[nodiscard]] LaunchFacts true_facts(const Kernel& kernel, const Arguments& arguments,
                                     const Target& target = {});

/// For the validator, in the folder that TILEWRIGHT_TEST_SHADERS names, if it does.
void save_shader(const std::string& source);

/// One way to run a kernel.
struct Backend {
  std::string name;
  std::optional<Target> target{};  ///< What it lowers for. Without one, nothing is lowered.
  std::optional<Device> device{};  ///< Without one, the interpreter runs the kernel.
  /// In place of both: what prints the kernel and runs its source.
  void (*host)(const Kernel&, const Target&, const Arguments&) = nullptr;

  /// Runs `kernel` and leaves the results in the arrays. It asserts nothing, and errors pass.
  /// Any GLSL goes to `save_shader`.
  void run(const Kernel& kernel, const Arguments& arguments) const;
};

/// The back ends that TILEWRIGHT_TEST_BACKENDS lists, with commas; by default all of:
///   interpreter  the kernel as it was written
///   lowered      the interpreter, after lowering for a CPU and for a GPU
///   device       `device()` under its own target, and under a GPU's if its own is a CPU's
/// and only if it is listed:
///   own          `device()` under its own target alone
///   subgroups    `subgroup_backends(device())`
///   vendors      `vendor_backends()`
///   glsl         the interpreter, after lowering for OpenGL ES with each kind of precision
///   metal        the printed source, over the stand-in of test/metal
[[nodiscard]] const std::vector<Backend>& backends();

/// A test program sets this where the stand-in for Metal is built.
inline Backend (*make_metal_backend)() = nullptr;

/// `device` under a GPU's target with native f16, in subgroups of 8, 16 and 32.
[[nodiscard]] std::vector<Backend> subgroup_backends(const Device& device);
/// The interpreter, after lowering for each named target of Intel, AMD, Mali and Adreno.
[[nodiscard]] std::vector<Backend> vendor_backends();

/// The choice of `backends()`, for tests of the tensor cores:
///   lowered      the interpreter, after lowering for an H100 and for an A100
///   device       `device()` under its own target, and without wgmma if it has that
[[nodiscard]] std::vector<Backend> matrix_backends();

/// `Device::best()`, opened once. With no device it throws, and so the test fails.
[[nodiscard]] const Device& device();

}  // namespace tw::test
