#include <memory>
#include <tuple>

#include "kernels/convolution.hpp"
#include "kernels/memo.hpp"
#include "kernels/products.hpp"
#include "kernels/sums.hpp"
#include "kernels/winograd.hpp"
#include "tilewright/kernels/gemm_launcher.hpp"
#include "tilewright/kernels/launchers.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

/// Takes a convolution's arguments, with the parts after dst.
Kernel write_sum_of_parts(const Convolution& how) {
  KernelWriter w{"convolution_sum_of_parts"};
  const Pictures pictures{w, how};
  const auto parts = w.declare_tensor_argument("parts", any_sizes(pictures.dst.type(), 5));
  const int channels = is_cpu(how.target) ? 64 : 4;
  const Coords at = w.cover(pictures.dst, Shape{1, 1, 1, channels});
  w.store(pictures.dst, sum_of_parts(w, how.target, parts, at, channels), at);
  return w.emit_kernel();
}

std::vector<Argument> with_after_dst(const Stages& stages, const Tensor& temporary) {
  std::vector<Argument> arguments;
  arguments.reserve(stages.arguments().size() + 1);
  arguments.assign(stages.arguments().begin(), stages.arguments().end());
  arguments.insert(arguments.begin() + 3, temporary);
  return arguments;
}

/// Chooses the stages of each launch, and keeps their kernels.
class ConvolutionStages {
 public:
  ConvolutionStages(Device device, ConvolutionOptions options)
      : device_{std::move(device)}, options_{std::move(options)} {}

  void add_to(const Stages& stages) {
    const Tensor& src = stages.tensor(0);
    const Tensor& weights = stages.tensor(1);
    const Tensor& dst = stages.tensor(2);
    const bool is_plain = dst.format() == TensorFormat{};
    const auto choice =
        choices_.get({src.type(), src.shape(), weights.shape(), dst.shape(), is_plain}, [&] {
          return choose({device_.target(),
                         {src.type(), src.shape(), dst.format()},
                         weights.shape(),
                         options_,
                         stages.location()},
                        is_plain ? dst.shape() : Shape{}, stages.location());
        });
    (*choice)(stages);
  }

 private:
  using Choice = std::function<void(const Stages&)>;
  enum class Role : std::uint8_t {
    whole,
    parts,
    sum_of_parts,
    weight_terms,
    picture_terms,
    sums_of_terms
  };

  /// A dst of another shape goes to the whole kernel, whose errors show the caller's own tensors.
  Choice choose(const Convolution& how, const Shape& dst, SourceLocation location) {
    const auto blocks_for = [&](GemmShape shape) { return dense_blocks(how, shape); };
    Split<Blocks> split{how.is_direct() ? direct_blocks(how) : blocks_for(how.as_product())};
    // A last stage takes one more tensor, which OpenGL ES may be unable to bind.
    if (dst == how.likely_dst && options_.groups == 1 && is_float_type(how.type) &&
        how.target.api == Target::Api::opencl) {
      split = split_product(how.target, how.type, how.as_product(), blocks_for);
      if (winograd::beats(how, split.cycles)) return by_winograd(how, location);
    }
    // A part is summed in one run.
    if (split.parts > 1 && how.as_product().k > split.parts * longest_sum)
      split = {blocks_for(how.as_product())};
    const Blocks blocks = split.blocks;
    if (split.parts == 1) {
      const auto write = [&] { return write_convolution(how, blocks); };
      return [whole = launcher(Role::whole, how, write, location, blocks)](const Stages& stages) {
        stages.add(whole, stages.arguments());
      };
    }
    Shape shape = dst;
    shape.insert(shape.begin(), split.parts);
    const Launcher parts = launcher(
        Role::parts, how, [&] { return write_dense(how, blocks, true); }, location, blocks);
    const Launcher sum = launcher(
        Role::sum_of_parts, how, [&] { return how.with_epilogue(write_sum_of_parts(how)); },
        location);
    return [=, type = accumulator_of(how.type)](const Stages& stages) {
      const Tensor partial = stages.temporary(type, shape);
      stages.add(parts, {stages.tensor(0), stages.tensor(1), partial});
      stages.add(sum, with_after_dst(stages, partial));
    };
  }

  Choice by_winograd(const Convolution& how, SourceLocation location) {
    using winograd::terms;
    const Launcher of_weights = launcher(
        Role::weight_terms, how, [&] { return winograd::write_weight_terms(how); }, location);
    const Launcher of_picture = launcher(
        Role::picture_terms, how, [&] { return winograd::write_picture_terms(how); }, location);
    const Launcher sums = launcher(
        Role::sums_of_terms, how,
        [&] { return how.with_epilogue(winograd::write_sums_of_terms(how)); }, location);
    const Launcher multiply = products_.get(how.type, [&] {
      return Gemm{device_, {.type = how.type, .batched = true}, location}.launcher();
    });
    return [=](const Stages& stages) {
      const auto as_matrices = [](const Tensor& tensor) {
        const Shape& shape = tensor.shape();
        const std::int64_t rows = shape[1] * shape[2] * shape[3];
        return tensor.view({terms, rows, shape[4]}, {rows * shape[4], shape[4], 1}, 0);
      };
      const Tensor filters = stages.temporary(how.type, {terms, how.weights[2], how.weights[3]});
      const Tensor tiles =
          stages.temporary(how.type, winograd::shape_of_terms(how, how.weights[2]));
      const Tensor products =
          stages.temporary(how.type, winograd::shape_of_terms(how, how.weights[3]));
      stages.add(of_weights, {stages.tensor(1), filters});
      stages.add(of_picture, {stages.tensor(0), tiles});
      stages.add(multiply, {as_matrices(tiles), filters, as_matrices(products)});
      stages.add(sums, with_after_dst(stages, products));
    };
  }

  Launcher launcher(Role role, const Convolution& how, const std::function<Kernel()>& write,
                    SourceLocation location, Blocks blocks = {}) {
    const Patch patch = how.is_direct() ? Patch{} : patch_for(how, blocks);
    const bool skips = !how.is_direct() && skips_padding(how, patch);
    return launchers_.get({role, how.type, how.weights, patch, skips, blocks.m, blocks.n, blocks.k},
                          [&] { return device_.compile(write_for(location, write)); });
  }

  Device device_;
  ConvolutionOptions options_;
  RecentChoices<std::tuple<DataType, Shape, Shape, Shape, bool>, Choice> choices_;
  Memo<std::tuple<Role, DataType, Shape, Patch, bool, int, int, int>, Launcher> launchers_;
  Memo<DataType, Launcher> products_;
};

}  // namespace

Launcher convolution_launcher(const Device& device, ConvolutionOptions options,
                              SourceLocation location) {
  const auto convolution = std::make_shared<ConvolutionStages>(device, std::move(options));
  return staged_launcher(
      device, "convolution", dynamic,
      [convolution](const Stages& stages) { convolution->add_to(stages); }, location);
}

}  // namespace tw::kernels
