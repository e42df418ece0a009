#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/function.hpp"
#include "print/expression.hpp"

namespace tw::print {

/// Spells NVIDIA's instructions as calls of small OpenCL C functions that hold inline PTX.
class Ptx {
 public:
  /// The functions' definitions go into `helpers`.
  Ptx(const ir::Function& function, std::set<std::string>& helpers)
      : function_{function}, helpers_{helpers} {}

  /// A shuffle, or an operation of the `ptx` category. `describe_tensor` takes the scratch buffer
  /// as a last operand.
  Expression operation(const ir::Op& op, const std::vector<Expression>& operands);
  /// What the setup function does for a `describe_tensor`.
  Expression write_tensor_map(const ir::Op& op, const std::vector<Expression>& operands);
  /// An even number of floats, rounded to nearest, as the bits of as many f16 or bf16.
  Expression round_in_pairs(DataType half, int width, const Expression& x);

  /// Of f32, flushing a denormal result. The driver's own spends three more instructions on that.
  Expression exp2(int width, const Expression& x);

  /// A flat access to a tensor or a local array, as 1, 2 or 4 `uint`.
  Expression load_words(const ir::Op& op, int words, const Expression& address);
  Expression store_words(const ir::Op& op, int words, const Expression& address,
                         const Expression& value);

  /// The statement that unlocks wgmma and TMA, if the function needs it.
  [[nodiscard]] std::string first_statement() const;

 private:
  Expression define(std::string_view result, const std::string& name, std::string_view parameters,
                    std::string_view body, const std::vector<Expression>& arguments);
  Expression instruction(const std::string& name, std::string_view text);
  Expression mma(const ir::Op& op, const std::vector<Expression>& operands);
  Expression wgmma(const ir::Op& op, const std::vector<Expression>& operands);
  Expression describe(const Expression& address, const ir::Descriptor& descriptor);
  Expression around_products(const ir::Op& op, const Expression& sums);
  Expression copy_tensor(const ir::Op& op, const std::vector<Expression>& operands);

  const ir::Function& function_;
  std::set<std::string>& helpers_;
};

}  // namespace tw::print
