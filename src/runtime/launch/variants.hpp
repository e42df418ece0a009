#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "abi/launch.hpp"
#include "compile/canonical_form.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/memory/allocation.hpp"
#include "tilewright/generated_kernel.hpp"

namespace tw::runtime {

/// The format of the buffer that stands in for a texture which a kernel cannot write.
[[nodiscard]] inline TensorFormat staging_format() { return {Storage::buffer, DataLayout::dhwc4}; }

/// The buffer that a kernel's setup function fills, with TMA descriptors for example.
struct SetupBuffer {
  SetupBuffer(std::shared_ptr<const Allocation> allocation, bool is_lent)
      : allocation{std::move(allocation)}, is_lent{is_lent} {}

  std::shared_ptr<const Allocation> allocation;
  bool is_lent;  ///< It is the host's memory, so its contents do not last between launches.
  UseOrder order;
  /// The tensors that it describes, or nothing if it must be cleared first. `order` guards this.
  std::vector<std::uint64_t> tensors;
};

/// One generated source and its program. Once it is built, any thread may launch it.
class Variant {
 public:
  /// The positions of the arguments behind the code's resources.
  struct Bindings {
    std::vector<int> memories;  ///< In the order of the resources, with -1 for the setup buffer.
    std::vector<int> written_textures;
  };

  /// Throws if the device does not allow the code's group size.
  Variant(DeviceState& device, GeneratedKernel code, SourceLocation location);

  [[nodiscard]] const GeneratedKernel& code() const { return code_; }
  [[nodiscard]] const Bindings& bindings() const { return bindings_; }

  /// Takes the program from the cache, or has the driver build it. Returns whether the program can
  /// run groups as large as the code's.
  [[nodiscard]] bool build();
  [[nodiscard]] Program& program() const { return *cached_->program; }
  std::shared_ptr<const Fence> launch(const Dispatch& dispatch) const {
    return device_.programs().launch(cached_, dispatch);
  }

  [[nodiscard]] std::shared_ptr<SetupBuffer> new_setup_buffer(SourceLocation location) const;
  /// Returns the one for all launches that are not prepared.
  [[nodiscard]] std::shared_ptr<SetupBuffer> shared_setup_buffer(SourceLocation location);

 private:
  DeviceState& device_;
  GeneratedKernel code_;
  Bindings bindings_;
  std::shared_ptr<cache::Programs::Cached> cached_;
  bool is_known_to_fit_ = false;
  std::mutex setup_mutex_;
  std::shared_ptr<SetupBuffer> shared_setup_;
};

/// A kernel's variants on one device: one for each set of launch facts that has been seen.
class Variants {
 public:
  Variants(DeviceState& device, const Kernel& kernel, Target target);

  /// The signature as the user wrote it, against which arguments are checked.
  [[nodiscard]] const ir::Signature& signature() const { return *signature_; }

  /// Returns why the kernel cannot write such a tensor at `position`, or an empty string.
  [[nodiscard]] const std::string& store_problem(int position, TensorFormat format);

  /// Returns the variant for checked arguments that have no store problem. It lives as long as
  /// this object.
  [[nodiscard]] Variant& choose(std::span<const abi::LaunchArgument> arguments,
                                SourceLocation location);
  /// Generates the likeliest variant, so that errors of lowering come at once.
  void anticipate();
  /// Builds `variant`. Returns false if the compiler chose groups that are too large for the built
  /// program: `choose` then gives variants with smaller groups.
  [[nodiscard]] bool build(Variant& variant);

 private:
  [[nodiscard]] LaunchFacts without_useless(LaunchFacts facts) const;
  Variant& add(const LaunchFacts& facts);

  DeviceState& device_;
  std::shared_ptr<const ir::Signature> signature_;
  Kernel kernel_;
  Target target_;
  compile::CanonicalForm canonical_;

  std::map<std::pair<int, TensorFormat>, std::string> store_problems_;
  std::vector<std::pair<LaunchFacts, Variant*>> choices_;
  std::list<Variant> variants_;  ///< No two have the same code.
};

}  // namespace tw::runtime
