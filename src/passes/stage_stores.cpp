#include <map>

#include "layout/tensor_cores.hpp"
#include "passes/analysis/nesting.hpp"
#include "passes/analysis/product_results.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

/// Four neighbouring lanes hold eight elements of a row, which for narrow types is less than this
/// least unit that memory is written in.
constexpr std::int64_t sector_bytes = 32;

class StoreStager : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (nesting_.loop_between(no_id, id) != no_id) return keep(id, std::move(op));
    if (op.code == Opcode::slot && op.get<Storage>().queue != Queue::none) {
      std::int64_t& room = spare_elements_[op.type.element];
      room = std::max(room, element_count(op.type.shape) * op.get<Storage>().buffers);
    }
    if (op.code == Opcode::store && gains(source[id])) {
      Id& value = op.operands[operand::value];
      const Id staged = slot(type(value), "staged", {Space::local});
      const int inner_axis = op.get<Access>().axes.back().tile_axis;
      function()[staged].layout = std::make_shared<layout::Layout>(
          layout::swizzled(type(value).shape, inner_axis, bytes_of(source, element(value))));
      write(staged, value);
      value = read(staged);
    }
    return keep(id, std::move(op));
  }

  [[nodiscard]] bool gains(const Op& store) {
    const Id value = store.operands[operand::value];
    const Type& tile = source.type(value);
    if (!is_product_result_[value] || tile.scope != Scope::group || tile.rank() != 2) return false;
    const std::vector<AccessAxis>& axes = store.get<Access>().axes;
    const int inner_axis = axes.empty() ? -1 : axes.back().tile_axis;
    const std::int64_t bytes = bytes_of(source, tile.element);
    return inner_axis >= 0 && 8 * bytes < sector_bytes &&
           tile.shape[inner_axis] * bytes % sector_bytes == 0 &&
           tile.shape[1 - inner_axis] % 8 == 0 &&
           element_count(tile.shape) <= spare_elements_[tile.element];
  }

  Nesting nesting_{source};
  std::vector<bool> is_product_result_ = find_product_results(source);
  /// By type: the most that a finished pipeline leaves free.
  std::map<DataType, std::int64_t> spare_elements_;
};

}  // namespace

Function stage_stores(const Function& function, const Target& /*target*/) {
  return StoreStager{function}.run();
}

}  // namespace tw::passes
