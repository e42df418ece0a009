#include "tilewright/kernels/gemm_launcher.hpp"

#include <algorithm>

#include <map>
#include <mutex>
#include <tuple>

#include "kernels/products.hpp"

namespace tw::kernels {
namespace {

struct SplitRule {
  std::int64_t groups_wanted;
  /// A shallower part would not repay storing its sums.
  std::int64_t least_depth_of_part;
  /// So many steps along K take about the time of a launch.
  std::int64_t steps_per_launch;
};

SplitRule split_rule(const Target& target, const GemmOptions& options, Blocks blocks) {
  if (is_cpu(target)) return {target.compute_units, 512, 0};
  const bool has_quick_steps =
      blocks.m == 1 || blocks.n == 1 || uses_tensor_cores(target, options.type, options.precision);
  if (has_quick_steps) return {target.compute_units, 512, 24};
  // A unit hides the waits of one small group with the arithmetic of others.
  const Blocks largest =
      product_blocks(target, options.type, options.precision, {dynamic, dynamic, dynamic});
  const std::int64_t on_a_unit = std::clamp(largest.m * largest.n / (blocks.m * blocks.n), 1, 4);
  return {target.compute_units * on_a_unit, 256, 4};
}

Event launch(const Launcher& launcher, const std::vector<Event>& after,
             const std::vector<Argument>& arguments, SourceLocation location) {
  return after.empty() ? launcher(arguments, location) : launcher.after(after)(arguments, location);
}

}  // namespace

struct Gemm::State {
  enum class Step : std::uint8_t { whole, parts, sum_of_parts };

  template <class Write>
  const Launcher& launcher(Step step, Blocks blocks, const Write& write, SourceLocation location) {
    const std::tuple key{step, blocks.m, blocks.n, blocks.k};
    auto known = launchers.find(key);
    if (known == launchers.end())
      known = launchers.emplace(key, device.compile(write_for(location, write))).first;
    return known->second;
  }

  [[nodiscard]] std::int64_t count_parts(GemmShape shape, Blocks blocks) const {
    const std::int64_t groups = count_blocks(shape.m, blocks.m) * count_blocks(shape.n, blocks.n);
    if (options.batched || options.zero_points || groups == 0) return 1;
    const SplitRule rule = split_rule(device.target(), options, blocks);
    const std::int64_t parts =
        std::min(rule.groups_wanted / groups,
                 shape.k / std::max<std::int64_t>(rule.least_depth_of_part, blocks.k));
    if (parts < 2) return 1;
    const std::int64_t steps_saved = (shape.k - shape.k / parts) / blocks.k;
    return steps_saved >= rule.steps_per_launch ? parts : 1;
  }

  /// A view of memory that every split product uses in turn.
  Tensor room_for(const Shape& shape) {
    const std::int64_t elements = shape[0] * shape[1] * shape[2];
    if (!room || room->element_count() < elements)
      room = device.allocate(sum_type(options.type), {elements});
    return room->view(shape, {shape[1] * shape[2], shape[2], 1});
  }

  /// An event that is kept has a cost, and a queue that is in order needs none.
  void note_use_of_room(const Event& event) {
    if (!device.is_in_order()) last_use_of_room = {event};
  }

  Device device;
  GemmOptions options;
  std::mutex mutex{};
  std::map<std::tuple<Step, int, int, int>, Launcher> launchers{};
  std::optional<Tensor> room{};
  std::vector<Event> last_use_of_room{};
};

Gemm::Gemm(Device device, GemmOptions options, SourceLocation location)
    : state_{new State{std::move(device), std::move(options)}} {
  (void)gemm(state_->device.target(), state_->options, {}, location);  // It checks the options.
}

Event Gemm::operator()(const Tensor& a, const Tensor& b, const Tensor& c,
                       const std::vector<Argument>& rest, SourceLocation location) const {
  State& state = *state_;
  const GemmOptions& options = state.options;
  // The kernel refuses any other rank, by name.
  const bool are_matrices = a.shape().size() >= 2 && c.shape().size() >= 2;
  const GemmShape shape = are_matrices ? GemmShape{c.shape().end()[-2], c.shape().back(),
                                                   a.shape().end()[options.transpose_a ? -2 : -1]}
                                       : GemmShape{0, 0, 0};
  const Target& target = state.device.target();
  const Blocks blocks = gemm_blocks(target, options, shape);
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
  if (parts == 1) {
    const auto write = [&] { return gemm(target, options, shape, location).kernel(); };
    return launch(state.launcher(State::Step::whole, blocks, write, location), after_,
                  with_rest({a, b, c}), location);
  }
  const Tensor sums = state.room_for({parts, shape.m, shape.n});
  const Launcher& multiply = state.launcher(
      State::Step::parts, blocks, [&] { return gemm_parts(options, blocks); }, location);
  const Launcher& add_up = state.launcher(
      State::Step::sum_of_parts, {}, [&] { return gemm_sum_of_parts(options); }, location);
  std::vector<Event> before = after_;
  before.insert(before.end(), state.last_use_of_room.begin(), state.last_use_of_room.end());
  state.note_use_of_room(launch(multiply, before, {a, b, sums}, location));
  Event done = launch(add_up, state.last_use_of_room, with_rest({a, b, sums, c}), location);
  state.note_use_of_room(done);
  return done;
}

Gemm Gemm::after(const std::vector<Event>& events) const {
  Gemm result = *this;
  result.after_.insert(result.after_.end(), events.begin(), events.end());
  return result;
}

}  // namespace tw::kernels
