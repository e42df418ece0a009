#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "fuzz/random.hpp"
#include "fuzz/sample.hpp"
#include "support/types.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::fuzz {
namespace {

/// Writes a kernel around products of the sizes that tensor cores take. All its numbers are whole
/// and small, so its results are exact whatever the order of the sums.
class ProductGenerator {
 public:
  explicit ProductGenerator(std::uint64_t seed) : random_{seed} {}

  Sample generate() && {
    const DataType result_type = is_half(type_) && random_.one_in(3) ? type_ : sum_type_;
    const test::Array memory = add_tensor(result_type, rows_.size, columns_.size,
                                          batches_ > 1 ? Batching::outer : Batching::none);
    const TensorOperand out = declare("out");
    // An argument this large makes every index 64 bits wide.
    if (random_.one_in(12)) scalar_argument(std::int64_t{1} << 40);
    if (random_.one_in(5)) w_.set_group_size({random_.pick({32, 64, 96, 128, 256})});
    Shape tile{rows_.tile, columns_.tile};
    if (batches_ > 1) tile.insert(tile.begin(), 1);
    origin_ = w_.cover(out, tile, Scope::group);

    const Value sums = product();
    store(out, finished(random_.one_in(3) ? chained(sums) : sums));
    return {w_.emit_kernel(), std::move(arguments_), {{"out", memory}}, {}};
  }

 private:
  struct Axis {
    std::int64_t tile;
    std::int64_t size;
  };
  /// Where a tensor has the axis of the batches. All batches of a repeated one are the same memory.
  enum class Batching : std::uint8_t { none, outer, inner, repeated };
  /// What the loop over the depth is like.
  enum class Loop : std::uint8_t {
    plain,
    absent,
    keeps_lhs,
    keeps_rhs,
    changes_sums_before,
    changes_sums_after,
    changes_a_row,
    adds_twice,
    adds_a_pair,
    subtracts,
    widens,
    follows_a_table,
    branches_on_data,
    reduces_an_operand,
    has_a_second_product,
    branches,
    continues,
    shares_with_a_branch,
    breaks_first,
    breaks_on_data,
    breaks,
  };
  /// Loads a tile of a matrix, which its tensor may hold transposed.
  using Loader = std::function<Value(const Operand& row, const Operand& column)>;

  Axis choose_axis(std::int64_t tile, std::int64_t most) {
    if (random_.one_in(30)) tile += random_.pick({-4, 8});
    if (random_.one_in(30)) return {tile, 0};
    const std::int64_t size = random_.between(1, most);
    return {tile, random_.one_in(10) ? size : round_up(size, 16)};
  }

  /// Passes a new tensor, and gives the whole of its memory.
  test::Array add_tensor(DataType type, std::int64_t rows, std::int64_t columns,
                         Batching batching) {
    const std::int64_t unit = random_.one_in(10) ? 1 : 16;
    const std::int64_t step = random_.one_in(20) ? 2 : 1;
    const std::int64_t pitch = columns * step + unit * random_.between(0, 1);
    const std::int64_t offset = unit * random_.between(0, 2);
    std::vector<Scalar> values(offset + batches_ * rows * pitch + 1, 0);
    for (Scalar& value : values) value = random_.between(-whole_bound, whole_bound);
    const test::Array memory{type, {std::ssize(values)}, values};
    Shape shape{rows, columns};
    Shape strides{pitch, step};
    if (batching != Batching::none) {
      const int axis = batching == Batching::inner ? 1 : 0;
      shape.insert(shape.begin() + axis, batches_);
      strides.insert(strides.begin() + axis, batching == Batching::repeated ? 0 : rows * pitch);
    }
    arguments_.emplace_back(memory.view(shape, strides, offset));
    return memory;
  }

  /// Declares the tensor that was passed last.
  TensorOperand declare(std::string name) {
    const auto& array = std::get<test::Array>(arguments_.back());
    Shape shape = array.shape();
    for (std::int64_t& extent : shape) extent = extent > 0 && random_.one_in(4) ? extent : dynamic;
    return w_.declare_tensor_argument(std::move(name), {array.type(), shape});
  }

