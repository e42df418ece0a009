#include <algorithm>
#include <variant>

#include "analysis/product_results.hpp"
#include "analysis/products.hpp"
#include "ir/combiner.hpp"
#include "layout/arrangements.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

using target::MatrixFamily;
using target::MatrixInstruction;

/// Accumulators may use three quarters of a work-item's registers, and do best with half.
std::int64_t max_accumulator_registers(const MatrixFamily& family) {
  return (family.registers + 1) * 3 / 4;
}
std::int64_t comfortable_accumulator_registers(const MatrixFamily& family) {
  return (family.registers + 1) / 2;
}

/// Of the groups that a family with its own counts of accumulators gets, if its tiles allow.
constexpr int least_group = 128;
constexpr int largest_group = 1024;

class Chooser {
 public:
  Chooser(const Function& function, const Target& target)
      : function_{function}, target_{target}, is_product_result_{find_product_results(function)} {
    function.walk([&](Id id) {
      if (!has_plain_arithmetic(function[id]) || function.type(id).scope != Scope::group) return;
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

  /// An f16 holds every value of a small float.
  [[nodiscard]] bool takes_types(const MatrixInstruction& row, const Op& product) const {
    const DataType left = lhs(product).element;
    return (row.lhs.element == f16 && is_small_float(left)) ||
           (row.lhs.element == left &&
            row.rhs.element == function_.type(product.operands[1]).element);
  }

  [[nodiscard]] Fit fit(const MatrixInstruction& row, const Op& product, std::int64_t items) const {
    const MatrixFamily& family = *row.family;
    const std::int64_t rows = product.type.shape[0];
    const std::int64_t columns = product.type.shape[1];
    if (!family.is_available(target_) ||
        (row.is_available != nullptr && !row.is_available(target_)))
      return fmt::format("{} does not have it, or it is switched off", target_.name);
    if (row.precision != Precision::full && row.precision != product.get<Product>().precision)
      return row.precision == Precision::tf32 ? "it needs Precision::tf32"
                                              : "fp8 needs Precision::fp8";
    const bool has_whole_subgroups = !function_.group_size || !features_.subgroups_end_with_rows ||
                                     function_.group_size->front() % family.subgroup_size == 0;
    if (!has_whole_subgroups)
      return fmt::format("the group's dimension 0 must be a multiple of {}", family.subgroup_size);
    if (rows % row.m != 0 || columns % family.column_multiple != 0 ||
        lhs(product).shape[1] % row.k != 0) {
      return fmt::format("the tiles must be multiples of {} x {} x {}", row.m,
                         family.column_multiple, row.k);
    }
    if (rows * columns > max_accumulator_registers(family) * items)
      return fmt::format("the accumulator does not fit the registers of {} work-items", items);

    // Square parts load least. A chained product needs whole rows, though, and an instruction that
    // computes whole rows would read its lhs again for each part.
    const bool wants_whole_rows = is_chained_ || family.max_columns > 0;
    const std::int64_t sets = items % family.items() == 0 ? items / family.items() : 0;
    int best = 0;
    const auto loads = [&](int parts) { return rows / (sets / parts) + columns / parts; };
    for (int parts = 1; parts <= sets; ++parts) {
      if (sets % parts != 0 || rows % (sets / parts * row.m) != 0 ||
          !can_split(row, columns, parts))
        continue;
      if (best == 0 || (!wants_whole_rows && loads(parts) < loads(best))) best = parts;
    }
    if (best > 0) return best;
    if (family.max_columns > 0 && columns > family.max_columns)
      return fmt::format("the columns do not split evenly into parts of at most {}",
                         family.max_columns);
    return fmt::format("a group of {} work-items cannot share out the result", items);
  }

  [[nodiscard]] static bool can_split(const MatrixInstruction& row, std::int64_t columns,
                                      int parts) {
    if (columns % (std::int64_t{parts} * row.family->column_multiple) != 0) return false;
    if (row.family->max_columns == 0) return true;
    // One instruction reads a part's whole rhs, which must not start amid a panel and then leave
    // it.
    const std::int64_t part = columns / parts;
    const std::int64_t panel =
        layout::swizzled({row.k, columns}, 1, static_cast<std::int64_t>(size_of(row.rhs.element)))
            .digits()
            .back()
            .extent;
    return part <= row.family->max_columns && (part % panel == 0 || panel % part == 0);
  }

  /// Takes the size that suits the fastest instruction for the largest product that has one, unless
  /// another of its sizes lets more products use a matrix instruction.
  void choose_group_size() {
    std::vector<std::vector<int>> sizes;  // By product.
    std::vector<int> candidates;
    std::int64_t largest = 0;
    for (const Id id : products_) {
      const std::int64_t elements = element_count(function_.type(id).shape);
      if (sizes.emplace_back(suitable_sizes(function_[id])).empty() || elements <= largest)
        continue;
      candidates = sizes.back();
      largest = elements;
    }
    if (candidates.empty()) return;
    const auto products_suited = [&](int items) {
      return std::ranges::count_if(
          sizes, [&](const std::vector<int>& own) { return std::ranges::count(own, items) > 0; });
    };
    function_.group_size = {*std::ranges::max_element(candidates, {}, products_suited), 1, 1};
  }

  /// Whether all that the kernel keeps in registers is one product's accumulator, and loads for it.
  [[nodiscard]] bool is_plain_product() const {
    const Op& product = function_[products_.front()];
    const auto is_loaded = [&](Id operand) {
      const std::vector<OperandLoad> loads = find_operand_loads(function_, operand);
      return loads.size() == 1 && !loads[0].is_converted;
    };
    const auto is_accumulator = [&](const Op& op) {
      return op.code == Opcode::variable && op.type.shape == product.type.shape;
    };
    return products_.size() == 1 && std::ranges::count_if(function_.ops, is_accumulator) == 1 &&
           function_.type(product.operands[2]).is_tile() && is_loaded(product.operands[0]) &&
           is_loaded(product.operands[1]) && !function_.contains(Opcode::reduce);
  }

  /// For a result of so many `elements`, the best first.
  [[nodiscard]] std::vector<int> sizes_to_try(const MatrixFamily& family,
                                              std::int64_t elements) const {
    if (family.plain_accumulators > 0) {
      const std::int64_t enough = std::max<std::int64_t>(
          elements / (is_plain_product() ? family.plain_accumulators : family.crowded_accumulators),
          least_group);
      std::vector<int> sizes;
      for (int items = family.items(); items <= largest_group; items *= 2) sizes.push_back(items);
      // Too few work-items would spill, which is worse than too many.
      std::ranges::sort(sizes, {}, [&](int items) {
        return std::pair{items < enough, std::abs(items - enough)};
      });
      return sizes;
    }
    const std::int64_t comfortable = comfortable_accumulator_registers(family);
    // Asynchronous instructions need two parts, which take turns. Otherwise few large parts load
    // least.
    const bool many_first = is_chained_ || elements > comfortable * 128 || family.is_asynchronous();
    std::vector sizes{many_first ? 256 : 128, 384, many_first ? 128 : 256, 192, 96, 64, 32};
    if (elements > comfortable * 384) std::erase(sizes, 384);
    return sizes;
  }

  /// The best first.
  [[nodiscard]] std::vector<int> suitable_sizes(const Op& product) const {
    std::vector<int> sizes;
    const std::int64_t elements = element_count(product.type.shape);
    for (const MatrixInstruction& row : table_) {
      if (!takes_types(row, product)) continue;
      const MatrixFamily& family = *row.family;
      for (const int items : sizes_to_try(family, elements)) {
        if (items > std::min(target_.max_group_size, target_.max_group_extents[0])) continue;
        const Fit result = fit(row, product, items);
        const int* parts = std::get_if<int>(&result);
        // Where one instruction can compute whole rows, more work-items would only shorten it.
        if (parts != nullptr && (*parts == 1 || product.type.shape[1] > family.max_columns))
          sizes.push_back(items);
      }
    }
    return sizes;
  }

  void choose_instruction(Op& product) {
    const std::string subject = fmt::format(
        "the product of {}{} and {}", name_of(lhs(product).element), to_string(lhs(product).shape),
        to_string(function_.type(product.operands[1]).shape));
    std::string reasons;
    std::string choice = "vector multiply-adds";
    for (const MatrixInstruction& row : table_) {
      if (!takes_types(row, product)) continue;
      const Fit result = fit(row, product, function_.group_size ? items_per_group(function_) : 256);
      if (const auto* reason = std::get_if<std::string>(&result)) {
        reasons += fmt::format("\n  not {}: {}", row.family->name, *reason);
      } else if (function_.group_size) {
        adopt(product, row, std::get<int>(result));
        choice = fmt::format("{} {}", row.family->name, row.spelling);
        if (product.get<Product>().inner_axes[0] < 0) choice += ", with its lhs in registers";
        break;
      }
    }
    if (!table_.empty() && product.get<Product>().instruction == nullptr && reasons.empty())
      reasons = fmt::format("\n  no matrix instruction takes {}", name_of(lhs(product).element));
    add_note(function_.notes, {product.location, subject + " uses " + choice + reasons});
  }

  void adopt(Op& op, const MatrixInstruction& row, int column_parts) const {
    auto& product = std::get<Product>(op.attribute);
    product.instruction = &row;
    product.column_parts = column_parts;
    for (Id& operand : std::span{op.operands}.first(2)) {
      if (!row.negates || function_[operand].code != Opcode::neg) continue;
      operand = function_[operand].operands[0];
      product.negates = !product.negates;
    }
    // An operand is stored as it lies in its tensor, so that copying it moves whole lines.
    for (int position = 0; row.reads_transposed && position < 2; ++position) {
      const std::vector<OperandLoad> loads = find_operand_loads(function_, op.operands[position]);
      const bool is_loaded = !loads.empty() && loads[0].inner_axis >= 0;
      const int as_computed = function_[op.operands[position]].code == Opcode::transpose ? 0 : 1;
      product.inner_axes.at(position) = is_loaded ? loads[0].inner_axis : as_computed;
    }
    if (is_product_result_[op.operands[0]] && column_parts == 1 && takes_result_as_lhs(row))
      product.inner_axes[0] = -1;
  }

  /// Whether a work-item's part of a result is its part of an lhs.
  [[nodiscard]] static bool takes_result_as_lhs(const MatrixInstruction& row) {
    return row.accumulator.layout.provides(row.lhs.layout);
  }

  Function function_;
  const Target& target_;
  std::span<const MatrixInstruction> table_ = target::matrix_instructions(target_);
  target::Features features_ = target::features_of(target_);
  std::vector<bool> is_product_result_;
  std::vector<Id> products_;
  bool is_chained_ = false;
};

}  // namespace

Function choose_matrix_instructions(Function function, const Target& target) {
  if (!has_product(function)) return function;
  return Chooser{function, target}.choose();
}

int subgroup_size_for(const Function& function, const Target& target) {
  for (const Op& op : function.ops) {
    if (op.code == Opcode::matmul && op.get<Product>().instruction != nullptr)
      return op.get<Product>().instruction->family->subgroup_size;
  }
  return target.subgroup_size;
}

}  // namespace tw::passes
