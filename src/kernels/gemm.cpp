#include <array>
#include <numeric>

#include "kernels/cost_model.hpp"
#include "kernels/gemm_plan.hpp"
#include "kernels/products.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

/// A batch of one broadcasts.
Value batch_in(const TensorOperand& tensor, const Operand& batch) {
  return select(tensor.dim(0) == 1, 0, batch);
}

/// A tensor of scales or zero points, which may be absent.
class Parameters {
 public:
  /// `k_axis` is that of the operand as `matmul` takes it.
  Parameters(KernelWriter& w, const std::string& name, DataType type,
             std::optional<Granularity> grain, const TensorOperand& matrix, int k_axis,
             bool is_transposed)
      : w_{w},
        grain_{grain.value_or(Granularity{})},
        k_axis_{k_axis},
        is_transposed_{is_transposed} {
    if (!grain) return;
    const TensorOperand& tensor =
        tensor_.emplace(w.declare_tensor_argument(name, any_sizes(type, matrix.rank())));
    for (const int axis : {-2, -1}) {
      const std::int64_t block =
          (axis + 2 == k_axis) != is_transposed ? grain->depth : grain->lines;
      w.require(tensor.dim(axis) == (block == dynamic ? w.constant(index, 1)
                                                      : (matrix.dim(axis) + (block - 1)) / block),
                name + " needs an element for each block");
    }
    if (matrix.rank() == 3) w.require(tensor.dim(0) == matrix.dim(0), "the batches differ");
  }

  [[nodiscard]] bool varies_along_k() const { return grain_.depth != dynamic; }

  /// Those of the tile at `at`, as a column for a and a row for b.
  [[nodiscard]] std::optional<Operand> load(const Coords& at, const Operand& k,
                                            Blocks blocks) const {
    if (!tensor_) return {};
    const auto block_of = [&](const Operand& position, std::int64_t block) {
      return block == dynamic ? w_.constant(index, 0) : position / w_.constant(index, block);
    };
    const Shape shape = k_axis_ == 1 ? Shape{blocks.m, 1} : Shape{1, blocks.n};
    const Value lines = at.end()[-1 - k_axis_] + w_.iota(shape, 1 - k_axis_);
    Coords place{block_of(lines, grain_.lines), block_of(k, grain_.depth)};
    if ((k_axis_ == 0) != is_transposed_) place = {place[1], place[0]};
    if (at.size() == 3) place.insert(place.begin(), batch_in(*tensor_, at.front()));
    return w_.load(*tensor_, place);
  }

 private:
  KernelWriter& w_;
  Granularity grain_;
  int k_axis_;
  bool is_transposed_;
  std::optional<TensorOperand> tensor_;
};

/// The operands of one group's part of a product.
class Operands {
 public:
  Operands(KernelWriter& w, const GemmOptions& options, Blocks blocks, bool takes_dots = false)
      : w_{w},
        options_{options},
        blocks_{blocks},
        takes_dots_{takes_dots},
        a_{w.declare_tensor_argument("a", any_sizes(options.type, options.batched ? 3 : 2))},
        b_{w.declare_tensor_argument(
            "b", any_sizes(options.b_type.value_or(options.type), options.batched ? 3 : 2))} {}

  [[nodiscard]] Value depth() const { return a_.dim(options_.transpose_a ? -2 : -1); }

  void require_shapes(const TensorOperand& c) const {
    for (const TensorOperand& operand : {a_, b_}) w_.require_apart(c, operand);
    w_.require(depth() == b_.dim(options_.transpose_b ? -1 : -2),
               "a needs a column for each row of b");
    w_.require(a_.dim(options_.transpose_a ? -1 : -2) == c.dim(-2),
               "the result needs the rows of a");
    w_.require(b_.dim(options_.transpose_b ? -2 : -1) == c.dim(-1),
               "the result needs the columns of b");
    if (!options_.batched) return;
    for (const TensorOperand& operand : {a_, b_})
      w_.require((operand.dim(0) == c.dim(0)) | (operand.dim(0) == 1), "the batches differ");
  }

