#include "kernels/sums.hpp"

namespace tw::kernels {

void for_each_run(KernelWriter& w, const Steps& steps,
                  const std::function<void(const Value& first, const Value& end)>& body) {
  const Value span = max(steps.length / longest_sum / steps.step, steps.per_run) * steps.step;
  w.for_range(0, steps.length, span,
              [&](const Value& first) { body(first, min(first + span, steps.length)); });
}

Value sum_in_runs(KernelWriter& w, const TileInfo& sum, const Steps& steps, const Run& run) {
  auto total = w.declare_tile("total", sum, 0);
  for_each_run(w, steps, [&](const Value& first, const Value& end) { total += run(first, end); });
  return total.value();
}

Value sum_of_steps(KernelWriter& w, const TileInfo& sum, std::int64_t count, std::int64_t terms,
                   const Run& run) {
  if (count * terms <= longest_sum) return run(0, count);
  return sum_in_runs(w, sum, {w.constant(index, count), 1, products_per_run(terms)}, run);
}

Value sum_of_parts(KernelWriter& w, const Target& target, const TensorOperand& parts,
                   const Coords& at, std::int64_t columns) {
  // A GPU would otherwise wait for each load before it starts the next.
  const int at_once = is_cpu(target) ? 1 : 8;
  auto sum = w.declare_tile("sum", {parts.type(), {1, columns}}, 0);
  w.for_range(0, parts.dim(0), at_once, [&](const Value& first) {
    Coords from = at;
    from.insert(from.begin(), first);
    sum += reduce_sum(
        w.load(parts, from, {at_once, columns}, Sampler{}.along({0, parts.rank() - 1})), 0);
  });
  return sum.value();
}

}  // namespace tw::kernels
