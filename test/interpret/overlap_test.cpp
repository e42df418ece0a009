#include "abi/overlap.hpp"

#include <random>
#include <set>

#include "harness/harness.hpp"
#include "tilewright/fusion.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

std::set<std::int64_t> bytes_of(const abi::TensorArgument& tensor) {
  const auto size = static_cast<std::int64_t>(size_of(tensor.element));
  std::set<std::int64_t> bytes;
  for (std::int64_t number = 0; number < element_count(tensor.shape); ++number) {
    std::int64_t element = tensor.offset;
    std::int64_t digits = number;
    for (int axis = 0; axis < rank_of(tensor.shape); digits /= tensor.shape[axis++])
      element += digits % tensor.shape[axis] * tensor.strides[axis];
    for (std::int64_t byte = 0; byte < size; ++byte)
      bytes.insert(tensor.origin + element * size + byte);
  }
  return bytes;
}

Verdict verdict(bool holds) { return holds ? Verdict::yes : Verdict::no; }

bool do_overlap(const abi::TensorArgument& a, const abi::TensorArgument& b) {
  const Verdict found = abi::overlaps(a, b);
  REQUIRE(found != Verdict::undecided);
  return found == Verdict::yes;
}

TEST_CASE("small views overlap exactly if they have a byte in common") {
  std::mt19937 random{1};  // NOLINT(*-msc32-c,*-msc51-cpp): the same views in every run
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto any_view = [&] {
    abi::TensorArgument view{std::array{u8, f16, f32}.at(below(3)), {}, {}, below(12), nullptr};
    view.origin = 4 * below(3);
    for (std::int64_t axes = below(4); axes > 0; --axes) {
      view.shape.push_back(below(5));
      view.strides.push_back(below(14));
    }
    return view;
  };
  int overlaps = 0;
  int mistakes = 0;
  for (int round = 0; round < 4000; ++round) {
    const abi::TensorArgument a = any_view();
    const abi::TensorArgument b = any_view();
    std::set<std::int64_t> all = bytes_of(a);
    std::set<std::int64_t> in_both = bytes_of(b);
    all.merge(in_both);
    if (!in_both.empty()) ++overlaps;
    if (abi::overlaps(a, b) != verdict(!in_both.empty())) ++mistakes;
    const auto separate_bytes = element_count(a.shape) * static_cast<int>(size_of(a.element));
    if (overlaps_itself(a) != verdict(std::ssize(bytes_of(a)) < separate_bytes)) ++mistakes;
  }
  CHECK(mistakes == 0);
  CHECK(overlaps > 500);
}

TEST_CASE("large views overlap where their boxes or ranges meet") {
  constexpr std::int64_t side = 100'000;
  const auto box = [](const Shape& shape, const Shape& corner) {
    const std::int64_t offset = (corner[0] * side + corner[1]) * side + corner[2];
    return abi::TensorArgument{f32, shape, {side * side, side, 1}, offset, nullptr};
  };
  const abi::TensorArgument left = box({side, 900, 500}, {0, 0, 0});
  CHECK_FALSE(do_overlap(left, box({side, 900, side - 500}, {0, 0, 500})));
  CHECK_FALSE(do_overlap(left, box({side, 900, 500}, {0, 900, 0})));
  CHECK(do_overlap(left, box({7, 900, 500}, {side - 7, 899, 499})));
  CHECK(do_overlap(box({7, 900, 500}, {side - 7, 899, 499}), left));

  const abi::TensorArgument texels{f32, {3, 5},  {5, 1},
                                   0,   nullptr, {Storage::buffer, DataLayout::dhwc4}};
  CHECK(do_overlap(texels, {f32, {2}, {1}, 20, nullptr}));
  CHECK_FALSE(do_overlap(texels, {f32, {2}, {1}, 24, nullptr}));
}

TEST_CASE("every column meets the diagonal, and its part above that does not") {
  for (const std::int64_t side : {1024, 1'000'003}) {
    const abi::TensorArgument diagonal{f32, {side}, {side + 1}, 0, nullptr};
    for (std::int64_t column = 1; column < side; column += 1 + side / 1500) {
      CHECK(do_overlap(diagonal, {f32, {side}, {side}, column, nullptr}));
      CHECK_FALSE(do_overlap(diagonal, {f32, {column}, {side}, column, nullptr}));
    }
  }
}

Kernel scale_apart() {
  KernelWriter w{"apart"};
  const auto factors = w.declare_tensor_argument("factors", {f32, {2}});
  const auto x = w.declare_tensor_argument("x", {f32, {2}});
  const auto y = w.declare_tensor_argument("y", {f32, {2}});
  for (const TensorOperand& input : {factors, x}) w.require_apart(y, input);
  const auto [i] = w.cover(y, {1});
  w.store(y, w.load(x, {1 - i}) * w.load(factors, {i}), {i});
  return w.emit_kernel().with_owned("factors", std::vector{10.0F, 100.0F}, {2});
}

TEST_CASE("tensors must stay apart through links, windows and owned tensors") {
  const Piece add_one = [](PieceWriter& /*w*/, const Value& x) { return x + 1; };
  const Kernel kernel = link_to_stores(scale_apart(), "y", {add_one}).with_window({0});
  const Array memory{f32, {4}, {1, 2, 3, 4}};
  const auto launch = [&](const HostTensor& y) {
    interpret(kernel, {memory.view({2}, {2}).tensor(), y, 0, 2, 1});
  };
  const std::vector<std::string_view> refusal{"\"apart\"", R"("y" and "x" overlap)"};
  check_error([&] { launch(memory.view({2}, {1}, 1).tensor()); }, refusal);
  check_error([&] { launch({f32, memory.tensor().memory.subspan(8), {2}}); }, refusal);
  launch({f32, memory.tensor().memory.subspan(4), {2}, {2}});
  check_values(memory, {1, 31, 3, 101});
}

TEST_CASE("require_apart takes two tensor arguments") {
  KernelWriter w{"apart"};
  const auto x = w.declare_tensor_argument("x", {f32, {2}});
  const auto tile = w.declare_local_tile("tile", {f32, {2}});
  check_error([&] { w.require_apart(x, tile); }, {"require_apart", "'tile' is a local tile"});
  check_error([&] { w.require_apart(x, x); }, {"'x'", "itself"});
  const auto y = w.declare_tensor_argument("y", {f32, {2}});
  w.require_apart(x, y);
  check_error([&] { w.allow_overlap(y, x); }, {"both require_apart and allow_overlap"});
}

}  // namespace
}  // namespace tw::test
