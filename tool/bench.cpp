#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include "commands.hpp"
#include "tilewright/kernels.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::tool {
namespace {

using Arguments = std::vector<Argument>;

/// Times kernels on one device.
class Bench {
 public:
  explicit Bench(const Device& device) : device_{device} { target_.gles.index_fits = true; }

  void run() {
    bandwidth_ = measure_bandwidth();
    fmt::print("{}\nA copy moves {:.1f} GB/s. The peaks are those of loops that load nothing.\n\n",
               device_.name(), bandwidth_ / 1e9);
    fmt::print("{:<36}{:>10}{:>10}{:>10}{:>9}\n", "", "ms", "GFLOP/s", "GB/s", "of roof");
    for (const DataType type : {f32, f16}) {
      peak_ = measure_peak(type);
      fmt::print("{:<46}{:>10.1f}\n", fmt::format("peak in {}", name_of(type)), peak_ / 1e9);
      time_products(type);
      time_streams(type);
    }
  }

 private:
  /// Larger than any cache.
  static constexpr std::int64_t stream_rows = 8192;
  static constexpr std::int64_t stream_columns = 4096;

  static double count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{});
  }

  /// Values from -1 to 1. Zeros would let some devices run faster.
  [[nodiscard]] Tensor filled(DataType type, const Shape& shape) const {
    KernelWriter w{"fill"};
    const auto x = w.declare_tensor_argument("x", {type, {dynamic}});
    const auto [at] = w.cover(x, {16});
    const Value hash = cast(at + w.iota({16}, 0), u32) * 2654435761U >> 24U;
    w.store(x, cast(cast(hash, f32) / 128 - 1, type), {at});
    const Tensor tensor = device_.allocate(type, shape);
    device_.compile(w.emit_kernel(),
                    target_)(tensor.view({static_cast<std::int64_t>(count(shape))}, {1}, 0));
    return tensor;
  }

  /// The median of five rounds, each of which is long enough to hide a launch's cost.
  [[nodiscard]] double seconds_of(const Kernel& kernel, const Arguments& arguments) const {
    const Launcher launch = device_.compile(kernel, target_);
    const auto round = [&](int launches) {
      const auto start = std::chrono::steady_clock::now();
      for (int each = 0; each < launches; ++each) launch(arguments);
      device_.wait();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
             launches;
    };
    round(1);
    const auto launches = static_cast<int>(std::clamp(0.03 / round(1), 1.0, 1000.0));
    std::array<double, 5> rounds{};
    for (double& seconds : rounds) seconds = round(launches);
    std::ranges::sort(rounds);
    return rounds[2];
  }

  [[nodiscard]] double measure_bandwidth() const {
    const Shape shape{stream_rows, stream_columns};
    const Kernel copy = kernels::convert(target_, {f32, shape}, f32).kernel();
    return 2 * 4 * count(shape) / seconds_of(copy, {filled(f32, shape), filled(f32, shape)});
  }

  /// Runs `kernel(x, steps)` for ever more steps, until it takes long enough to time.
  [[nodiscard]] double rate_of(const Kernel& kernel, const Tensor& x,
                               double operations_per_step) const {
    for (std::int64_t steps = 16;; steps *= 4) {
      const double seconds = seconds_of(kernel, {x, steps});
      // Some drivers allow no longer loop.
      if (seconds > 0.01 || steps >= 16384)
        return operations_per_step * static_cast<double>(steps) / seconds;
    }
  }

  /// The better of independent multiply-adds, and of a product whose operands stay where they are.
  [[nodiscard]] double measure_peak(DataType type) const {
    const bool is_cpu = target_.kind == Target::Kind::cpu;
    const std::int64_t chains = is_cpu ? target_.vector_bytes / 4 * 12 : 16;
    const Shape items{target_.compute_units * std::int64_t{is_cpu ? 16 : 2048}, chains};
    KernelWriter w{"multiply_adds"};
    const auto x = w.declare_tensor_argument("x", {f32, {dynamic, chains}});
    const Value steps = w.declare_scalar_argument("steps", index);
    const auto [row, column] = w.cover(x, {1, chains});
    Tile value = w.declare_tile("value", {f32, {1, chains}}, 0);
    value = w.load(x, {row, column}, {1, chains});
    w.for_range(0, steps, 1, [&](const Value& /*step*/) { value = fma(value, 0.5F, 0.25F); });
    w.store(x, value, {row, column});
    const double plain = rate_of(w.emit_kernel(), filled(f32, items), 2 * count(items));

    const kernels::Blocks blocks = kernels::product_blocks(target_, type);
    const Shape tiles{std::int64_t{4} * target_.compute_units * blocks.m, blocks.n};
    return std::max(plain, rate_of(resident_product(type, blocks), filled(type, tiles),
                                   2 * count(tiles) * blocks.k));
  }

  static Kernel resident_product(DataType type, kernels::Blocks blocks) {
    KernelWriter w{"resident_product"};
    const auto x = w.declare_tensor_argument("x", {type, {dynamic, blocks.n}});
    const Value steps = w.declare_scalar_argument("steps", index);
    const auto [m, n] = w.cover(x, {blocks.m, blocks.n}, Scope::group);
    const Value lhs = cast(cast(w.iota({blocks.m, blocks.k}, 0) % 7 - 3, f32) / 8, type);
    const Value rhs = cast(cast(w.iota({blocks.k, blocks.n}, 1) % 5 - 2, f32) / 8, type);
    Tile sum = w.declare_tile("sum", {f32, {blocks.m, blocks.n}}, 0);
    w.for_range(0, steps, 1, [&](const Value& /*step*/) { sum += matmul(lhs, rhs); });
    w.store(x, cast(sum, type), {m, n});
    return w.emit_kernel();
  }

  /// The roof is the time that the peak or the bandwidth allows, whichever is longer.
  void report(const std::string& name, const kernels::Recipe& recipe, const Arguments& arguments,
              double operations) const {
    double bytes = 0;
    for (const Argument& argument : arguments) {
      if (const auto* tensor = std::get_if<Tensor>(&argument.value()))
        bytes += count(tensor->shape()) * static_cast<double>(size_of(tensor->type()));
    }
    const double seconds = seconds_of(recipe.kernel(), arguments);
    fmt::print("  {:<34}{:>10.3f}{:>10.1f}{:>10.1f}{:>8.0f}%\n", name, seconds * 1e3,
               operations / seconds / 1e9, bytes / seconds / 1e9,
               100 * std::max(operations / peak_, bytes / bandwidth_) / seconds);
    std::fflush(stdout);
  }

  void time_products(DataType type) const {
    // At the peak, the product takes at most 50 ms.
    std::int64_t n = 256;
    while (n < 4096 && 2 * std::pow(2 * n, 3) / peak_ < 0.05) n *= 2;
    const Shape square{n, n};
    report(fmt::format("gemm, {} cubed", n), kernels::gemm(target_, {type}, {n, n, n}),
           {filled(type, square), filled(type, square), filled(type, square)},
           2 * count({n, n, n}));

    const Shape picture{std::max<std::int64_t>(n * n / (512 * 512), 1), 56, 56, 128};
    const Shape weights{3, 3, 128, 128};
    report(fmt::format("convolution, 3 x 3 on {} pictures", picture[0]),
           kernels::convolution(target_, {type, picture}, weights, {{.padding = {1, 1, 1, 1}}}),
           {filled(type, picture), filled(type, weights), filled(type, picture)},
           2 * count(picture) * 9 * 128);

    const Shape heads{1, n / 128, n, 64};
    const Tensor tokens = filled(type, heads);
    report(fmt::format("attention, {} heads of {}", heads[1], n),
           kernels::attention(target_, {type, heads}, heads),
           {tokens, filled(type, heads), filled(type, heads), filled(type, heads)},
           4 * count(heads) * static_cast<double>(n));
  }

  void time_streams(DataType type) const {
    const TensorInfo rows{type, {stream_rows, stream_columns}};
    const Tensor src = filled(type, rows.shape);
    const Tensor dst = filled(type, rows.shape);
    const Tensor line = filled(type, {stream_columns});
    const double each = count(rows.shape);
    report("matrix by vector", kernels::gemm(target_, {type}, {stream_rows, 1, stream_columns}),
           {src, filled(type, {stream_columns, 1}), filled(type, {stream_rows, 1})}, 2 * each);
    report("add", kernels::binary(target_, rows, {type, {stream_columns}}, kernels::Binary::add),
           {src, line, dst}, each);
    report("softmax", kernels::softmax(target_, rows), {src, dst}, 5 * each);
    report("rms_norm", kernels::rms_norm(target_, rows), {src, line, dst, 1e-5F}, 4 * each);
    report("transpose", kernels::transpose(target_, rows),
           {src, dst.view({stream_columns, stream_rows}, {stream_rows, 1}, 0)}, 0);
  }

  const Device& device_;
  Target target_ = device_.target();
  double bandwidth_ = 0;  ///< In bytes a second.
  double peak_ = 0;       ///< In operations a second, for the type that is being timed.
};

}  // namespace

void bench(const Device& device) { Bench{device}.run(); }

}  // namespace tw::tool
