#include <algorithm>
#include <variant>

#include "analysis/product_results.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

using target::MatrixInstruction;
using Family = MatrixInstruction::Family;

/// Of a work-item's 255 registers.
constexpr std::int64_t most_sums = 192;
constexpr std::int64_t comfortable_sums = 128;

class Chooser {
 public:
  Chooser(const Function& function, const Target& target)
      : function_{function}, target_{target}, is_product_result_{find_product_results(function)} {
    function.walk([&](Id id) {
      if (function[id].code != Opcode::matmul || function.type(id).scope != Scope::group) return;
      products_.push_back(id);
      is_chained_ = is_chained_ || is_product_result_[function[id].operands[0]];
    });
  }

  Function choose() && {
    if (!function_.group_size) choose_group_size();
    for (const Id id : products_) choose_instruction(function_[id]);
    return std::move(function_);
  }

 private:
  /// The number of column parts, or why the instruction does not fit.
  using Fit = std::variant<int, std::string>;

  [[nodiscard]] const Type& lhs(const Op& product) const {
    return function_.type(product.operands[0]);
  }

  [[nodiscard]] Fit fit(const MatrixInstruction& row, const Op& product, std::int64_t items) const {
    const std::int64_t rows = product.type.shape[0];
    const std::int64_t columns = product.type.shape[1];
    if (!has(target_, row.family))
      return fmt::format("{} does not have it, or it is switched off", target_.name);
    if (row.operand == f32 && !product.get<Product>().allows_tf32)
      return "it needs Precision::tf32";
    if (rows % row.rows != 0 || columns % 16 != 0 || lhs(product).shape[1] % row.depth != 0) {
      return fmt::format("the tiles must be multiples of {} x 16 x {}", row.rows, row.depth);
    }
    if (row.family == Family::wgmma && columns > row.max_columns) {
      return fmt::format("it has at most {} columns", row.max_columns);
    }
    if (rows * columns > most_sums * items)
      return fmt::format("the sums do not fit the registers of {} work-items", items);

    // Parts that are nearest to square load least, but a result that feeds on needs whole rows.
    const std::int64_t teams = items % row.items == 0 ? items / row.items : 0;
    int best = 0;
    const auto loads = [&](int parts) { return rows / (teams / parts) + columns / parts; };
    for (int parts = 1;
         parts <= (row.family == Family::wgmma ? std::min<std::int64_t>(teams, 1) : teams);
         ++parts) {
      if (teams % parts != 0 || rows % (teams / parts * row.rows) != 0 ||
          columns % (parts * 16) != 0)
        continue;
      if (best == 0 || (!is_chained_ && loads(parts) < loads(best))) best = parts;
    }
    if (best == 0)
      return fmt::format("a group of {} work-items cannot share out the result", items);
    return best;
  }

  /// Takes the size that suits the fastest instruction for the largest product that has one, unless
  /// another of its sizes lets more products use the tensor cores.
  void choose_group_size() {
    std::vector<std::vector<int>> sizes;  // By product.
    std::vector<int> candidates;
    std::int64_t largest = 0;
    for (const Id id : products_) {
      const std::int64_t sums = element_count(function_.type(id).shape);
      if (sizes.emplace_back(suitable_sizes(function_[id])).empty() || sums <= largest) continue;
      candidates = sizes.back();
      largest = sums;
    }
    if (candidates.empty()) return;
    const auto products_suited = [&](int items) {
      return std::ranges::count_if(
          sizes, [&](const std::vector<int>& own) { return std::ranges::count(own, items) > 0; });
    };
    function_.group_size = {*std::ranges::max_element(candidates, {}, products_suited), 1, 1};
  }

  /// The best first.
  [[nodiscard]] std::vector<int> suitable_sizes(const Op& product) const {
    std::vector<int> sizes;
    // Two teams of wgmma take turns on the tensor cores. With mma.sync, few large parts load least.
    const std::int64_t sums = element_count(product.type.shape);
    const bool wants_many = is_chained_ || sums > comfortable_sums * 128;
    for (const MatrixInstruction& row : target::matrix_instructions()) {
      if (row.operand != lhs(product).element) continue;
      const bool many_first = wants_many || row.family == Family::wgmma;
      for (const int items :
           {many_first ? 256 : 128, 384, many_first ? 128 : 256, 192, 96, 64, 32}) {
        const bool is_allowed =
            items <= std::min(target_.max_group_size, target_.max_group_extents[0]) &&
            (items != 384 || sums <= comfortable_sums * items);
        if (is_allowed && std::holds_alternative<int>(fit(row, product, items))) {
          sizes.push_back(items);
        }
      }
    }
    return sizes;
  }

  void choose_instruction(Op& product) {
    const std::string subject =
        fmt::format("line {}: the product of {}{} and {}", product.location.line(),
                    name_of(lhs(product).element), to_string(lhs(product).shape),
                    to_string(function_.type(product.operands[1]).shape));
    std::vector<std::string> reasons;
    std::string choice = "vector multiply-adds";
    const auto table = target::matrix_instructions();
    for (const MatrixInstruction& row : table) {
      if (row.operand != lhs(product).element || !target_.has_inline_ptx) continue;
      const Fit result = fit(row, product, function_.group_size ? items_per_group(function_) : 256);
      if (const auto* reason = std::get_if<std::string>(&result)) {
        reasons.push_back(fmt::format("  not {}: {}", name_of(row.family), *reason));
      } else if (function_.group_size) {
        adopt(product, row, static_cast<int>(&row - table.data()), std::get<int>(result));
        choice = fmt::format("{} {}", name_of(row.family), row.types);
        if (product.get<Product>().inner_axes[0] < 0) choice += ", with its lhs in registers";
        break;
      }
    }
    function_.notes.push_back(subject + " uses " + choice);
    function_.notes.insert(function_.notes.end(), reasons.begin(), reasons.end());
  }

  void adopt(Op& op, const MatrixInstruction& row, int instruction, int column_parts) const {
    auto& product = std::get<Product>(op.attribute);
    product.instruction = instruction;
    product.column_parts = column_parts;
    for (Id& operand : std::span{op.operands}.first(2)) {
      if (!row.negates() || function_[operand].code != Opcode::neg) continue;
      operand = function_[operand].operands[0];
      product.negates = !product.negates;
    }
    if (!row.reads_transposed) return;
    // An operand is stored as it lies in its tensor, so that copying it moves whole lines.
    for (const int position : {0, 1}) {
      const std::vector<OperandLoad> loads = find_operand_loads(function_, op.operands[position]);
      if (!loads.empty() && loads[0].inner_axis >= 0)
        product.inner_axes.at(position) = loads[0].inner_axis;
    }
    if (is_product_result_[op.operands[0]] && column_parts == 1) product.inner_axes[0] = -1;
  }

  Function function_;
  const Target& target_;
  std::vector<bool> is_product_result_;
  std::vector<Id> products_;
  bool is_chained_ = false;
};

}  // namespace

Function choose_matrix_instructions(const Function& function, const Target& target) {
  return Chooser{function, target}.choose();
}

}  // namespace tw::passes