  Loader add_operand(Axis rows, Axis columns) {
    const bool is_transposed = random_.one_in(2);
    if (is_transposed) std::swap(rows, columns);
    const auto batching = static_cast<Batching>(batches_ > 1 ? random_.between(0, 3) : 0);
    add_tensor(random_.one_in(10) ? random_.pick({f32, i8, f16}) : type_, rows.size, columns.size,
               batching);
    const TensorOperand tensor = declare("in" + std::to_string(arguments_.size()));
    const int treatment = random_.between(0, 19);
    std::optional<TensorOperand> scales;
    if (treatment == 7) {
      add_tensor(type_, 1, columns.size, Batching::none);
      scales = declare("scales" + std::to_string(arguments_.size()));
    }
    return [=, this](const Operand& row, const Operand& column) {
      Coords at = is_transposed ? Coords{column, row} : Coords{row, column};
      Sampler sampler;
      if (batching == Batching::inner) {
        at.insert(at.begin() + 1, origin_.front());
        sampler = sampler.along({0, 2});
      } else if (batching != Batching::none) {
        at.insert(at.begin(), origin_.front());
      }
      Operand& first_line = at[batching == Batching::none ? 0 : 1];
      if (treatment == 4 || treatment == 5) {
        const Value lines = w_.iota({rows.tile, 1}, 0);
        const Value moved = first_line + (treatment == 4 ? lines : lines * 3 % 7);
        if (batching != Batching::inner) first_line = moved;
      }
      if (treatment == 0) sampler = sampler.fill(1);
      if (treatment == 1) sampler = sampler.border(Border::clamp);
      if (treatment == 2) sampler = sampler.mask(w_.iota({columns.tile}, 0) != 3);
      const Value loaded = cast(w_.load(tensor, at, {rows.tile, columns.tile}, sampler), type_);
      const Value tile =
          scales ? loaded * min(max(w_.load(*scales, {0, at.back()}, {1, columns.tile}), 0), 1)
                 : loaded;
      const Value turned = is_transposed ? transpose(tile) : tile;
      if (treatment == 6) return select(w_.iota(turned.shape(), 1) < 9, turned, 0);
      if (treatment == 8) return 1 - turned;
      return treatment == 3 ? turned + 1 : turned;
    };
  }

  [[nodiscard]] const Operand& first_row() const { return origin_[origin_.size() - 2]; }
  [[nodiscard]] const Operand& first_column() const { return origin_.back(); }

  /// Some kernels multiply bytes of two signs, or floats of 8 bits.
  [[nodiscard]] Value product_of(const Value& left, const Value& right) const {
    if (!has_low_bits_ || type_ == f32) return matmul(left, right, precision_);
    if (is_integer(type_)) return matmul(left, cast(right, type_ == i8 ? u8 : i8));
    return matmul(cast(left, small_floats_[0]), cast(right, small_floats_[1]), Precision::fp8);
  }

  Tile add_sums() {
    return w_.declare_tile("sums", {sum_type_, {rows_.tile, columns_.tile}}, random_.between(0, 1));
  }

  Value product() {
    table_ = add_table();
    const Loader lhs = add_operand(rows_, depth_);
    const Loader rhs = add_operand(depth_, columns_);
    const Value start =
        random_.one_in(12) ? scalar_argument(random_.between(-20, 20)) : w_.constant(index, 0);
    const Value end =
        random_.one_in(4) ? w_.constant(index, depth_.size) : scalar_argument(depth_.size);
    if (!random_.one_in(3)) return sum_over_depth(lhs, rhs, start, end);

    Tile total = add_sums();
    w_.for_range(0, scalar_argument(random_.between(0, 3)), 1, [&](const Value& round) {
      if (random_.one_in(3)) {
        const Value left = lhs(first_row(), round * depth_.tile);
        total += product_of(left, rhs(round * depth_.tile, first_column()));
      }
      total += sum_over_depth(lhs, rhs, start, end) + cast(round, sum_type_);
    });
    return total.value();
  }

