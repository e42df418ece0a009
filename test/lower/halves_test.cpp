// How a GPU's work-items load vectors of halves.
#include <string>

#include "harness/harness.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

/// Each work-item adds three neighbouring rows, eight columns at a time.
Kernel write_sums_of_rows() {
  KernelWriter w{"sums_of_rows"};
  const auto src = w.declare_tensor_argument("src", {f16, {dynamic, dynamic}});
  const auto dst = w.declare_tensor_argument("dst", {f32, {dynamic, dynamic}});
  const Coords at = w.cover(dst, Shape{2, 8});
  const Value rows = cast(w.load(src, {at[0] - 1, at[1]}, {4, 8}), f32);
  w.store(dst, rows.view({0, 0}, {2, 8}) + rows.view({1, 0}, {2, 8}) + rows.view({2, 0}, {2, 8}),
          at);
  return w.emit_kernel();
}

void check_sums_of_rows(const Backend& backend, std::int64_t columns) {
  INFO(columns, " columns on ", backend.name);
  const auto x = [](std::int64_t row, std::int64_t column) {
    return row < 0 || row >= 5 ? 0.0 : static_cast<double>(16 * row - column);
  };
  std::vector<double> values;
  std::vector<double> sums;
  for (std::int64_t row = 0; row < 5; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      values.push_back(x(row, column));
      sums.push_back(x(row - 1, column) + x(row, column) + x(row + 1, column));
    }
  }
  const Array dst{f32, {5, columns}};
  backend.run(write_sums_of_rows(), {Array{f16, {5, columns}, values}, dst});
  check_values(dst, sums);
}

TEST_CASE("guarded loads of halves give their values") {
  std::vector<Backend> all = backends();
  all.push_back({.name = "an emulated H100", .target = Target::named("nvidia-h100")});
  for (const Backend& backend : all) {
    for (const std::int64_t columns : {16, 13}) check_sums_of_rows(backend, columns);
  }
}

TEST_CASE("on NVIDIA, no branch surrounds the guarded loads of an unaligned vector") {
  const std::string source = generate(write_sums_of_rows(), Target::named("nvidia-h100")).source();
  INFO(source);
  const std::size_t edge = source.find("} else {");
  const std::size_t first_load = source.find("= src[", edge);
  REQUIRE(first_load != std::string::npos);
  CHECK(source.find("if (", edge) == source.rfind("if (", first_load));
}

TEST_CASE("on NVIDIA, guarded loads of halves take 16 bytes, and can be predicated") {
  const TensorFacts aligned{.aligned = true};
  const std::string source = generate(write_sums_of_rows(), Target::named("nvidia-h100"),
                                      {{.tensors = {aligned, aligned}}})
                                 .source();
  INFO(source);
  const std::size_t load = source.rfind("tw_as_words(*(global const uint4*)");
  REQUIRE(load != std::string::npos);
  const std::size_t branch = source.rfind("if (", load);
  const std::string guard = source.substr(branch, load - branch);
  CHECK(guard.find(" & ") != std::string::npos);
  CHECK(guard.find("&&") == std::string::npos);
  CHECK(source.find("uint4 src_value") != std::string::npos);
}

}  // namespace
}  // namespace tw::test
