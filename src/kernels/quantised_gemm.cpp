#include "kernels/products.hpp"
#include "kernels/quantisation.hpp"
#include "kernels/sums.hpp"
#include "kernels/weights.hpp"
#include "tilewright/kernels/quantised.hpp"

namespace tw::kernels {
namespace {

/// Their words of an interleaved panel make one load of 16 bytes.
constexpr std::int64_t rows_per_item = 4;

/// How a kernel multiplies.
enum class Method : std::uint8_t {
  codes,   ///< It quantises x, and multiplies integers group by group.
  vector,  ///< Each weight is dequantised in registers, and used once.
  matrix,  ///< The dequantised weights are an operand of `matmul`.
};

struct QuantisedProduct {
  QuantisedGemmOptions options;
  std::int64_t depth;
  Method method;
  DataType operands;  ///< Of `Method::matrix`.
  /// For one row of x on a GPU: a work-item takes a few rows of weights, and every so many blocks.
  bool is_by_items;
};

/// A group's rows of x, which are normalised as they are loaded if the options say so.
class Activations {
 public:
  Activations(KernelWriter& w, TensorOperand x, const Value& row, std::int64_t rows)
      : w_{w}, x_{std::move(x)}, row_{row}, rows_{rows} {}

  void normalise(const TensorOperand& scale, const Value& epsilon, std::int64_t at_a_time) {
    const std::int64_t depth = x_.shape()[1];
    const std::int64_t step = largest_divisor(depth, std::max<std::int64_t>(at_a_time / rows_, 32));
    auto squares = w_.declare_tile("squares", {f32, {rows_, step}}, 0);
    w_.for_range(0, depth, step, [&](const Value& k) {
      const Value x = load(k, step);
      squares += x * x;
    });
    const Value factors = rsqrt(reduce_sum(squares, 1) / static_cast<float>(depth) + epsilon);
    // Unlike a tile of the group, a scalar can meet each work-item's own tiles.
    factors_.emplace(rows_ == 1 ? factors.element({0, 0}) : factors);
    scale_.emplace(scale);
  }

  /// In f32.
  [[nodiscard]] Value load(const Operand& k, std::int64_t count) const {
    const Value x = cast(w_.load(x_, {row_, k}, {rows_, count}), f32);
    return factors_ ? x * *factors_ * w_.load(*scale_, {k}, {count}) : x;
  }
  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  KernelWriter& w_;
  TensorOperand x_;
  Value row_;
  std::int64_t rows_;
  std::optional<Value> factors_;
  std::optional<TensorOperand> scale_;
};

/// The same rows in local memory as i8, with a scale and a sum for each group.
class ActivationCodes {
 public:
  ActivationCodes(KernelWriter& w, const Activations& x, std::int64_t depth, std::int64_t group,
                  std::int64_t groups_at_a_time)
      : w_{w},
        rows_{x.rows()},
        group_{group},
        codes_{w.declare_local_tile("codes", {i8, {depth / group, rows_, group}})},
        scales_{w.declare_local_tile("scales", {f32, {depth / group, rows_}})},
        sums_{w.declare_local_tile("sums", {f32, {depth / group, rows_}})} {
    // With one row, neighbouring groups take the place of rows, so that the scales fill vectors.
    const std::int64_t groups = rows_ == 1 ? largest_divisor(depth / group, groups_at_a_time) : 1;
    w.for_range(0, depth / group, groups, [&](const Value& first) {
      const Value values = reshape(x.load(first * group, groups * group), {groups, rows_, group});
      const Value scales = scale_for(largest_bits(values), i8);
      const Value codes = codes_for(values, scales, i8);
      w.store(codes_, codes, {first, 0, 0}, inside_);
      w.store(scales_, reshape(scales, {groups, rows_}), {first, 0}, inside_);
      w.store(sums_, reshape(cast(reduce_sum(codes, -1), f32) * scales, {groups, rows_}),
              {first, 0}, inside_);
    });
    w.barrier();
  }

