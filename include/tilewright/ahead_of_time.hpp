#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "tilewright/device.hpp"
#include "tilewright/kernel_writer.hpp"
#include "tilewright/launch_facts.hpp"
#include "tilewright/tunable.hpp"

namespace tw {

namespace aot {
class HostFunction;
}

TILEWRIGHT_BEGIN_PUBLIC

/// A tensor or a scalar that a generated function passes to a kernel.
using HostOperand = std::variant<TensorOperand, Operand>;
/// What a kernel is passed, in the order of its declarations.
using HostOperands = std::vector<HostOperand>;

/// The arguments of one call: the shape of each tensor, and the value of each scalar.
using Example = std::vector<std::variant<Shape, Scalar>>;

/// Where the results of a `Tuner` are.
struct Tuned {
  std::filesystem::path file;  ///< A tuning file.
  std::string device{};        ///< A part of a device's name, if the file has several.
};

/// Writes one C function for one target: its arguments, and the kernels that it launches. Its
/// values are computed at each call, from sizes, strides and scalar arguments.
class HostWriter {
 public:
  /// The target that this function is for.
  [[nodiscard]] const Target& target() const;

  ///@{
  /// These declare the function's next argument. A tensor with no format is a strided buffer.
  TensorOperand declare_tensor_argument(std::string name, const TensorInfo& info,
                                        SourceLocation location = SourceLocation::current());
  Value declare_scalar_argument(std::string name, DataType type,
                                SourceLocation location = SourceLocation::current());
  ///@}
  /// Declares all that a launch of `kernel` takes.
  HostOperands declare_arguments_of(const Kernel& kernel,
                                    SourceLocation location = SourceLocation::current());

  /// Makes a call fail unless `condition` holds.
  void require(const Operand& condition, const std::string& message = {});
  /// Returns a dense tensor that lasts for one call. Its elements are not set.
  [[nodiscard]] TensorOperand temporary(DataType type, const Coords& shape,
                                        SourceLocation location = SourceLocation::current());
  /// Returns other elements of the memory of `tensor`, from `offset` after its first one up to its
  /// last. With no strides, they are dense.
  [[nodiscard]] TensorOperand view(const TensorOperand& tensor, const Coords& shape,
                                   const Coords& strides = {}, const Operand& offset = 0,
                                   SourceLocation location = SourceLocation::current());
  /// Has each call take one of two ways.
  void if_else(const Operand& condition, const Body& body, const Body& otherwise = {});

  /// Appends a stage. It gets variants for the facts in `variants`, beside the usual ones.
  void launch(const Kernel& kernel, const HostOperands& operands,
              const std::vector<LaunchFacts>& variants = {},
              SourceLocation location = SourceLocation::current());
  /// Appends a stage with the configuration that `Tuner::find` would give for each call's
  /// arguments, or else the defaults.
  template <class Configuration>
  void launch(const Tunable<Configuration>& tunable, const HostOperands& operands,
              const Tuned& tuned, SourceLocation location = SourceLocation::current()) {
    launch_tuned(tunable.space_, operands, tuned, location);
  }
  /// Appends the stages that a launcher chooses for each of `examples`. A call takes them if its
  /// tensors are dense, and its shapes and scalars are that example's. Any other call takes
  /// `otherwise`, or fails if there is none. `make` gets a device of the target, which runs
  /// nothing.
  void replay(const std::function<Launcher(const Device&)>& make, const HostOperands& operands,
              const std::vector<Example>& examples, const Body& otherwise = {},
              SourceLocation location = SourceLocation::current());

 private:
  friend class aot::HostFunction;
  explicit HostWriter(aot::HostFunction& function) : function_{function} {}

  void launch_tuned(const detail::SearchSpace& space, const HostOperands& operands,
                    const Tuned& tuned, SourceLocation location);

  aot::HostFunction& function_;
};

/// The two files of a library in C99.
struct CLibrary {
  std::string header;  ///< The source includes it as NAME.h.
  std::string source;  ///< It needs only OpenCL.
};

/// Turns kernels into C functions at build time, so that a product ships no compiler of ours.
class Generator {
 public:
  /// Adds a function that launches `kernel`, and takes the same arguments.
  void add(std::string name, const Kernel& kernel,
           SourceLocation location = SourceLocation::current());
  /// The same for a kernel that is written for each target.
  void add(std::string name, std::function<Kernel(const Target&)> write,
           SourceLocation location = SourceLocation::current());
  /// Adds a function with any stages. `write` is called for each target.
  void add(std::string name, std::function<void(HostWriter&)> write,
           SourceLocation location = SourceLocation::current());

  /// Returns a library whose names start with `name`. It takes the first of `targets` that suits a
  /// device, so a general one goes last.
  [[nodiscard]] CLibrary generate(const std::string& name, const std::vector<Target>& targets,
                                  SourceLocation location = SourceLocation::current()) const;
  /// The whole of a generator's `main`, for the arguments `FOLDER/NAME.c TARGET...`. It writes that
  /// file and NAME.h, or prints an error, and returns the exit status.
  [[nodiscard]] int run(int argc, const char* const* argv) const;

 private:
  struct Function {
    std::string name;
    std::function<void(HostWriter&)> write;
    SourceLocation location;
  };

  std::vector<Function> functions_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
