#include <numbers>
#include <optional>

#include "kernels/extremes.hpp"
#include "kernels/streaming.hpp"
#include "kernels/sums.hpp"
#include "tilewright/kernels/decoder.hpp"
#include "tilewright/kernels/reduction.hpp"

namespace tw::kernels {
namespace {

/// Gives a block of the rows from the column at which it starts.
using Block = std::function<Value(const Value& column)>;

/// A group's rows. If they fit one block, each is computed once and kept; otherwise a loop computes
/// the blocks again at each use.
class Rows {
 public:
  Rows(KernelWriter& w, TensorOperand src, Coords origin, Shape tile, bool fit)
      : w_{w},
        src_{std::move(src)},
        origin_{std::move(origin)},
        tile_{std::move(tile)},
        fit_{fit} {}

  [[nodiscard]] Block keep(Block block) const {
    if (!fit_) return block;
    return [kept = block(w_.constant(index, 0))](const Value&) { return kept; };
  }

  [[nodiscard]] Block load(float past_the_end) const { return load(src_, past_the_end); }
  /// Of a tensor of src's shape.
  [[nodiscard]] Block load(const TensorOperand& tensor, float past_the_end) const {
    return keep([=, this](const Value& column) {
      return cast(w_.load(tensor, at(column), tile_, Sampler{}.fill(past_the_end)), type());
    });
  }
  /// Of a tensor with one element for each column.
  [[nodiscard]] Value beside(const TensorOperand& tensor, const Value& column) const {
    return cast(w_.load(tensor, {column}, {tile_.back()}), type());
  }
  /// `block` minus a value for each row, and zeros past the end.
  [[nodiscard]] Block less(const Block& block, const Value& amount) const {
    return [=, this](const Value& column) {
      const Value is_inside = w_.iota({tile_.back()}, 0) < src_.dim(-1) - column;
      return select(is_inside, block(column) - amount, 0);
    };
  }

  [[nodiscard]] Value sum(const Block& block) const {
    const auto run = [&](const Operand& first, const Operand& end) {
      return reduce_sum(fold(block, first, end, 0, std::plus{}), -1);
    };
    if (fit_) return run(0, src_.dim(-1));
    return sum_in_runs(w_, {type(), one_for_each_row()}, {src_.dim(-1), tile_.back()}, run);
  }
  [[nodiscard]] Value mean(const Block& block) const {
    return sum(block) * (1 / cast(src_.dim(-1), type()));
  }
  [[nodiscard]] Value mean_square(const Block& block) const {
    return mean([&](const Value& column) {
      const Value each = block(column);
      return each * each;
    });
  }
  /// It ignores a NaN, which reaches the whole row through a sum.
  [[nodiscard]] Value greatest(const Block& block) const {
    const auto greater = [](const Value& a, const Value& b) { return max(a, b); };
    return reduce_max(fold(block, 0, src_.dim(-1), -infinity, greater), -1);
  }
  /// Of a condition for each row.
  [[nodiscard]] Value any(const Value& condition) const {
    const Value each = cast(condition, i32);
    const bool is_one_row = tile_.size() < 2 || tile_.end()[-2] == 1;
    return (is_one_row ? each : reduce_max(each, -2)).element(Shape(tile_.size(), 0)) > 0;
  }
  void store_block(const TensorOperand& dst, const Value& block, const Value& column) const {
    w_.store(dst, block, at(column));
  }
  void store(const TensorOperand& dst, const Block& block) const {
    const auto store_at = [&](const Value& column) { store_block(dst, block(column), column); };
    if (fit_) {
      store_at(w_.constant(index, 0));
    } else {
      w_.for_range(0, src_.dim(-1), tile_.back(), store_at);
    }
  }

 private:
  [[nodiscard]] DataType type() const { return accumulator_of(src_.type()); }

  [[nodiscard]] Shape one_for_each_row() const {
    Shape shape = tile_;
    shape.back() = 1;
    return shape;
  }

