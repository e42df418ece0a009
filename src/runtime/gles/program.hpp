#pragma once

#include <optional>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"
#include "runtime/gles/loop_watch.hpp"

namespace tw::runtime::gles {

/// Compiles and links a compute shader, or throws with the driver's log.
void build_into(const Object& program, const std::string& source);

class GlProgram final : public Program {
 public:
  /// The program is empty until it is built or loaded. The context must be current for all three.
  explicit GlProgram(Context& context);
  void build(const GeneratedKernel& code);
  /// Returns whether the driver accepted the binary.
  [[nodiscard]] bool load(std::span<const std::byte> binary);

  std::shared_ptr<const Fence> launch(const Dispatch& dispatch) override;
  [[nodiscard]] std::string report(const GeneratedKernel& /*code*/) override { return {}; }
  [[nodiscard]] std::vector<std::byte> binary() override;

 private:
  /// Splits the grid into as many dispatches as the driver's limits require.
  void run_grid(const Dispatch& dispatch) const;

  Context& context_;
  Object program_;
  Object scalars_;
  std::optional<LoopWatch> watch_;
};

}  // namespace tw::runtime::gles
