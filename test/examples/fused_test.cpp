// The kernels of the benchmark `fused`, at small and ragged sizes.

#include <map>

#include "fused_workloads.hpp"
#include "harness/harness.hpp"

namespace tw::test {
namespace {

Array array_of(const bench::Matrix& matrix, const Shape& shape) {
  Array array{matrix.type(), shape};
  std::ranges::copy(matrix.bytes(), array.tensor().memory.begin());
  return array;
}

void check_workload(const bench::fused::Workload& workload, const Shape& shape,
                    kernels::Blocks blocks) {
  const bench::fused::Problem problem = workload.pose(f16, shape, shape[0] * shape[1]);
  const Kernel kernel = workload.write(f16, blocks);
  Arguments inputs;
  for (const bench::Matrix& operand : problem.operands)
    inputs.emplace_back(array_of(operand, problem.shape_of(inputs.size())));

  std::vector<Backend> chosen = matrix_backends();
  chosen.push_back({"the interpreter"});
  for (const Backend& backend : chosen) {
    INFO(workload.name, " on ", backend.name);
    bench::Matrix result = bench::Matrix::poisoned(
        problem.result.type, std::ssize(problem.expected), problem.result.shape.back());
    const Array out = array_of(result, problem.result.shape);
    Arguments arguments = inputs;
    arguments.emplace_back(out);
    backend.run(kernel, arguments);
    std::ranges::copy(out.tensor().memory, result.bytes().begin());
    CHECK(relative_error(problem.expected, result) <= problem.tolerance);
  }
}

TEST_CASE("the fused kernels give what their definitions do") {
  const std::map<std::string, std::pair<Shape, kernels::Blocks>> sizes{
      {"swiglu", {{70, 40, 72}, {64, 32, 32}}},
      {"rms_norm_linear", {{70, 40, 72}, {64, 32, 32}}},
      {"linear_layer_norm", {{70, 32, 72}, {64, 32, 32}}},
      {"feed_forward", {{70, 72, 32}, {64, 32, 32}}},
      {"cross_entropy", {{5, 600}, {2, 256, 1}}},
      {"linear_cross_entropy", {{70, 75, 40}, {64, 32, 32}}},
      {"chunk_scan", {{2, 140, 64}, {64, 64, 64}}},
  };
  for (const bench::fused::Workload& workload : bench::fused::workloads()) {
    const auto& [shape, blocks] = sizes.at(workload.name);
    check_workload(workload, shape, blocks);
  }
}

}  // namespace
}  // namespace tw::test
