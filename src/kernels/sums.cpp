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

}  // namespace tw::kernels
