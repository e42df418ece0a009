#include "tilewright/kernels/gemm_launcher.hpp"

#include <memory>
#include <tuple>

#include "kernels/cost_model.hpp"
#include "kernels/gemm_plan.hpp"
#include "kernels/memo.hpp"
#include "kernels/products.hpp"
#include "tilewright/stages.hpp"

namespace tw::kernels {
namespace {

bool is_matrix(const Tensor& tensor, std::int64_t rows, std::int64_t columns, bool is_transposed) {
  const Shape& shape = tensor.shape();
  return shape.size() == 2 && shape[is_transposed ? 1 : 0] == rows &&
         shape[is_transposed ? 0 : 1] == columns;
}

/// Chooses the stages of each product, and keeps their kernels.
class GemmStages {
 public:
  GemmStages(Device device, GemmOptions options)
      : device_{std::move(device)}, options_{std::move(options)} {}

  void add_to(const Stages& stages) {
    const Tensor& a = stages.tensor(0);
    const Tensor& b = stages.tensor(1);
    const Shape& c = stages.tensor(2).shape();
    // The kernel refuses any other rank, by name.
    const bool are_matrices = a.shape().size() >= 2 && c.size() >= 2;
    const GemmShape shape =
        are_matrices
            ? GemmShape{c.end()[-2], c.back(), a.shape().end()[options_.transpose_a ? -2 : -1],
                        c.size() > 2 ? c.front() : 1}
            : GemmShape{0, 0, 0};
    const Target& target = device_.target();
    // Shapes that do not match go to the whole kernel, whose errors show the caller's own tensors.
    const bool shapes_match = is_matrix(a, shape.m, shape.k, options_.transpose_a) &&
                              is_matrix(b, shape.k, shape.n, options_.transpose_b);
    const Split<Blocks> split =
        *splits_.get({shape.m, shape.n, shape.k, shape.batch, shapes_match}, [&] {
          return shapes_match ? split_gemm(target, options_, shape)
                              : Split<Blocks>{gemm_blocks(target, options_, shape)};
        });
    const Blocks blocks = split.blocks;
    const std::int64_t parts = split.parts;
    const bool takes_dots = suits_dots(target, options_, shape);

    const SourceLocation location = stages.location();
    if (parts == 1) {
      const auto write = [&] { return gemm(target, options_, shape, location).kernel(blocks); };
      stages.add(launcher(takes_dots ? Role::dots : Role::whole, blocks, write, location),
                 stages.arguments());
      return;
    }
    const Tensor partial =
        stages.temporary(accumulator_of(options_.type), {parts, shape.m, shape.n});
    const auto write_parts = [&] { return gemm_parts(options_, blocks, takes_dots); };
    stages.add(
        launcher(takes_dots ? Role::parts_of_dots : Role::parts, blocks, write_parts, location),
        {a, b, partial});
    const auto write_sum = [&] { return gemm_sum_of_parts(target, options_); };
    std::vector<Argument> arguments;
    arguments.reserve(stages.arguments().size() + 1);
    arguments.assign(stages.arguments().begin(), stages.arguments().end());
    arguments.insert(arguments.begin() + 2, partial);
    stages.add(launcher(Role::sum_of_parts, {}, write_sum, location), arguments);
  }

 private:
  enum class Role : std::uint8_t { whole, dots, parts, parts_of_dots, sum_of_parts };

  template <class Write>
  const Launcher& launcher(Role role, Blocks blocks, const Write& write, SourceLocation location) {
    return launchers_.get({role, blocks.m, blocks.n, blocks.k},
                          [&] { return device_.compile(write_for(location, write)); });
  }

  Device device_;
  GemmOptions options_;
  RecentChoices<std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t, bool>,
                Split<Blocks>>
      splits_;
  Memo<std::tuple<Role, int, int, int>, Launcher> launchers_;
};

Launcher make_gemm_launcher(const Device& device, GemmOptions options, SourceLocation location) {
  (void)gemm(device.target(), options, {}, location);  // It checks the options.
  const auto product = std::make_shared<GemmStages>(device, std::move(options));
  return staged_launcher(
      device, "gemm", dynamic, [product](const Stages& stages) { product->add_to(stages); },
      location);
}

}  // namespace

Gemm::Gemm(const Device& device, GemmOptions options, SourceLocation location)
    : launcher_{make_gemm_launcher(device, std::move(options), location)} {}

std::vector<Argument> Gemm::join(const Tensor& a, const Tensor& b, const Tensor& c,
                                 const std::vector<Argument>& rest) {
  std::vector<Argument> arguments;
  arguments.reserve(3 + rest.size());
  for (const Tensor* matrix : {&a, &b, &c}) arguments.emplace_back(*matrix);
  arguments.insert(arguments.end(), rest.begin(), rest.end());
  return arguments;
}

}  // namespace tw::kernels
