#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/block_format.hpp"

namespace tw::kernels {

/// Throws unless the format makes sense, and rows of `columns` weights are whole blocks of it.
void check_format(const BlockFormat& format, std::int64_t columns, SourceLocation location);

/// Whether `target` multiplies this format's codes as integers.
[[nodiscard]] bool multiplies_codes(const Target& target, const BlockFormat& format);

/// For a recipe's name.
[[nodiscard]] std::string name_of_weights(const Weights& weights);

/// A matrix of weights among a kernel's arguments.
class WeightMatrix {
 public:
  /// A rectangle of blocks. In an interleaved matrix it is one row, whole panels, or for a
  /// work-item a quarter of a panel.
  struct Part {
    Operand row;
    Operand block;
    std::int64_t rows;
    std::int64_t blocks = 1;
    bool is_inside = false;   ///< Its panels all exist.
    bool is_of_item = false;  ///< Each work-item takes its own.
  };

  /// Declares its tensors.
  WeightMatrix(KernelWriter& w, const std::string& name, Weights weights, std::int64_t columns);

  /// Makes launches check that it has so many rows, and that `result` lies apart from it.
  void require_rows(const Value& rows) const;
  void require_apart(const TensorOperand& result) const;

  [[nodiscard]] const BlockFormat& format() const { return weights_.format; }
  [[nodiscard]] std::int64_t blocks() const { return columns_ / format().weights; }
  [[nodiscard]] int groups_in_block() const { return format().weights / format().group; }

  /// One group of each block, with a row for each block in row-major order.
  [[nodiscard]] WeightGroup unpack(const Part& part, int number) const;
  /// The same weights as [rows, blocks * group], in f32; or in f16 if that is `allowed`, and holds
  /// their scales.
  [[nodiscard]] Value dequantise(const Part& part, int number, DataType allowed = f32) const;
  [[nodiscard]] bool is_interleaved() const { return weights_.layout == WeightLayout::interleaved; }

 private:
  [[nodiscard]] Value load_field(const Part& part, int field, int first, int count) const;
  [[nodiscard]] Value load_interleaved(const Part& part, std::int64_t start, std::int64_t unit,
                                       std::int64_t units) const;

  KernelWriter& w_;
  Weights weights_;
  std::int64_t columns_;
  std::vector<TensorOperand> tensors_;
};

}  // namespace tw::kernels