  Value sum_over_depth(const Loader& lhs, const Loader& rhs, const Value& start, const Value& end) {
    using enum Loop;
    const auto form =
        random_.one_in(3) ? plain : static_cast<Loop>(random_.between(1, static_cast<int>(breaks)));
    const auto multiply = [&](const Value& left, const Operand& k) {
      if (form == widens)
        return matmul(cast(left, sum_type_), cast(rhs(k, first_column()), sum_type_), precision_);
      return product_of(left, rhs(k, first_column()));
    };
    if (form == absent) return multiply(lhs(first_row(), start), start);
    const Value fixed_lhs = lhs(first_row(), 0);
    const Value fixed_rhs = rhs(0, first_column());
    const bool keeps_lhs_too = form == reduces_an_operand && random_.one_in(2);
    Tile sums = add_sums();
    Tile others = add_sums();
    Tile declared = w_.declare_tile("declared", {type_, fixed_lhs.shape()}, 0);
    const auto entry = [&](const Value& k) {
      return cast(w_.load(*table_, {k / depth_.tile}), index);
    };
    const std::int64_t page = random_.pick({depth_.tile, std::int64_t{4}});
    over_depth(start, end, form == continues, [&](const Value& k) {
      declared = lhs(first_row(), form == follows_a_table ? entry(k) * page : k);
      const Value left = form == keeps_lhs || keeps_lhs_too ? fixed_lhs : declared.value();
      const auto accumulate = [&] {
        const Value term = form == keeps_rhs ? product_of(left, fixed_rhs) : multiply(left, k);
        if (form == subtracts) {
          sums -= term;
        } else {
          sums += form == adds_a_pair ? term + multiply(left, k + depth_.tile) : term;
        }
      };
      if (form == changes_sums_before) sums = -sums;
      if (form == breaks_first) w_.if_then(k > depth_.tile, [&] { w_.break_loop(); });
      if (form == breaks_on_data) w_.if_then(entry(k) > 1, [&] { w_.break_loop(); });
      if (form == shares_with_a_branch)
        w_.if_then(k != depth_.tile, [&] { others += multiply(left, k + depth_.tile); });
      if (form == continues) w_.if_then(k == depth_.tile, [&] { w_.continue_loop(); });
      if (form == branches || form == branches_on_data) {
        w_.if_then(form == branches ? k != depth_.tile : entry(k) > 0, accumulate);
      } else {
        accumulate();
      }
      if (form == changes_sums_after) sums = max(sums, 0);
      if (form == changes_a_row) sums.row(9) += 1;
      if (form == adds_twice) sums += multiply(lhs(first_row() + 1, k), k);
      if (form == reduces_an_operand) others += reduce_sum(rhs(k, first_column()), 0);
      if (form == has_a_second_product) others += multiply(left, k - depth_.tile);
      if (form == breaks) w_.if_then(k > depth_.tile, [&] { w_.break_loop(); });
    });
    const bool has_others =
        form == reduces_an_operand || form == has_a_second_product || form == shares_with_a_branch;
    return has_others ? sums - others : sums.value();
  }

  TensorOperand add_table() {
    std::vector<Scalar> entries(6, 0);
    for (Scalar& entry : entries) entry = random_.between(-1, 3);
    arguments_.emplace_back(test::Array{i32, {std::ssize(entries)}, entries});
    return declare("table" + std::to_string(arguments_.size()));
  }

  /// One loop, spelled in one of four ways.
  void over_depth(const Value& start, const Value& end, bool may_continue,
                  const std::function<void(const Value&)>& body) {
    const std::int64_t step = depth_.tile;
    Tile k = w_.declare_tile("k", {index}, start);
    const auto bump = [&] {
      const Value now = k.value();
      if (may_continue) k += step;
      body(now);
      if (!may_continue) k += step;
    };
    switch (random_.between(0, 5)) {
      case 0: w_.while_loop([&] { return k < end; }, bump); break;
      case 1: w_.for_range(start, end, step, [&](const Value& /*unused*/) { bump(); }); break;
      case 2:
        w_.for_range(start - 2 * step, end, 2 * step, [&](const Value& outer) {
          w_.for_range(max(outer, start), min(outer + 2 * step, end), step, body);
        });
        break;
      default: w_.for_range(start, end, step, body);
    }
  }

