// Tensors that repeat past their ends, or run backwards.
#include "language/cases.hpp"

namespace tw::test {
namespace {

/// One period of the elements that a border gives, by walking it.
int walk_to(std::int64_t place, int size, Border border) {
  std::vector<int> period(size);
  for (int at = 0; at < size; ++at) period[at] = at;
  const int skipped = border == Border::mirror ? 1 : 0;
  for (int at = size - 1 - skipped; border != Border::periodic && at >= skipped; --at)
    period.push_back(at);
  return period[(place % std::ssize(period) + std::ssize(period)) % std::ssize(period)];
}

TEST_CASE("mirror, symmetric and periodic borders hold at any distance") {
  for (const Scope scope : both_scopes) {
    for (const TensorFormat format : {TensorFormat{}, TensorFormat{Storage::texture_2d}}) {
      Cases cases{"borders", scope};
      const auto picture = cases.tensor(Array{f32, {1, 3, 5, 1}, counting(15)}.in(format));
      const auto single = cases.tensor(Array{f32, {1}, {7}});
      const auto empty = cases.tensor(Array{f32, {0}});
      constexpr int far = std::numeric_limits<int>::max() - 3;
      const Value start = reshape(cases.input(i32, {1, 1}, {far}), {});
      for (const Border border : {Border::mirror, Border::symmetric, Border::periodic}) {
        const Sampler sampler = cases.sampler().border(border).fill(-1);
        const auto from = [&](std::int64_t y, std::int64_t x) {
          return tabulate(4, 8, [=](int row, int column) {
            return walk_to(y + row, 3, border) * 5 + walk_to(x + column, 5, border);
          });
        };
        cases.expect(cases.writer().load(picture, {0, -4, -9, 0}, {4, 8}, sampler.along({1, 2})),
                     f32, {4, 8}, from(-4, -9));
        cases.expect(
            cases.writer().load(picture, {0, -start - 4, start, 0}, {4, 8}, sampler.along({1, 2})),
            f32, {4, 8}, from(-far - 4, far));
        cases.expect(
            cases.writer().load(picture, {0, -2, 0}, {1, 20}, sampler.fold(1, 2).along({0, 1})),
            f32, {1, 20}, tabulate(20, [&](int at) { return walk_to(at - 2, 15, border); }));
        cases.expect(cases.writer().load(single, {-2}, {1, 4}, sampler), f32, {1, 4}, {7, 7, 7, 7});
        cases.expect(cases.writer().load(empty, {-2}, {1, 4}, sampler), f32, {1, 4},
                     {-1, -1, -1, -1});
      }
      cases.run();
    }
  }
}

TEST_CASE("a border that repeats is for both ends of a load") {
  KernelWriter w{"refused"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  check_error([&] { w.store(x, 1, {0}, Sampler{}.border(Border::periodic)); }, {"loads only"});
  check_error([&] { (void)w.load(x, {0}, {4}, Sampler{}.border(0, Border::fill, Border::mirror)); },
              {"both ends"});
}

TEST_CASE("views run backwards") {
  for (const Scope scope : both_scopes) {
    KernelWriter w{"doubled"};
    const auto x = w.declare_tensor_argument("x", {f32, {dynamic, dynamic}});
    const auto y = w.declare_tensor_argument("y", {f32, {dynamic, dynamic}});
    const Coords at = w.cover(y, Shape{2, 4}, scope);
    w.store(y, w.load(x, at, {2, 4}) * 2, at);
    const Kernel kernel = w.emit_kernel();

    const Array from{f32, {3, 8}, counting(24)};
    const Array to{f32, {3, 8}};
    const Array upside_down = from.view({3, 8}, {-8, 1}, 16);
    run(kernel, {upside_down, to.view({3, 8}, {8, -1}, 7)},
        [&] { check_values(to, tabulate(24, [](int n) { return 2 * (23 - n); })); });
    run(kernel, {upside_down, upside_down},
        [&] { check_values(from, tabulate(24, [](int n) { return 2 * n; })); });
    for (const Backend& backend : backends())
      check_error([&] { backend.run(kernel, {upside_down, from}); }, {"overlap"});
  }
}

}  // namespace
}  // namespace tw::test
