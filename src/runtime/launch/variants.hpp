#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "abi/launch.hpp"
#include "runtime/launch/scratch.hpp"
#include "tilewright/generated_kernel.hpp"

namespace tw::runtime {

/// What a kernel writes in place of a texture that it cannot.
[[nodiscard]] inline TensorFormat staging_format() { return {Storage::buffer, DataLayout::dhwc4}; }

/// One generated source.
class Variant {
 public:
  /// The code's resources, sorted once for all its launches.
  struct Needs {
    std::vector<int> memories;  ///< Positions of arguments, or -1 for the scratch buffer.
    std::vector<int> written_textures;
    std::vector<Resource> scalar_arguments;  ///< Sizes, strides and offsets are not among them.
    bool scratch = false;
  };

  /// Throws if the device does not allow the code's group size.
  Variant(DeviceState& device, GeneratedKernel code, SourceLocation location);

  [[nodiscard]] const GeneratedKernel& code() const { return code_; }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  /// The first call takes it from the cache, or has the driver build it.
  [[nodiscard]] Program& program();
  /// Whether the built program can have groups as large as the code's.
  [[nodiscard]] bool fits();
  std::shared_ptr<const Fence> launch(const Dispatch& dispatch);
  [[nodiscard]] Scratch& scratch() { return scratch_; }

 private:
  DeviceState& device_;
  GeneratedKernel code_;
  Needs needs_;
  std::shared_ptr<cache::Programs::Slot> slot_;
  bool is_known_to_fit_ = false;
  Scratch scratch_;
};

/// A kernel's variants on one device: one for each set of launch facts that has been seen.
class Variants {
 public:
  Variants(DeviceState& device, const Kernel& kernel, Target target);

  /// As it was written, for checking arguments.
  [[nodiscard]] const ir::Signature& signature() const { return *signature_; }

  /// Why the kernel cannot write such a tensor at `position`, or nothing.
  [[nodiscard]] const std::string& store_problem(int position, TensorFormat format);

  /// For checked arguments, none of which has such a problem. It lives as long as this object.
  [[nodiscard]] Variant& choose(std::span<const abi::LaunchArgument> arguments,
                                SourceLocation location);
  /// Generates the likeliest one, so that errors of lowering come at once.
  void anticipate();
  /// Builds `variant`. If the compiler chose groups that are too large for the program, gives true,
  /// and `choose` gives variants with smaller ones from now on.
  [[nodiscard]] bool reject(Variant& variant);

 private:
  [[nodiscard]] LaunchFacts without_useless(LaunchFacts facts) const;
  Variant& add(const LaunchFacts& facts);

  DeviceState& device_;
  std::shared_ptr<const ir::Signature> signature_;
  Kernel kernel_;
  Target target_;
  std::int64_t size_limit_;

  std::map<std::pair<int, TensorFormat>, std::string> store_problems_;
  std::vector<std::pair<LaunchFacts, Variant*>> choices_;
  std::list<Variant> variants_;  ///< No two have the same code.
};

}  // namespace tw::runtime
