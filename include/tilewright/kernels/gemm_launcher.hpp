#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tilewright/device.hpp"
#include "tilewright/kernels/gemm.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Multiplies matrices of any shape, with the kernels that suit each. If the result has too few
/// blocks to fill the device, it uses split-K: one stage sums parts of K into a temporary, and a
/// second adds those up. Copies share their kernels, and any thread may call it.
class Gemm {
 public:
  /// Each kernel is compiled when a shape first needs it.
  explicit Gemm(const Device& device, GemmOptions options = {},
                SourceLocation location = SourceLocation::current());

  /// Launches the product. `rest` are the arguments that the options add.
  Event operator()(const Tensor& a, const Tensor& b, const Tensor& c,
                   const std::vector<Argument>& rest = {},
                   SourceLocation location = SourceLocation::current()) const {
    return rest.empty() ? launcher_({a, location}, b, c) : launcher_(join(a, b, c, rest), location);
  }

  /// See `Launcher::prepare`.
  [[nodiscard]] PreparedLaunch prepare(const Tensor& a, const Tensor& b, const Tensor& c,
                                       const std::vector<Argument>& rest = {},
                                       SourceLocation location = SourceLocation::current()) const {
    return launcher_.prepare(join(a, b, c, rest), location);
  }
  /// See `Launcher::scratch_bytes`.
  [[nodiscard]] std::int64_t scratch_bytes(
      const Tensor& a, const Tensor& b, const Tensor& c, const std::vector<Argument>& rest = {},
      SourceLocation location = SourceLocation::current()) const {
    return launcher_.scratch_bytes(join(a, b, c, rest), location);
  }
  /// See `Launcher::after`.
  [[nodiscard]] Gemm after(const std::vector<Event>& events) const {
    return Gemm{launcher_.after(events)};
  }
  /// See `Launcher::timed`.
  [[nodiscard]] Gemm timed() const { return Gemm{launcher_.timed()}; }
  /// See `Launcher::with_scratch`.
  [[nodiscard]] Gemm with_scratch(const Tensor& scratch,
                                  SourceLocation location = SourceLocation::current()) const {
    return Gemm{launcher_.with_scratch(scratch, location)};
  }
  /// The same product as a launcher that takes a, b, c and the rest, to be a stage of another.
  [[nodiscard]] const Launcher& launcher() const { return launcher_; }

 private:
  explicit Gemm(Launcher launcher) : launcher_{std::move(launcher)} {}

  [[nodiscard]] static std::vector<Argument> join(const Tensor& a, const Tensor& b, const Tensor& c,
                                                  const std::vector<Argument>& rest);

  Launcher launcher_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
