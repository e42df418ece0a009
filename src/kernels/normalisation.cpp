#include <numbers>

#include "kernels/extremes.hpp"
#include "kernels/sums.hpp"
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

  [[nodiscard]] Block load(float past_the_end) const {
    return keep([=, this](const Value& column) {
      return cast(w_.load(src_, at(column), tile_, Sampler{}.fill(past_the_end)), type());
    });
  }
  /// Of a tensor with one element for each column.
  [[nodiscard]] Value beside(const TensorOperand& tensor, const Value& column) const {
    return cast(w_.load(tensor, {column}, {tile_.back()}), type());
  }
  /// `block` minus a value for each row, and zeros past the end.
  [[nodiscard]] Block less(const Block& block, const Value& amount) const {
    return keep([=, this](const Value& column) {
      const Value is_inside = w_.iota({tile_.back()}, 0) < src_.dim(-1) - column;
      return select(is_inside, block(column) - amount, 0);
    });
  }
  [[nodiscard]] Value length() const { return cast(src_.dim(-1), type()); }

  /// An element of each row. It is the median of three, and so seldom an outlier.
  [[nodiscard]] Value typical() const {
    const auto element = [&](const Value& column) {
      return cast(w_.load(src_, at(column), one_for_each_row()), type());
    };
    const Value first = element(w_.constant(index, 0));
    const Value middle = element(src_.dim(-1) / 2);
    const Value last = element(src_.dim(-1) - 1);
    return clamp(middle, min(first, last), max(first, last));
  }

  [[nodiscard]] Value sum(const Block& block) const {
    const auto run = [&](const Operand& first, const Operand& end) {
      return reduce_sum(fold(block, first, end, 0, std::plus{}), -1);
    };
    if (fit_) return run(0, src_.dim(-1));
    return sum_in_runs(w_, {type(), one_for_each_row()}, {src_.dim(-1), tile_.back()}, run);
  }
  /// It ignores a NaN, which reaches the whole row through a sum.
  [[nodiscard]] Value greatest(const Block& block) const {
    const auto greater = [](const Value& a, const Value& b) { return max(a, b); };
    return reduce_max(fold(block, 0, src_.dim(-1), -infinity, greater), -1);
  }
  void store(const TensorOperand& dst, const Block& block) const {
    const auto store_at = [&](const Value& column) { w_.store(dst, block(column), at(column)); };
    if (fit_) {
      store_at(w_.constant(index, 0));
    } else {
      w_.for_range(0, src_.dim(-1), tile_.back(), store_at);
    }
  }

 private:
  [[nodiscard]] DataType type() const { return sum_type(src_.type()); }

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

/// Writes `body` once for rows that fit a block, and once for longer ones.
void for_rows(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst, Blocks blocks,
              const std::function<void(const Rows&)>& body) {
  constexpr int widest_cover = 1 << 20;
  require_same_sizes(w, src, dst);
  const Coords origin =
      w.cover(dst, innermost_tile(dst.rank(), {blocks.m, widest_cover}), Scope::group);
  const Shape tile = innermost_tile(dst.rank(), blocks);
  w.if_then(src.dim(-1) <= blocks.n, [&] {
     body(Rows{w, src, origin, tile, true});
   }).else_if(origin.back() == 0, [&] { body(Rows{w, src, origin, tile, false}); });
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

/// Layer norm, or RMS norm if it neither `centres` nor shifts.
Kernel write_norm(const TensorInfo& info, bool centres, Blocks blocks) {
  KernelWriter w{centres ? "layer_norm" : "rms_norm"};
  const auto src = w.declare_tensor_argument("src", info);
  std::vector per_column{w.declare_tensor_argument("scale", any_sizes(info.type, 1))};
  if (centres) per_column.push_back(w.declare_tensor_argument("shift", any_sizes(info.type, 1)));
  const auto dst = w.declare_tensor_argument("dst", info);
  const Value epsilon = w.declare_scalar_argument("epsilon", sum_type(info.type));
  for (const TensorOperand& tensor : per_column)
    w.require(tensor.dim(0) == src.dim(-1), "it needs an element for each column");

  for_rows(w, src, dst, blocks, [&](const Rows& rows) {
    Block x = rows.load(0);
    if (centres) {
      // The mean goes first, or a large one would drown the variance. It is taken of the distances
      // from an element, so that a constant row is left with zeros and not with a rounding error.
      x = rows.less(x, rows.typical());
      x = rows.less(x, rows.sum(x) / rows.length());
    }
    const Value squares = rows.sum([&](const Value& column) {
      const Value each = x(column);
      return each * each;
    });
    const Value factor = rsqrt(squares / rows.length() + epsilon);
    rows.store(dst, [&](const Value& column) {
      const Value scaled = x(column) * factor * rows.beside(per_column[0], column);
      return centres ? scaled + rows.beside(per_column[1], column) : scaled;
    });
  });
  return w.emit_kernel();
}

Recipe row_recipe(const char* name, const Target& target, const TensorInfo& src,
                  const std::function<Kernel(const TensorInfo&, Blocks)>& write,
                  SourceLocation location) {
  check_floats(name, src.type, location);
  check_rank(name, src, 1, 6, location);
  const int items = std::min(target.max_group_size, 256);
  const int columns = block_for(src.shape.back(), 8, is_cpu(target) ? 4096 : 16 * items);
  const int rows = rank_in(src) < 2 || is_cpu(target)
                       ? 1
                       : block_for(src.shape.end()[-2], 1, std::max(4 * items / columns, 1));
  const auto with_blocks = [write, info = any_sizes(src.type, rank_in(src))](Blocks blocks) {
    return write(info, blocks);
  };
  return make_recipe(name, {rows, columns}, with_blocks, location, {&Blocks::k});
}

}  // namespace

Recipe softmax(const Target& target, const TensorInfo& src, SourceLocation location) {
  return row_recipe("softmax", target, src, write_softmax, location);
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