  /// These two take the origin of the result's tile, and give [m, k] and [k, n].
  [[nodiscard]] Value left(const Coords& at, const Value& k) const {
    return load(a_, at, {at.end()[-2], k}, {blocks_.m, blocks_.k}, options_.transpose_a);
  }
  [[nodiscard]] Value right(const Coords& at, const Value& k) const {
    return load(b_, at, {k, at.back()}, {blocks_.k, blocks_.n}, options_.transpose_b);
  }

  /// Stores the tile at `at` of one of several `parts` of the sum, which take the steps in turn.
  void store_product(const TensorOperand& c, const Coords& at, const Value& part,
                     const Value& parts) const {
    const auto run = [&](const Operand& first, const Operand& end) {
      return product(at, first + part * blocks_.k, end, parts * blocks_.k);
    };
    const auto in_one_run = [&] { w_.store(c, run(0, depth()), at); };
    const auto in_runs = [&] {
      const std::int64_t own_steps = sums_terms() ? steps_per_run : products_per_run(blocks_.k);
      // The bound keeps a run's length within 32 bits.
      const Steps steps{depth(), blocks_.k, own_steps * min(parts, 256)};
      w_.store(c, sum_in_runs(w_, {f32, {blocks_.m, blocks_.n}}, steps, run), at);
    };
    if (c.type() == f32) {
      // Runs keep a second tile of sums, for which the fastest blocks leave no registers.
      const Value terms = depth() / parts / (sums_terms() ? blocks_.k : 1);
      w_.specialise(terms <= longest_sum, in_one_run, in_runs);
    } else {
      in_one_run();
    }
  }

  /// Stores the tile at `at` of the whole sum.
  void store_product(const TensorOperand& c, const Coords& at) const {
    const Value zero = w_.constant(index, 0);
    const auto in_steps = [&] { store_product(c, at, zero, w_.constant(index, 1)); };
    if (!is_vector() || !options_.batched) {
      in_steps();
      return;
    }
    // A small matrix takes one step, whose terms then need no tile to add up in.
    w_.specialise(
        depth() <= blocks_.k, [&] { w_.store(c, sum_along_k(terms_at(at, zero)), at); }, in_steps);
  }

  /// Declares the tensors of scales and zero points, and stores the product that they make.
  void store_quantised(const TensorOperand& c, const Coords& at) const {
    const Parameters a_scales{w_, "a_scales", f32, options_.a.scales, a_, 1, options_.transpose_a};
    const Parameters a_zeros{w_, "a_zero_points",     a_.type(), options_.a.zero_points, a_,
                             1,  options_.transpose_a};
    const Parameters b_scales{w_, "b_scales", f32, options_.b.scales, b_, 0, options_.transpose_b};
    const Parameters b_zeros{w_, "b_zero_points",     b_.type(), options_.b.zero_points, b_,
                             0,  options_.transpose_b};
    const bool is_blockwise = a_scales.varies_along_k() || a_zeros.varies_along_k() ||
                              b_scales.varies_along_k() || b_zeros.varies_along_k();
    if (is_blockwise || accumulator_of(a_.type()) != i32) {
      // Scaling each step also moves its sums out of fp8 tensor cores, before they lose much.
      const TileInfo sum{c.type(), {blocks_.m, blocks_.n}};
      // One factor is free, as a part of the addition. A second can wait for the end.
      const bool scales_last = options_.a.scales && options_.b.scales && !b_scales.varies_along_k();
      const auto run = [&](const Operand& first, const Operand& end) {
        auto acc = w_.declare_tile("acc", sum, 0);
        w_.for_range(first, end, blocks_.k, [&](const Value& k) {
          const std::optional<Operand> p = a_zeros.load(at, k, blocks_);
          const std::optional<Operand> q = b_zeros.load(at, k, blocks_);
          // Past the end of K, a zero stands for nothing only if the other operand's does.
          const Value lhs =
              p && q ? select(k + w_.iota({blocks_.k}, 0) < depth(), left(at, k), *p) : left(at, k);
          acc +=
              matmul({lhs, a_scales.load(at, k, blocks_), p},
                     {right(at, k), scales_last ? std::nullopt : b_scales.load(at, k, blocks_), q},
                     options_.precision);
        });
        return scales_last ? acc * *b_scales.load(at, 0, blocks_) : acc.value();
      };
      w_.specialise(
          depth() <= longest_sum * blocks_.k, [&] { w_.store(c, run(0, depth()), at); },
          [&] { w_.store(c, sum_in_runs(w_, sum, {depth(), blocks_.k}, run), at); });
      return;
    }
    const auto number = [&](const Parameters& each, DataType type, int otherwise) {
      const std::optional<Operand> given = each.load(at, 0, blocks_);
      return given ? cast(*given, type) : w_.constant(type, otherwise);
    };
    const Value sums =
        options_.a.zero_points || options_.b.zero_points
            ? product_with_zero_points(at, number(a_zeros, i32, 0), number(b_zeros, i32, 0))
            : product(at, 0, depth(), blocks_.k);
    w_.store(c,
             c.type() == i32
                 ? sums
                 : cast(sums, f32) * number(a_scales, f32, 1) * number(b_scales, f32, 1),
             at);
  }

