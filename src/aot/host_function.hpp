#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "aot/c_file.hpp"
#include "tilewright/ahead_of_time.hpp"
#include "writer/emitter.hpp"

namespace tw::aot {

/// The C function that plans a call for one target, which is printed as a `HostWriter` is used.
///
/// Its values are those of a kernel that is never emitted. Each of its parameters, temporaries and
/// views is an argument of that kernel, and in C the element of `v` at the same position.
class HostFunction {
 public:
  HostFunction(CFile& file, const std::string& name, Target target);

  [[nodiscard]] HostWriter writer() { return HostWriter{*this}; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] writer::Emitter emitter(std::string_view call, SourceLocation location) const {
    return {call, state_, location};
  }

  [[nodiscard]] std::vector<ir::Argument> parameters() const;
  /// "const tw_tensor* x", or "float x".
  [[nodiscard]] static std::string c_parameter(const ir::Argument& parameter,
                                               std::string_view name);
  /// Defines the function, and returns its name.
  [[nodiscard]] std::string define() const;

  /// Throws if the tensor was made in a branch that has ended.
  [[nodiscard]] int position_of(const writer::Emitter& emit, const TensorOperand& tensor) const;
  [[nodiscard]] const ir::Argument& declared(int position) const {
    return state_->signature.arguments[position];
  }
  /// C that computes a scalar.
  [[nodiscard]] std::string compute(const writer::Emitter& emit, ir::Id value);

  /// Writes a chain of branches. Each of `cases` is a condition in C, and its body.
  void write_cases(const std::vector<std::pair<std::string, Body>>& cases, const Body& otherwise);
  void write_refusal(const std::string& message);

 private:
  friend class tw::HostWriter;

  void write_line(const std::string& line);
  void write_block(const Body& body);
  void check_is_declaring(const writer::Emitter& emit) const;
  void bind_parameter();
  /// Declares a temporary or a view, and returns the `tw_tensor` of its geometry.
  std::pair<TensorOperand, std::string> add_tensor(const writer::Emitter& emit, DataType type,
                                                   const Coords& shape, const Coords& strides,
                                                   const Operand& offset);
  [[nodiscard]] TensorFormat check_tensor(const writer::Emitter& emit,
                                          const ir::Signature& signature, int position,
                                          int given) const;

  CFile& file_;
  Target target_;
  KernelWriter values_;
  std::shared_ptr<detail::WriterState> state_;
  int parameter_count_ = 0;
  std::set<int> in_scope_;
  int depth_ = 1;
  int stages_ = 0;
  int temporaries_ = 0;
  std::string body_;
};

}  // namespace tw::aot
