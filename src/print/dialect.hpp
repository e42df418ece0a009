#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/function.hpp"
#include "print/expression.hpp"
#include "tilewright/generated_kernel.hpp"
#include "tilewright/target.hpp"

namespace tw::print {

/// How one language spells what C-family languages do not spell alike.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  /// Whether a variable must not have this name.
  [[nodiscard]] virtual bool is_reserved(const std::string& name) const = 0;
  /// Of a scalar or vector variable.
  [[nodiscard]] virtual std::string type_name(const ir::Type& type) const = 0;
  /// `value`, of type `from`, with as many lanes as `shape` has.
  [[nodiscard]] virtual Expression splat(const Expression& value, const ir::Type& from,
                                         const Shape& shape) const = 0;
  /// Any operation but a declaration, a read, a write and structured control flow.
  virtual Expression operation(const ir::Op& op, std::vector<Expression> operands) = 0;
  /// What the setup function does for a `describe_tensor`.
  virtual Expression setup_operation(const ir::Op& op, const std::vector<Expression>& operands) = 0;

  [[nodiscard]] virtual std::string array_declaration(const ir::Op& array,
                                                      const std::string& name) const = 0;
  /// Of a buffer or an image as a parameter, or of a scalar as a member of its block.
  [[nodiscard]] virtual std::string resource_declaration(const Resource& resource) const = 0;
  /// A scalar argument, from the member that carries it.
  [[nodiscard]] virtual Expression scalar_argument(DataType type,
                                                   const std::string& name) const = 0;
  /// What stands before the kernel's name.
  [[nodiscard]] virtual std::string entry_qualifiers(std::array<int, 3> group_size) const = 0;
  /// What each entry point starts with, if anything.
  [[nodiscard]] virtual std::string first_statement() const = 0;
  /// What the operations that were printed need at the top of the file.
  [[nodiscard]] virtual std::string prelude() const = 0;
};

[[nodiscard]] std::unique_ptr<Dialect> make_opencl_dialect(const ir::Function& function,
                                                           const Target& target);

}  // namespace tw::print