  /// (a - p) x (b - q) is a x b - q a - p b + p q, which leaves the product its narrow operands.
  [[nodiscard]] Value product_with_zero_points(const Coords& at, const Value& p,
                                               const Value& q) const {
    auto acc = w_.declare_tile("acc", {i32, {blocks_.m, blocks_.n}}, 0);
    auto rows = w_.declare_tile("rows", {i32, {blocks_.m, 1}}, 0);
    auto columns = w_.declare_tile("columns", {i32, {1, blocks_.n}}, 0);
    w_.for_range(0, depth(), blocks_.k, [&](const Value& k) {
      const Value lhs = left(at, k);
      const Value rhs = right(at, k);
      acc += matmul(lhs, rhs);
      rows += reduce_sum(lhs, 1);
      columns += reduce_sum(rhs, 0);
    });
    return acc - q * rows - p * columns + p * q * cast(depth(), i32);
  }

 private:
  [[nodiscard]] bool is_vector() const { return blocks_.m == 1 || blocks_.n == 1; }
  [[nodiscard]] bool sums_terms() const { return is_vector() || takes_dots_; }
  /// Of the matrix, in a product with a vector.
  [[nodiscard]] bool has_depth_inside() const {
    return blocks_.m == 1 ? options_.transpose_b : !options_.transpose_a;
  }

  [[nodiscard]] Value load(const TensorOperand& tensor, const Coords& origin, Coords at,
                           Shape shape, bool is_transposed) const {
    if (is_transposed) {
      at = {at[1], at[0]};
      shape = {shape[1], shape[0]};
    }
    if (options_.batched) at.insert(at.begin(), batch_in(tensor, origin.front()));
    const Value tile = w_.load(tensor, at, shape);
    return is_transposed ? tw::transpose(tile) : tile;
  }

  [[nodiscard]] Value product(const Coords& at, const Operand& first, const Operand& end,
                              const Operand& step) const {
    if (is_vector()) return vector_product(at, first, end, step);
    if (takes_dots_) return dot_products(at, first, end, step);
    auto acc = w_.declare_tile("acc", {accumulator_of(options_.type), {blocks_.m, blocks_.n}}, 0);
    w_.for_range(first, end, step, [&](const Value& k) {
      const Value lhs = left(at, k);
      acc += matmul(lhs, right(at, k), options_.precision);
    });
    return acc.value();
  }

  /// Each element of the matrix is used once, so nothing is staged: the terms add up where they
  /// are loaded, and K is split among the work-items until the end.
  [[nodiscard]] Value vector_product(const Coords& at, const Operand& first, const Operand& end,
                                     const Operand& step) const {
    const std::int64_t outputs = std::max(blocks_.m, blocks_.n);
    const DataType type = accumulator_of(options_.type);
    auto terms = w_.declare_tile(
        "terms", {type, has_depth_inside() ? Shape{outputs, blocks_.k} : Shape{blocks_.k, outputs}},
        0);
    w_.for_range(first, end, step, [&](const Value& k) { terms += terms_at(at, k); });
    return sum_along_k(terms.value());
  }

