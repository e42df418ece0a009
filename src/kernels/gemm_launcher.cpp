#include "tilewright/kernels/gemm_launcher.hpp"

#include <algorithm>

#include <map>
#include <mutex>
#include <tuple>

#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

/// A part of fewer steps would not repay the second launch.
constexpr std::int64_t least_depth_of_part = 512;

}  // namespace

struct Gemm::State {
  enum class Step : std::uint8_t { whole, parts, sum_of_parts };

  template <class Write>
  Launcher launcher(Step step, Blocks blocks, const Write& write) {
    const std::tuple key{step, blocks.m, blocks.n, blocks.k};
    const auto known = launchers.find(key);
    return (known != launchers.end() ? known
                                     : launchers.emplace(key, device.compile(write())).first)
        ->second;
  }

  [[nodiscard]] std::int64_t count_parts(GemmShape shape, Blocks blocks) const {
    const std::int64_t groups = count_blocks(shape.m, blocks.m) * count_blocks(shape.n, blocks.n);
    if (options.batched || options.zero_points || groups == 0) return 1;
    return std::max<std::int64_t>(
        std::min(device.target().compute_units / groups,
                 shape.k / std::max<std::int64_t>(least_depth_of_part, blocks.k)),
        1);
  }

  /// A view of memory that every split product uses in turn.
  Tensor room_for(const Shape& shape) {
    const std::int64_t elements = shape[0] * shape[1] * shape[2];
    if (!room || room->element_count() < elements)
      room = device.allocate(sum_type(options.type), {elements});
    return room->view(shape, {shape[1] * shape[2], shape[2], 1});
  }

  Device device;
  GemmOptions options;
  std::mutex mutex{};
  std::map<std::tuple<Step, int, int, int>, Launcher> launchers{};
  std::optional<Tensor> room{};
  std::vector<Event> last_use_of_room{};
};

Gemm::Gemm(Device device, GemmOptions options)
    : state_{new State{std::move(device), std::move(options)}} {}

Event Gemm::operator()(const Tensor& a, const Tensor& b, const Tensor& c,
                       const std::vector<Argument>& rest, SourceLocation location) const {
  State& state = *state_;
  const GemmOptions& options = state.options;
  // The kernel refuses any other rank, by name.
  const bool are_matrices = a.shape().size() >= 2 && c.shape().size() >= 2;
  const GemmShape shape = are_matrices ? GemmShape{c.shape().end()[-2], c.shape().back(),
                                                   a.shape().end()[options.transpose_a ? -2 : -1]}
                                       : GemmShape{0, 0, 0};
  const Recipe recipe = gemm(state.device.target(), options, shape, location);
  const Blocks blocks = recipe.defaults();
  // The whole kernel's errors show the caller's own tensors.
  const auto matrix = [](std::int64_t rows, std::int64_t columns, bool is_transposed) {
    return is_transposed ? Shape{columns, rows} : Shape{rows, columns};
  };
  const bool shapes_match = a.shape() == matrix(shape.m, shape.k, options.transpose_a) &&
                            b.shape() == matrix(shape.k, shape.n, options.transpose_b);
  const std::int64_t parts = shapes_match ? state.count_parts(shape, blocks) : 1;
  const auto with_rest = [&](std::vector<Argument> arguments) {
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return arguments;
  };

  const std::scoped_lock lock{state.mutex};
  if (parts == 1)
    return state.launcher(State::Step::whole, blocks, [&] { return recipe.kernel(); })(
        with_rest({a, b, c}), location);
  const Tensor sums = state.room_for({parts, shape.m, shape.n});
  const Launcher multiply =
      state.launcher(State::Step::parts, blocks, [&] { return gemm_parts(options, blocks); });
  const Launcher add_up =
      state.launcher(State::Step::sum_of_parts, {}, [&] { return gemm_sum_of_parts(options); });
  state.last_use_of_room = {multiply.after(state.last_use_of_room)({a, b, sums}, location)};
  state.last_use_of_room = {add_up.after(state.last_use_of_room)(with_rest({sums, c}), location)};
  return state.last_use_of_room.front();
}

}  // namespace tw::kernels