  /// The product of the group with this number, counted along the row, as [rows, columns].
  [[nodiscard]] Value multiply(const Value& number, const WeightGroup& weights,
                               int zero_point) const {
    const auto column_of = [&](const TensorOperand& tile) {
      return reshape(w_.load(tile, {number, 0}, {rows_}, inside_), {rows_, 1});
    };
    const auto row_of = [](const Value& column) { return cast(transpose(column), f32); };
    const Value codes = w_.load(codes_, {number, 0, 0}, {rows_, group_}, inside_);
    const Value dots = cast(matmul(codes, transpose(weights.codes)), f32) * column_of(scales_);
    const Value levels =
        zero_point == 0 ? dots : dots + column_of(sums_) * static_cast<float>(-zero_point);
    const Value scaled = weights.scale ? levels * row_of(*weights.scale) : levels;
    return weights.offset ? scaled + column_of(sums_) * row_of(*weights.offset) : scaled;
  }

 private:
  KernelWriter& w_;
  std::int64_t rows_;
  std::int64_t group_;
  TensorOperand codes_;
  TensorOperand scales_;
  TensorOperand sums_;
  Sampler inside_ = Sampler{}.border(Border::unchecked);
};

/// Writes the products of a group's rows of x with some rows of weights.
class Multiplier {
 public:
  Multiplier(KernelWriter& w, const QuantisedProduct& how, const Activations& x, Blocks blocks)
      : w_{w}, how_{how}, x_{x}, blocks_{blocks} {
    if (how.method == Method::codes)
      codes_.emplace(w, x, how.depth, how.options.weights.format.group,
                     how.is_by_items ? count_blocks(4096, how.options.weights.format.group) : 16);
  }

  /// Gives [rows of x, `rows`].
  [[nodiscard]] Value multiply(const WeightMatrix& weights, const Value& row,
                               std::int64_t rows) const {
    if (how_.is_by_items) return multiply_by_items(weights, row, rows);
    const BlockFormat& format = weights.format();
    // Only the groups of a block that has a single one are neighbours along K.
    const std::int64_t count =
        codes_ || weights.groups_in_block() > 1
            ? 1
            : largest_divisor(weights.blocks(), count_blocks(blocks_.k, format.weights));
    const std::int64_t length = count * format.group;
    const TileInfo sum{f32, codes_
                                ? Shape{x_.rows(), rows}
                                : Shape{rows, how_.method == Method::vector ? length : x_.rows()}};
    const auto run = [&](const Operand& first, const Operand& end) {
      auto acc = w_.declare_tile("acc", sum, 0);
      w_.for_range(first, end, 1, [&](const Value& step) {
        for (int number = 0; number < weights.groups_in_block(); ++number)
          acc += term(weights, {row, step * count, rows, count, codes_.has_value()}, number);
      });
      return acc.value();
    };
    const Value sums = sum_of_steps(w_, sum, weights.blocks() / count, count * format.weights, run);
    if (codes_) return sums;
    return transpose(how_.method == Method::vector ? reduce_sum(sums, 1) : sums);
  }

 private:
  /// Neighbouring work-items take what lies side by side in memory: rows or blocks.
  [[nodiscard]] Value multiply_by_items(const WeightMatrix& weights, const Value& first_row,
                                        std::int64_t rows) const {
    const std::int64_t sets = rows / rows_per_item;
    const std::int64_t parts = blocks_.k / sets;
    const Value item = w_.local_id(0);
    const Value row = (weights.is_interleaved() ? item % sets : item / parts) * rows_per_item;
    const Value part = weights.is_interleaved() ? item / sets : item % parts;
    auto acc = w_.declare_tile("acc", {f32, {1, rows_per_item}, Scope::item}, 0);
    w_.for_range(part, weights.blocks(), parts, [&](const Value& block) {
      for (int number = 0; number < weights.groups_in_block(); ++number) {
        const WeightGroup own = weights.unpack(
            {.row = first_row + row, .block = block, .rows = rows_per_item, .is_of_item = true},
            number);
        const Value group = block * weights.groups_in_block() + number;
        const int zero_point = weights.format().zero_point;
        acc += codes_ ? codes_->multiply(group, own, zero_point)
                      : multiply_floats(group, own, zero_point);
      }
    });
    const auto sums = w_.declare_local_tile("sums", {f32, {parts, rows}});
    const Sampler inside = Sampler{}.border(Border::unchecked);
    w_.store(sums, acc, {part, row}, inside);
    w_.barrier();
    return reduce_sum(w_.load(sums, {0, 0}, {parts, rows}, inside), 0);
  }