  /// Of one step of such a product. They lie as its matrix does.
  [[nodiscard]] Value terms_at(const Coords& at, const Value& k) const {
    const Value lhs = cast(left(at, k), accumulator_of(options_.type));
    const Value rhs = cast(right(at, k), lhs.type());
    return has_depth_inside() ? lhs * tw::transpose(rhs) : tw::transpose(lhs) * rhs;
  }
  [[nodiscard]] Value sum_along_k(const Value& terms) const {
    return reshape(reduce_sum(terms, has_depth_inside() ? 1 : 0), {blocks_.m, blocks_.n});
  }

  /// The same for a few rows, each of which meets every row of b as it is loaded.
  [[nodiscard]] Value dot_products(const Coords& at, const Operand& first, const Operand& end,
                                   const Operand& step) const {
    const DataType type = accumulator_of(options_.type);
    auto terms = w_.declare_tile("terms", {type, {blocks_.m, blocks_.n, blocks_.k}}, 0);
    w_.for_range(first, end, step, [&](const Value& k) {
      const Value lhs = reshape(cast(left(at, k), type), {blocks_.m, 1, blocks_.k});
      terms += lhs * tw::transpose(cast(right(at, k), type));
    });
    return reshape(reduce_sum(terms, 2), {blocks_.m, blocks_.n});
  }

  KernelWriter& w_;
  const GemmOptions& options_;
  Blocks blocks_;
  bool takes_dots_;
  TensorOperand a_;
  TensorOperand b_;
};

DataType sum_type_of(const GemmOptions& options) {
  const DataType type = accumulator_of(options.type);
  return type == i32 && (options.a.scales || options.b.scales) ? f32 : type;
}

std::array<std::optional<Granularity>, 4> granularities_of(const GemmOptions& options) {
  return {options.a.scales, options.a.zero_points, options.b.scales, options.b.zero_points};
}

/// Takes the sums that a kernel stores to c on to the result.
Kernel with_epilogue(const Kernel& kernel, const GemmOptions& options) {
  const std::optional<DataType> result =
      is_float_type(options.type) ? options.result.value_or(options.type) : options.result;
  std::vector<Piece> pieces;
  if (options.alpha) {
    pieces.emplace_back([](PieceWriter& w, const Value& x) {
      return x * w.declare_scalar_argument("alpha", x.type());
    });
  }
  if (options.beta) {
    pieces.emplace_back([&](PieceWriter& w, const Value& x) {
      const Value beta = w.declare_scalar_argument("beta", x.type());
      const Value addend = w.declare_tensor_argument(
          "addend", any_sizes(result.value_or(sum_type_of(options)), options.batched ? 3 : 2));
      return select(beta == 0, x, x + beta * cast(addend, x.type()));
    });
  }
  pieces.insert(pieces.end(), options.epilogue.begin(), options.epilogue.end());
  if (result) pieces.push_back(convert_to(*result));
  return link_to_stores(kernel, "c", pieces);
}

Kernel write_gemm(const GemmOptions& options, Blocks blocks, bool takes_dots) {
  // A step must lie within one block of each kind.
  for (const std::optional<Granularity>& grain : granularities_of(options)) {
    if (grain && grain->depth != dynamic)
      blocks.k = static_cast<int>(std::gcd(blocks.k, grain->depth));
  }
  KernelWriter w{"gemm"};
  const Operands operands{w, options, blocks, takes_dots};
  const auto c =
      w.declare_tensor_argument("c", any_sizes(sum_type_of(options), options.batched ? 3 : 2));
  operands.require_shapes(c);
  const Coords at = w.cover(c, innermost_tile(c.rank(), blocks), Scope::group);
  if (has_parameter_tensors(options)) {
    operands.store_quantised(c, at);
  } else if (options.zero_points) {
    const Value a_zero = w.declare_scalar_argument("a_zero", i32);
    w.store(c,
            operands.product_with_zero_points(at, a_zero, w.declare_scalar_argument("b_zero", i32)),
            at);
  } else {
    operands.store_product(c, at);
  }
  return with_epilogue(w.emit_kernel(), options);
}

