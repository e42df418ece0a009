#include <algorithm>

#include "analysis/product_results.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Shorter rows are not whole lines of memory either way.
constexpr std::int64_t shortest_staged_row = 16;

class TransposeStager : public Rewriter {
 public:
  TransposeStager(const Function& from, const Target& target)
      : Rewriter{from},
        room_{target.local_memory_bytes / 2},
        padding_bytes_{items_per_group(from) > 1 ? 1 : target.vector_bytes} {}

 private:
  Id rewrite(Id id, Op op) override {
    const int inner_axis = op.code == Opcode::store ? find_transposed_rows(source[id]) : -1;
    if (inner_axis < 0) return keep(id, std::move(op));
    Id& value = op.operands[operand::value];
    const layout::Layout rows = padded_rows(type(value), inner_axis);
    const std::int64_t bytes = rows.storage_size() * bytes_of(source, element(value));
    if (bytes > room_) return add(std::move(op));
    room_ -= bytes;
    const Id staged = variable(type(value), "transposed", {Space::local});
    function()[staged].layout = std::make_shared<layout::Layout>(rows);
    write(staged, value);
    value = read(staged);
    return add(std::move(op));
  }

  /// The tile's axis along which the value was loaded, if it is stored along another. Else -1.
  [[nodiscard]] int find_transposed_rows(const Op& store) const {
    const Id value = store.operands[operand::value];
    const Type& tile = source.type(value);
    if (tile.scope != Scope::group || is_product_result_[value]) return -1;
    const std::vector<OperandLoad> loads = find_operand_loads(source, value);
    const std::vector<AccessAxis>& stored = store.get<Access>().axes;
    if (loads.size() != 1 || stored.empty()) return -1;
    const int from = loads.front().inner_axis;
    const int to = stored.back().tile_axis;
    const bool transposes = from >= 0 && to >= 0 && from != to &&
                            std::min(tile.shape[from], tile.shape[to]) >= shortest_staged_row;
    return transposes ? from : -1;
  }

  [[nodiscard]] layout::Layout padded_rows(const Type& tile, int inner_axis) const {
    const Shape& shape = tile.shape;
    std::vector<layout::Digit> digits;
    for (int axis = 0; axis < rank_of(shape); ++axis) {
      if (axis != inner_axis) digits.push_back({layout::Level::loop, shape[axis], axis, 1});
    }
    digits.push_back({layout::Level::loop,
                      shape[inner_axis] + ceil_div(padding_bytes_, bytes_of(source, tile.element)),
                      inner_axis, 1});
    return layout::Layout{std::move(digits)};
  }

  std::vector<bool> is_product_result_ = find_product_results(source);
  std::int64_t room_;
  /// After each row, it spreads a column over the banks of local memory, or over a cache's sets.
  std::int64_t padding_bytes_;
};

}  // namespace

Function stage_transposes(const Function& function, const Target& target) {
  return TransposeStager{function, target}.run();
}

}  // namespace tw::passes