  [[nodiscard]] Value multiply_floats(const Value& number, const WeightGroup& weights,
                                      int zero_point) const {
    const std::int64_t length = weights.codes.shape()[1];
    const std::int64_t step = largest_divisor(length, 32);  // So many stay in registers.
    auto dots = w_.declare_tile("dots", {f32, {rows_per_item, 1}, Scope::item}, 0);
    auto sum = w_.declare_tile("sum", {f32, {1, 1}, Scope::item}, 0);
    for (std::int64_t k = 0; k < length; k += step) {
      const Value x = x_.load(number * length + k, step);
      dots += reduce_sum(
          (cast(weights.codes.view({0, k}, {rows_per_item, step}), f32) - zero_point) * x, 1);
      sum += reduce_sum(x, 1);
    }
    const Value scaled = weights.scale ? dots * cast(*weights.scale, f32) : dots.value();
    return transpose(weights.offset ? scaled + sum * cast(*weights.offset, f32) : scaled);
  }

  /// The weights are the lhs: tensor cores take that from registers, and a CPU packs it row by row.
  [[nodiscard]] Value term(const WeightMatrix& weights, const WeightMatrix::Part& part,
                           int number) const {
    const BlockFormat& format = weights.format();
    const Value group = part.block * weights.groups_in_block() + number;
    if (codes_) return codes_->multiply(group, weights.unpack(part, number), format.zero_point);
    const Value lhs = weights.dequantise(part, number, how_.options.rounds ? how_.operands : f32);
    const Value x = x_.load(group * format.group, part.blocks * format.group);
    if (how_.method == Method::vector) return lhs * x;
    return matmul(cast(lhs, how_.operands), transpose(cast(x, how_.operands)));
  }

