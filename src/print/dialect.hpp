#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "ir/function.hpp"
#include "print/expression.hpp"
#include "tilewright/resource.hpp"
#include "tilewright/target.hpp"

namespace tw::print {

using Operands = std::vector<Expression>;

/// What a kernel takes from its host, under the names that the source uses.
struct Interface {
  std::vector<Resource> memories;
  std::vector<Resource> scalars;  ///< The members of one block, in order.
  std::string block;              ///< The name of that block,
  std::string block_type;         ///< and of its type.
};

/// How one language spells what C-family languages do not spell alike.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // The parts of the file, from its top.

  /// What must come before all else, even a comment.
  [[nodiscard]] virtual std::string first_line() const { return {}; }
  /// What the operations need. It is asked for after they have been printed.
  [[nodiscard]] virtual std::string prelude() const = 0;
  /// Whole lines: the block of scalars, and whatever else stands outside the entry point.
  [[nodiscard]] virtual std::string file_declarations(const Interface& interface) const = 0;
  /// Whether arrays in local memory stand there too, as constant ones always do.
  [[nodiscard]] virtual bool has_local_arrays_at_file_scope() const { return false; }
  /// The name that the language demands of an entry point, if it does.
  [[nodiscard]] virtual std::string fixed_entry_point() const { return {}; }
  /// All that stands before an entry point's opening brace.
  [[nodiscard]] virtual std::string entry_heading(const std::string& name,
                                                  const Interface& interface,
                                                  std::array<int, 3> group_size) const = 0;
  /// What each entry point starts with, if anything.
  [[nodiscard]] virtual std::string first_statement() const { return {}; }

  // Declarations.

  /// Whether a variable must not have this name.
  [[nodiscard]] virtual bool is_reserved(const std::string& name) const = 0;
  /// Of a scalar or vector variable.
  [[nodiscard]] virtual std::string type_name(const ir::Type& type) const = 0;
  /// Of a variable that never changes.
  [[nodiscard]] virtual std::string fixed_type_name(const ir::Type& type) const {
    return "const " + type_name(type);
  }
  [[nodiscard]] virtual std::string array_declaration(const ir::Op& array,
                                                      const std::string& name) const = 0;
  /// Of a local array on the same bytes as `base`.
  [[nodiscard]] virtual std::string overlay_declaration(const ir::Op& /*array*/,
                                                        const std::string& /*name*/,
                                                        const Expression& /*base*/) const {
    fail_internally("the language cannot overlay arrays");
  }
  /// The line that asks for the next loop to be unrolled, if there is such a line.
  [[nodiscard]] virtual std::string unroll_hint(std::int64_t count) const {
    return "#pragma unroll " + std::to_string(count);
  }

  // Expressions.

  /// Whether `value` can stand within the expression of `user`, without a variable of its own.
  [[nodiscard]] virtual bool may_inline(const ir::Op& /*value*/, const ir::Op& /*user*/) const {
    return true;
  }
  /// A scalar argument, from the member that carries it.
  [[nodiscard]] virtual Expression scalar_argument(DataType /*type*/,
                                                   const std::string& member) const {
    return {member};
  }
  /// `value`, of type `from`, with as many components as `shape` has.
  [[nodiscard]] virtual Expression splat(const Expression& value, const ir::Type& from,
                                         const Shape& shape) const = 0;
  /// Any operation but a declaration, a read, a write and structured control flow. One on the
  /// grid has as its operand the resource that `abi::describe_grid` gives it.
  virtual Expression operation(const ir::Op& op, Operands operands) = 0;
  /// What the setup kernel does for an intrinsic that uses the scratch buffer.
  virtual Expression setup_operation(const ir::Op& /*op*/, const Operands& /*operands*/) {
    expect(false, "the language has no setup kernel");
    return {};
  }
};

[[nodiscard]] std::unique_ptr<Dialect> make_glsl_dialect(const ir::Function& function,
                                                         const Target& target);
[[nodiscard]] std::unique_ptr<Dialect> make_metal_dialect(const ir::Function& function,
                                                          const Target& target);
[[nodiscard]] std::unique_ptr<Dialect> make_opencl_dialect(const ir::Function& function,
                                                           const Target& target);

}  // namespace tw::print