  [[nodiscard]] Coords at(const Value& column) const {
    Coords start = origin_;
    start.back() = column;
    return start;
  }

  [[nodiscard]] Value fold(const Block& block, const Operand& first, const Operand& end,
                           float nothing, const Combiner& combine) const {
    if (fit_) return block(w_.constant(index, 0));
    auto partial = w_.declare_tile("partial", {type(), tile_}, nothing);
    w_.for_range(first, end, tile_.back(),
                 [&](const Value& column) { partial = combine(partial.value(), block(column)); });
    return partial.value();
  }

  KernelWriter& w_;
  TensorOperand src_;
  Coords origin_;
  Shape tile_;
  bool fit_;
};

/// Writes `body` for rows that fit a block and for longer ones. A launch that is known to have
/// short rows is spared the registers of the others.
void for_rows(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst, Blocks blocks,
              const std::function<void(const Rows&)>& body) {
  constexpr int widest_cover = 1 << 20;
  require_same_sizes(w, src, dst);
  const Coords origin =
      w.cover(dst, innermost_tile(dst.rank(), {blocks.m, widest_cover}), Scope::group);
  const Shape tile = innermost_tile(dst.rank(), blocks);
  const Value fit = src.dim(-1) <= blocks.n;
  const auto short_rows = [&] { body(Rows{w, src, origin, tile, true}); };
  const auto long_rows = [&] { body(Rows{w, src, origin, tile, false}); };
  w.specialise(fit, short_rows,
               [&] { w.if_then(fit, short_rows).else_if(origin.back() == 0, long_rows); });
}

Kernel write_softmax(const TensorInfo& info, Blocks blocks) {
  KernelWriter w{"softmax"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto dst = w.declare_tensor_argument("dst", info);
  for_rows(w, src, dst, blocks, [&](const Rows& rows) {
    const Block x = rows.load(-infinity);
    const Value top = rows.greatest(x);
    const Block powers = rows.keep(
        [&](const Value& column) { return exp2((x(column) - top) * std::numbers::log2e); });
    const Value scale = 1 / rows.sum(powers);
    rows.store(dst, [&](const Value& column) { return powers(column) * scale; });
  });
  return w.emit_kernel();
}

Kernel write_log_softmax(const TensorInfo& info, Blocks blocks) {
  KernelWriter w{"log_softmax"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto dst = w.declare_tensor_argument("dst", info);
  for_rows(w, src, dst, blocks, [&](const Rows& rows) {
    const Block x = rows.load(-infinity);
    const Value top = rows.greatest(x);
    const Value logarithm = log(rows.sum(
        [&](const Value& column) { return exp2((x(column) - top) * std::numbers::log2e); }));
    rows.store(dst, [&](const Value& column) { return x(column) - top - logarithm; });
  });
  return w.emit_kernel();
}

struct Moments {
  Value mean;
  Value variance;
};

/// The mean goes first, or a large one would drown the variance.
Moments moments_of(KernelWriter& w, const Rows& rows, const Block& x) {
  const Value rough_mean = rows.mean(x);
  const TileInfo for_each_row{rough_mean.type(), rough_mean.shape()};
  auto mean = w.declare_tile("mean", for_each_row, rough_mean);
  auto variance =
      w.declare_tile("variance", for_each_row, rows.mean_square(rows.less(x, rough_mean)));
  // In a row that hardly varies, the mean's rounding error would pass for the data. It is found
  // again from the distances to an element, which are exact. A sum that overflowed comes here too.
  const Value is_flat = !(variance - mean * mean * 0x1p-14 >= 0);
  w.if_then(rows.any(is_flat), [&] {
    const Value pivot = select(is_flat, rows.greatest(rows.load(-infinity)), 0);
    mean = pivot + rows.mean(rows.less(x, pivot));
    variance = rows.mean_square(rows.less(x, mean.value()));
  });
  return {mean.value(), variance.value()};
}

/// Layer norm, or RMS norm if it neither `centres` nor shifts.
Kernel write_norm(const TensorInfo& info, bool centres, Blocks blocks) {
  KernelWriter w{centres ? "layer_norm" : "rms_norm"};
  const auto src = w.declare_tensor_argument("src", info);
  std::vector per_column{w.declare_tensor_argument("scale", any_sizes(info.type, 1))};
  if (centres) per_column.push_back(w.declare_tensor_argument("shift", any_sizes(info.type, 1)));
  const auto dst = w.declare_tensor_argument("dst", info);
  const Value epsilon = w.declare_scalar_argument("epsilon", accumulator_of(info.type));
  for (const TensorOperand& tensor : per_column)
    w.require(tensor.dim(0) == src.dim(-1), "it needs an element for each column");

  for_rows(w, src, dst, blocks, [&](const Rows& rows) {
    const Block x = rows.load(0);
    const std::optional<Moments> moments =
        centres ? std::optional{moments_of(w, rows, x)} : std::nullopt;
    const Value factor = rsqrt((moments ? moments->variance : rows.mean_square(x)) + epsilon);
    rows.store(dst, [&](const Value& column) {
      const Value centred = moments ? x(column) - moments->mean : x(column);
      const Value scaled = centred * factor * rows.beside(per_column[0], column);
      return centres ? scaled + rows.beside(per_column[1], column) : scaled;
    });
  });
  return w.emit_kernel();
}

Kernel write_add_rms_norm(const TensorInfo& info, Blocks blocks) {
  KernelWriter w{"add_rms_norm"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto residual = w.declare_tensor_argument("residual", info);
  const auto scale = w.declare_tensor_argument("scale", any_sizes(info.type, 1));
  const auto sum = w.declare_tensor_argument("sum", info);
  const auto dst = w.declare_tensor_argument("dst", info);
  const Value epsilon = w.declare_scalar_argument("epsilon", accumulator_of(info.type));
  for (const TensorOperand& tensor : {residual, sum}) require_same_sizes(w, src, tensor);
  w.require(scale.dim(0) == src.dim(-1), "it needs an element for each column");

  for_rows(w, src, dst, blocks, [&](const Rows& rows) {
    // The norm is that of the sum as it is stored.
    const Block x =
        rows.keep([&, a = rows.load(0), b = rows.load(residual, 0)](const Value& column) {
          return cast(cast(a(column) + b(column), info.type), epsilon.type());
        });
    const Value factor = rsqrt(rows.mean_square(x) + epsilon);
    rows.store(dst, [&](const Value& column) {
      const Value own = x(column);
      rows.store_block(sum, own, column);
      return own * factor * rows.beside(scale, column);
    });
  });
  return w.emit_kernel();
}

Recipe row_recipe(const char* name, const Target& target, const TensorInfo& src,
                  const std::function<Kernel(const TensorInfo&, Blocks)>& write,
                  SourceLocation location) {
  check_floats(name, src.type, location);
  check_rank(name, src, 1, 6, location);
  const Traversal how{.reduced_axis = rank_in(src) - 1, .normalises = true};
  const auto with_blocks = [write, info = any_sizes(src.type, rank_in(src))](Blocks blocks) {
    return write(info, blocks);
  };
  return make_recipe(name, streaming_blocks(target, src, how), with_blocks, location, {&Blocks::k});
}

}  // namespace

Recipe softmax(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe("softmax", target, src, write_softmax, location);
}

Recipe log_softmax(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe("log_softmax", target, src, write_log_softmax, location);
}

Recipe add_rms_norm(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe("add_rms_norm", target, src, write_add_rms_norm, location);
}

Recipe layer_norm(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe(
      "layer_norm", target, src,
      [](const TensorInfo& info, Blocks blocks) { return write_norm(info, true, blocks); },
      location);
}

Recipe rms_norm(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe(
      "rms_norm", target, src,
      [](const TensorInfo& info, Blocks blocks) { return write_norm(info, false, blocks); },
      location);
}

}  // namespace tw::kernels