  void store(const TensorOperand& out, const Value& result) {
    if (random_.one_in(8)) {
      w_.for_range(0, scalar_argument(2), 1,
                   [&](const Value& /*round*/) { w_.store(out, result, origin_); });
      return;
    }
    if (!random_.one_in(4)) {
      w_.store(out, result, origin_);
      return;
    }
    const std::int64_t half = columns_.tile / 2;
    for (const std::int64_t first : {std::int64_t{0}, half}) {
      Coords at = origin_;
      at.back() = first_column() + first;
      const Value part = result.view({0, first}, {rows_.tile, half});
      if (random_.one_in(2)) {
        w_.store(out, part, at);
      } else {
        w_.store(out, transpose(part), at, Sampler{}.along({out.rank() - 1, out.rank() - 2}));
      }
    }
  }

  /// Makes `sums` one operand of another product, with a result of the same shape.
  Value chained(const Value& sums) {
    const Value operand = cast(clamp(sums, 0, whole_bound), type_);
    if (rows_.tile > 64 || random_.one_in(2)) {
      if (columns_.tile > 64) return sums;
      return product_of(operand, add_operand(columns_, columns_)(0, 0));
    }
    return product_of(add_operand(rows_, rows_)(0, 0), operand);
  }

  Value finished(const Value& sums) {
    const int axis = random_.between(0, 1);
    switch (random_.between(0, 11)) {
      case 0: return sums - reduce_max(sums, axis);
      case 1: return sums + reduce_sum(clamp(sums, -99, 99), axis);
      case 2: return sums + cast(argmin(sums, axis), sum_type_);
      case 3: return sums * cast(w_.iota(sums.shape(), axis) % 3, sum_type_);
      case 4:
        return sums + cast(add_operand(rows_, columns_)(first_row(), first_column()), sum_type_);
      case 5: return sums - (axis == 0 ? sums.row(3) : sums.column(5));
      case 6: return sums + folded(sums, axis);
      case 7: return rows_.tile == columns_.tile ? sums + transpose(sums) : sums;
      case 8: return less_maxima_of_parts(sums, axis);
      default: return sums;
    }
  }

  /// Along `axis`, the sums of the products of a tile's two halves.
  static Value folded(const Value& sums, int axis) {
    Shape half = sums.shape();
    Shape middle{0, 0};
    middle[axis] = half[axis] /= 2;
    const Value small = clamp(sums, -9, 9);
    return reduce_sum(small.view({0, 0}, half) * small.view(middle, half), axis);
  }

  Value less_maxima_of_parts(const Value& sums, int axis) {
    Shape split = sums.shape();
    const std::int64_t length = random_.pick({2, 4, 8, 16});
    split[axis] /= length;
    split.insert(split.begin() + axis + 1, length);
    const Value parts = reshape(sums, split);
    return reshape(parts - reduce_max(parts, axis + random_.between(0, 1)), sums.shape());
  }

  Value scalar_argument(std::int64_t value) {
    arguments_.emplace_back(Scalar{value});
    return w_.declare_scalar_argument("n" + std::to_string(arguments_.size()), index);
  }

  Random random_;
  KernelWriter w_{"products"};
  test::Arguments arguments_;
  Coords origin_;
  std::optional<TensorOperand> table_;

  DataType type_ =
      random_.pick({f16, f16, f16, f16, f16, f16, bf16, bf16, i8, i8, u8, u8, f32, f32, f64});
  bool has_low_bits_ = type_ != f64 && random_.one_in(is_integer(type_) ? 2 : 5);
  std::array<DataType, 2> small_floats_{random_.pick({f8e4m3, f8e5m2}),
                                        random_.pick({f8e4m3, f8e5m2})};
  DataType sum_type_ = accumulator_of(type_);
  Precision precision_ = type_ == f32 ? Precision::tf32 : Precision::full;
  std::int64_t batches_ = random_.one_in(5) ? 2 : 1;
  Axis rows_ = choose_axis(random_.pick({16, 32, 48, 64, 64, 64, 128, 128}), 128);
  Axis columns_ = choose_axis(random_.pick({16, 32, 48, 64, rows_.tile > 64 ? 32 : 96}), 80);
  std::int64_t step_ = random_.pick({32, 64, 96, 128}) / static_cast<std::int64_t>(size_of(type_));
  Axis depth_ = choose_axis(step_, 6 * step_);
};

}  // namespace

Sample generate_product_sample(std::uint64_t seed) { return ProductGenerator{seed}.generate(); }

}  // namespace tw::fuzz
