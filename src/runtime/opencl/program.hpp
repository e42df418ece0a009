#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/opencl/queue.hpp"

namespace tw::runtime::opencl {

class ClProgram final : public Program {
 public:
  /// Builds the source.
  ClProgram(const Queue& queue, const GeneratedKernel& code);
  /// Throws `cl::Error` if the driver refuses the binary.
  ClProgram(const Queue& queue, const GeneratedKernel& code, std::span<const std::byte> binary);
  ~ClProgram() override { queue_.let_go(program_, main_.kernel, setup_.kernel); }

  std::shared_ptr<const Fence> launch(const Dispatch& dispatch) override;
  [[nodiscard]] int group_limit() override;
  [[nodiscard]] std::string report(const GeneratedKernel& code) override;
  [[nodiscard]] std::vector<std::byte> binary() override;

 private:
  /// A kernel, with the arguments that it holds from its last launch. The queue's lock guards it.
  struct Entry {
    cl::Kernel kernel;
    std::vector<std::uint64_t> memories;
    std::vector<std::byte> scalars;
    bool has_scalars = false;

    void bind(const Dispatch& dispatch);
  };

  [[nodiscard]] cl::Program build(const std::string& source, const std::string& name) const;
  void create_kernels(const GeneratedKernel& code);
  [[nodiscard]] std::optional<std::string> ask_ptxas(const GeneratedKernel& code) const;
  [[noreturn]] void explain_failed_launch(const cl::Error& error,
                                          const GeneratedKernel& code) const;

  const Queue& queue_;
  cl::Program program_;
  Entry main_;
  Entry setup_;
};

}  // namespace tw::runtime::opencl