std::string name_of_gemm(const GemmOptions& options) {
  const auto part = [](bool is_on, const char* text) { return is_on ? text : ""; };
  std::string quantisation;
  for (int number = 0; const std::optional<Granularity>& grain : granularities_of(options)) {
    constexpr std::array names{"a_scales", "a_zeros", "b_scales", "b_zeros"};
    if (grain)
      quantisation += fmt::format("_{}{}x{}", names.at(number), grain->lines, grain->depth);
    ++number;
  }
  return fmt::format("gemm_{}{}{}{}{}{}{}{}", options.transpose_a ? 't' : 'n',
                     options.transpose_b ? 't' : 'n',
                     part(options.precision == Precision::tf32, "_tf32"),
                     part(options.precision == Precision::fp8, "_fp8"), quantisation,
                     part(options.zero_points, "_zero_points"), part(options.alpha, "_alpha"),
                     part(options.beta, "_beta"));
}

}  // namespace

bool has_parameter_tensors(const GemmOptions& options) {
  return std::ranges::any_of(granularities_of(options),
                             [](const auto& each) { return each.has_value(); });
}

Kernel gemm_parts(const GemmOptions& options, Blocks blocks, bool takes_dots) {
  KernelWriter w{"gemm_parts"};
  const Operands operands{w, options, blocks, takes_dots};
  const auto parts = w.declare_tensor_argument("c", any_sizes(accumulator_of(options.type), 3));
  operands.require_shapes(parts);
  const Coords at = w.cover(parts, innermost_tile(3, blocks), Scope::group);
  operands.store_product(parts, at, cast(at[0], index), parts.dim(0));
  return w.emit_kernel();
}

Kernel gemm_sum_of_parts(const Target& target, const GemmOptions& options) {
  KernelWriter w{"gemm_sum_of_parts"};
  const DataType type = accumulator_of(options.type);
  const Operands operands{w, options, {}};
  const auto parts = w.declare_tensor_argument("parts", any_sizes(type, 3));
  const auto c = w.declare_tensor_argument("c", any_sizes(type, 2));
  operands.require_shapes(c);  // What is refused must not depend on whether the product is split.
  const Coords at = w.cover(c, Shape{1, 4});
  w.store(c, sum_of_parts(w, target, parts, at, 4), at);
  return with_epilogue(w.emit_kernel(), options);
}

Recipe gemm(const Target& target, const GemmOptions& options, GemmShape shape,
            SourceLocation location) {
  const bool is_integer = accumulator_of(options.type) == i32 && size_of(options.type) == 1;
  const bool is_narrow_float = accumulator_of(options.type) == f32 && options.type != f8e8m0;
  check(is_integer || is_narrow_float || options.type == f64, location,
        "gemm takes floats or integers of at most 8 bits, not {}", name_of(options.type));
  check(is_integer || !(options.zero_points || options.a.zero_points || options.b.zero_points),
        location, "gemm has zero points for i8 and u8, not {}", name_of(options.type));
  check(!options.zero_points || !has_parameter_tensors(options), location,
        "beside tensors of scales or zero points, give all zero points as tensors");
  for (const std::optional<Granularity>& grain : granularities_of(options)) {
    const auto is_block = [](std::int64_t extent) { return extent > 0 || extent == dynamic; };
    check(!grain || (is_block(grain->lines) && is_block(grain->depth)), location,
          "the extents of a granularity are positive or dynamic");
  }

  std::vector<int Blocks::*> fixed;
  if (is_with_vector(options, shape)) fixed = {shape.m == 1 ? &Blocks::m : &Blocks::n};
  const bool takes_dots = suits_dots(target, options, shape);
  const Recipe recipe = make_recipe(
      name_of_gemm(options) + (takes_dots ? "_dots" : ""), gemm_blocks(target, options, shape),
      [options, takes_dots](Blocks chosen) { return write_gemm(options, chosen, takes_dots); },
      location, fixed);
  return keyed_by(recipe, options.epilogue,
                  any_sizes(sum_type_of(options), options.batched ? 3 : 2), location);
}

}  // namespace tw::kernels