  KernelWriter& w_;
  const QuantisedProduct& how_;
  const Activations& x_;
  Blocks blocks_;
  std::optional<ActivationCodes> codes_;
};

bool is_interleaved(const QuantisedGemmOptions& options) {
  return options.weights.layout == WeightLayout::interleaved ||
         (options.gate && options.gate->layout == WeightLayout::interleaved);
}

Kernel write_quantised_gemm(const QuantisedProduct& how, Blocks blocks) {
  const QuantisedGemmOptions& options = how.options;
  KernelWriter w{"quantised_gemm"};
  const auto x = w.declare_tensor_argument("x", {options.type, {dynamic, how.depth}});
  std::vector<WeightMatrix> matrices{{w, "weights", options.weights, how.depth}};
  const auto y = w.declare_tensor_argument("y", any_sizes(f32, 2));
  if (options.gate) matrices.emplace_back(w, "gate", *options.gate, how.depth);
  w.require(x.dim(0) == y.dim(0), "the result needs the rows of x");
  w.require_apart(y, x);
  for (const WeightMatrix& matrix : matrices) {
    matrix.require_rows(y.dim(1));
    matrix.require_apart(y);
  }

  if (how.is_by_items) w.set_group_size({blocks.k});
  const std::int64_t unit =
      how.method == Method::codes || how.is_by_items || is_interleaved(options) ? interleaved_rows
                                                                                : 1;
  const std::int64_t columns = count_blocks(blocks.n, unit) * unit;
  const Coords at = w.cover(y, Shape{blocks.m, columns}, Scope::group);
  Activations activations{w, x, cast(at[0], index), blocks.m};
  if (options.rms_norm) {
    const auto scale = w.declare_tensor_argument("norm_scale", {f32, {how.depth}});
    w.require_apart(y, scale);
    activations.normalise(scale, w.declare_scalar_argument("epsilon", f32),
                          how.is_by_items ? 4096 : 1024);
  }
  const Multiplier multiplier{w, how, activations, blocks};
  const auto store_columns = [&](const Value& first, std::int64_t count) {
    const Value product = multiplier.multiply(matrices[0], first, count);
    const auto gated = [&] {
      const Value gate = multiplier.multiply(matrices[1], first, count);
      return product * (gate * sigmoid(gate));
    };
    w.store(y, options.gate ? gated() : product, {at[0], first});
  };
  if (how.method == Method::codes && !how.is_by_items) {
    // Quantising x once serves many panels of weights.
    w.for_range(0, columns, unit, [&](const Value& column) {
      w.if_then(at[1] + column < y.dim(1), [&] { store_columns(at[1] + column, unit); });
    });
  } else {
    store_columns(cast(at[1], index), columns);
  }
  std::vector<Piece> pieces = options.epilogue;
  pieces.push_back(convert_to(options.result.value_or(options.type)));
  return link_to_stores(w.emit_kernel(), "y", pieces);
}

/// Codes, scales and sums of one row of x.
std::int64_t local_bytes_of_row(const QuantisedGemmOptions& options, std::int64_t depth) {
  return depth + depth / options.weights.format.group * 8;
}

Method choose_method(const Target& target, const QuantisedGemmOptions& options, GemmShape shape) {
  const BlockFormat& format = options.weights.format;
  const bool gate_suits = !options.gate || (options.gate->format.group == format.group &&
                                            multiplies_codes(target, options.gate->format));
  if (options.rounds && multiplies_codes(target, format) && gate_suits &&
      (is_cpu(target) || shape.m == 1) &&
      2 * local_bytes_of_row(options, shape.k) <= target.local_memory_bytes)
    return Method::codes;
  return shape.m == 1 ? Method::vector : Method::matrix;
}

Blocks blocks_for_codes(const Target& target, const QuantisedGemmOptions& options,
                        GemmShape shape) {
  const std::int64_t fitting = target.local_memory_bytes / 2 / local_bytes_of_row(options, shape.k);
  const int rows = rows_for(shape.m, 1, static_cast<int>(std::min<std::int64_t>(fitting, 16)));
  // Each group quantises its rows again, so there are only enough to keep the cores evenly busy.
  constexpr int groups_per_core = 2;
  const std::int64_t shares = count_blocks(std::int64_t{groups_per_core} * target.compute_units,
                                           shape.m < 1 ? 4 : count_blocks(shape.m, rows));
  const std::int64_t columns =
      shape.n < 1 ? 512 : std::min<std::int64_t>(count_blocks(shape.n, shares), 4096);
  return {rows, static_cast<int>(count_blocks(columns, interleaved_rows) * interleaved_rows)};
}

/// Each group quantises x again, so it takes as many rows as leave every unit two groups.
Blocks blocks_for_items(const Target& target, const BlockFormat& format, GemmShape shape) {
  const bool has_many_rows = shape.n < 1 || shape.n >= std::int64_t{64} * target.compute_units;
  const int rows = has_many_rows ? 32 : 16;
  // A work-item should take a few blocks, or one long one.
  const std::int64_t parts = shape.k / std::max(format.weights, has_many_rows ? 256 : 128);
  return {1, rows,
          block_for(parts * rows / rows_per_item, 64, std::min(target.max_group_size, 256))};
}

Blocks quantised_blocks(const Target& target, const QuantisedProduct& how, GemmShape shape) {
  if (how.is_by_items) return blocks_for_items(target, how.options.weights.format, shape);
  if (how.method == Method::codes) return blocks_for_codes(target, how.options, shape);
  if (how.method == Method::vector)
    return is_cpu(target) ? Blocks{1, 16, 32}
                          : Blocks{1, 4, std::min(target.max_group_size, 256) * 2};
  const Blocks turned = product_blocks(target, how.operands, {shape.n, shape.m, shape.k});
  if (is_cpu(target)) return {turned.n, turned.m, turned.k};
  // A gate doubles the accumulators, and a step may be longer than a plain product's.
  const bool halves = how.options.gate || !uses_tensor_cores(target, how.operands);
  const Blocks usual{halves && turned.n > 32 ? turned.n / 2 : turned.n, turned.m, turned.k};
  // Few rows of x leave only the unpacking, whose steps should be long and spread over many groups.
  if (target.has_wgmma && uses_tensor_cores(target, how.operands) && usual.m <= 32)
    return {usual.m, std::min(usual.n, 64), block_for(shape.k, usual.k, 256)};
  if (is_mali(target)) return {std::min(usual.m, 16), std::min(usual.n, 16), usual.k};
  if (is_adreno(target)) return {std::min(usual.m, 32), std::min(usual.n, 32), usual.k};
  if (target.matrix_unit == Target::MatrixUnit::none || !uses_tensor_cores(target, how.operands))
    return usual;
  // A group has a subgroup for each few instructions, and needs many to share out the decoding.
  return {32, block_for(shape.n, 16, 128), usual.k};
}

/// A step takes at least a whole group of weights, which may be far longer than a plain product's.
std::optional<Blocks> fitting_blocks(const Target& target, const QuantisedProduct& how,
                                     GemmShape shape, SourceLocation location) {
  const Blocks usual = quantised_blocks(target, how, shape);
  if (how.method != Method::matrix || is_cpu(target)) return usual;
  for (Blocks blocks = usual; blocks.n > 0; (blocks.m > blocks.n ? blocks.m : blocks.n) /= 2) {
    const auto write = [&] { return write_quantised_gemm(how, blocks); };
    if (has_room_for(write_for(location, write), target)) return blocks;
  }
  return std::nullopt;
}

}  // namespace

Recipe quantised_gemm(const Target& target, const QuantisedGemmOptions& options, GemmShape shape,
                      SourceLocation location) {
  check(options.type == f32 || options.type == f16 || options.type == bf16, location,
        "quantised_gemm takes x in f32, f16 or bf16, not {}", name_of(options.type));
  check_format(options.weights.format, shape.k, location);
  if (options.gate) check_format(options.gate->format, shape.k, location);
  DataType operands = uses_tensor_cores(target, options.type) ? options.type : f32;
  if (options.rounds && operands == f32 && uses_tensor_cores(target, bf16)) operands = bf16;
  QuantisedProduct how{options, shape.k, choose_method(target, options, shape), operands,
                       shape.m == 1 && is_nvidia(target)};
  const std::optional<Blocks> fitting = fitting_blocks(target, how, shape, location);
  if (!fitting) how.method = Method::vector;  // Row by row, nothing is staged.

  const std::string name = fmt::format(
      "quantised_gemm_{}{}{}{}", name_of_weights(options.weights), options.rounds ? "_rounds" : "",
      options.gate ? "_gate_" + name_of_weights(*options.gate) : "",
      options.rms_norm ? "_rms_norm" : "");
  std::vector<int Blocks::*> fixed;
  if (how.method != Method::matrix) fixed = {how.method == Method::codes ? &Blocks::k : &Blocks::m};
  const auto write = [how](Blocks blocks) {
    if (how.method == Method::vector) blocks.m = 1;
    return write_quantised_gemm(how, blocks);
  };
  return keyed_by(make_recipe(name, fitting ? *fitting : quantised_blocks(target, how, shape),
                              write, location, fixed),
                  options.epilogue, any_sizes(f32, 2), location);
}

}  // namespace tw::kernels
