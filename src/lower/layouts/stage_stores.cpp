#include <algorithm>
#include <map>
#include <optional>

#include "analysis/nesting.hpp"
#include "analysis/product_results.hpp"
#include "layout/tensor_cores.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Four neighbouring lanes hold eight elements of a row, which for narrow types is less than this
/// least unit that memory is written in.
constexpr std::int64_t sector_bytes = 32;

/// What a store takes: some views of the element-wise steps on a tile.
struct Epilogue {
  Id store;
  Id result;
  DataType element;  ///< After the steps.
  int inner_axis;    ///< The result's axis that runs along the tensor's innermost one.
  std::vector<Id> steps{};
  std::vector<Id> views{};
};

class StoreStager : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (nesting_.loop_between(no_id, id) != no_id) return keep(id, std::move(op));
    if (op.code == Opcode::variable && op.get<Placement>().queue != Queue::none) {
      std::int64_t& room = spare_elements_[op.type.element];
      room = std::max(room, element_count(op.type.shape) * op.get<Placement>().buffers);
    }
    if (op.code == Opcode::store) {
      const Epilogue epilogue = epilogue_of(id);
      if (gains(epilogue)) op.operands[operand::value] = stage(epilogue);
    }
    return keep(id, std::move(op));
  }

  /// Views commute with element-wise operations whose other operands are scalars.
  [[nodiscard]] Epilogue epilogue_of(Id id) const {
    const Op& store = source[id];
    const std::vector<AccessAxis>& axes = store.get<Access>().axes;
    Epilogue epilogue{id, store.operands[operand::value], element(mapped(store.operands[0])),
                      axes.empty() ? -1 : axes.back().tile_axis};
    while (!is_product_result_[epilogue.result] && epilogue.inner_axis >= 0) {
      const Op& op = source[epilogue.result];
      const auto is_tile = [&](Id operand) { return source.type(operand).is_tile(); };
      if (op.code == Opcode::transpose) {
        epilogue.inner_axis = op.get<Permutation>().order[epilogue.inner_axis];
      } else if (op.code != Opcode::slice && (op.category() != Category::elementwise ||
                                              std::ranges::count_if(op.operands, is_tile) != 1)) {
        break;
      }
      std::vector<Id>& steps = op.category() == Category::view ? epilogue.views : epilogue.steps;
      steps.insert(steps.begin(), epilogue.result);
      epilogue.result = *std::ranges::find_if(op.operands, is_tile);
    }
    return epilogue;
  }

  [[nodiscard]] bool gains(const Epilogue& epilogue) {
    const Type& tile = source.type(epilogue.result);
    if (!is_product_result_[epilogue.result] || tile.scope != Scope::group || tile.rank() != 2)
      return false;
    const std::int64_t bytes = bytes_of(source, epilogue.element);
    return epilogue.inner_axis >= 0 && 8 * bytes < sector_bytes &&
           tile.shape[epilogue.inner_axis] * bytes % sector_bytes == 0 &&
           tile.shape[1 - epilogue.inner_axis] % 8 == 0 &&
           element_count(tile.shape) <= spare_elements_[epilogue.element];
  }

  /// The whole result is staged, once for all the stores that take parts of it.
  Id stage(const Epilogue& epilogue) {
    if (!staged_ || !is_alike(staged_->first, epilogue)) {
      const Id value = apply(epilogue.steps, mapped(epilogue.result));
      const Id staged = variable(type(value), "staged", {Space::local});
      function()[staged].layout = std::make_shared<layout::Layout>(layout::swizzled(
          type(value).shape, epilogue.inner_axis, bytes_of(source, epilogue.element)));
      staged_ = {epilogue, staged};
      write(staged, value);
    }
    return apply(epilogue.views, read(staged_->second));
  }

  [[nodiscard]] bool is_alike(const Epilogue& earlier, const Epilogue& later) const {
    const auto is_same_step = [&](Id a, Id b) {
      const auto is_same_operand = [&](Id x, Id y) {
        return x == y || (source.type(x).is_tile() && source.type(y).is_tile());
      };
      return source[a].code == source[b].code && source[a].attribute == source[b].attribute &&
             source.type(a).element == source.type(b).element &&
             std::ranges::equal(source[a].operands, source[b].operands, is_same_operand);
    };
    return earlier.result == later.result && earlier.inner_axis == later.inner_axis &&
           nesting_.dominates(earlier.store, later.store) &&
           std::ranges::equal(earlier.steps, later.steps, is_same_step);
  }

  Id apply(const std::vector<Id>& steps, Id tile) {
    for (const Id id : steps) {
      Op op = copy_of(id);
      std::ranges::replace_if(op.operands, [&](Id each) { return type(each).is_tile(); }, tile);
      tile = add(std::move(op));
    }
    return tile;
  }

  Nesting nesting_{source};
  std::vector<bool> is_product_result_ = find_product_results(source);
  /// By type: the most that a finished pipeline leaves free.
  std::map<DataType, std::int64_t> spare_elements_;
  std::optional<std::pair<Epilogue, Id>> staged_;  ///< The latest, and its variable.
};

}  // namespace

Function stage_stores(const Function& function, const Target& /*target*/) {
  return StoreStager{function}.run();
}

}  // namespace tw::passes
