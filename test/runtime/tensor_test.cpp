#include <limits>
#include <numeric>

#include "runtime/fixtures.hpp"
#include "tilewright/encoding.hpp"

namespace tw::test {
namespace {

using Ints = std::vector<int>;

/// 0, 1, 2... in three rows of four.
Tensor three_rows() {
  Ints values(12);
  std::iota(values.begin(), values.end(), 0);
  return device().upload(values, {3, 4});
}

template <Element T>
void check_round_trip(DataType type, const std::vector<T>& values) {
  const Tensor tensor = device().upload(values, {std::ssize(values)});
  CHECK(tensor.type() == type);
  const auto as_scalar = [](T value) { return Scalar{value}; };
  CHECK(std::ranges::equal(tensor.download<T>(), values, std::equal_to{}, as_scalar, as_scalar));
}

TEST_CASE("values of each size come back as they went") {
  check_round_trip<bool>(boolean, {true, false, true});
  check_round_trip<std::int8_t>(i8, {-128, 0, 127});
  check_round_trip<Half>(f16, {Half{1.5f}, Half{-0.0f}});
  check_round_trip<BFloat16>(bf16, {BFloat16{3e38f}});
  check_round_trip<float>(f32, {0.1f, std::numeric_limits<float>::quiet_NaN()});
  check_round_trip<std::uint64_t>(u64, {std::numeric_limits<std::uint64_t>::max(), 1});
  check_round_trip<double>(f64, {0.1 + 0.2});
}

TEST_CASE("a new tensor is dense") {
  const Tensor tensor = device().allocate(f16, {2, 3, 5});
  CHECK(tensor.shape() == Shape{2, 3, 5});
  CHECK(tensor.strides() == Shape{15, 5, 1});
  CHECK(tensor.offset() == 0);
  CHECK(tensor.element_count() == 30);
  CHECK(device().upload(Ints{4}, {}).download<int>() == Ints{4});
}

TEST_CASE("a view downloads its own elements") {
  const Tensor all = three_rows();
  CHECK(all.slice(0, 1, 3).download<int>() == Ints{4, 5, 6, 7, 8, 9, 10, 11});
  CHECK(all.slice(-1, 1, 3).download<int>() == Ints{1, 2, 5, 6, 9, 10});
  CHECK(all.slice(1, 3, 4).slice(0, 1, 3).download<int>() == Ints{7, 11});
  CHECK(all.view({2, 3}, {1, 4}, 2).download<int>() == Ints{2, 6, 10, 3, 7, 11});
  CHECK(all.view({2, 2}, {0, 5}, 1).download<int>() == Ints{1, 6, 1, 6});
  CHECK(all.slice(0, 2, 3).view({2}, {1}).download<int>() == Ints{0, 1});
}

TEST_CASE("a view may run backwards, as far as the start of its memory") {
  const Tensor all = three_rows();
  CHECK(all.flip(0).slice(1, 1, 3).download<int>() == Ints{9, 10, 5, 6, 1, 2});
  CHECK(all.flip(0).flip(-1).slice(0, 1, 2).download<int>() == Ints{7, 6, 5, 4});
  all.slice(0, 0, 2).slice(1, 0, 2).flip(1).upload(Ints{-1, -2, -3, -4});
  CHECK(all.download<int>() == Ints{-2, -1, 2, 3, -4, -3, 6, 7, 8, 9, 10, 11});
  all.copy_from(all.flip(0));
  CHECK(all.download<int>() == Ints{8, 9, 10, 11, -4, -3, 6, 7, -2, -1, 2, 3});
  CHECK(all.slice(0, 0, 0).flip(1).element_count() == 0);
  check_error([&] { (void)all.view({3}, {-2}, 3); }, {"before the start"});
}

TEST_CASE("an upload to a view leaves the rest alone") {
  const Tensor all = three_rows();
  all.slice(1, 1, 3).slice(0, 0, 2).upload(Ints{-1, -2, -3, -4});
  all.view({2}, {1}, 9).upload(Ints{-5, -6});
  CHECK(all.download<int>() == Ints{0, -1, -2, 3, 4, -3, -4, 7, 8, -5, -6, 11});
}

TEST_CASE("empty tensors are ordinary") {
  const Tensor empty = device().upload(Ints{}, {3, 0});
  CHECK(empty.download<int>().empty());
  CHECK(empty.slice(0, 1, 3).shape() == Shape{2, 0});
  CHECK(three_rows().slice(0, 3, 3).download<int>().empty());
  check_error([&] { (void)empty.view({1}, {1}); }, {"0 elements"});
}

TEST_CASE("a view must lie within its memory") {
  const Tensor all = three_rows();
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
  CHECK(check_error([&] { (void)all.slice(1, 2, 5); }, {"2 to 5", "[3, 4]"}) == __LINE__);
  check_error([&] { (void)all.slice(0, 2, 1); }, {"2 to 1"});
  check_error([&] { (void)all.slice(0, -1, 1); }, {"-1 to 1"});
  check_error([&] { (void)all.slice(2, 0, 1); }, {"no axis 2"});
  check_error([&] { (void)all.view({3, 4}, {4, 1}, 1); }, {"offset 1", "12 elements"});
  check_error([&] { (void)all.view({3}, {huge}); }, {"passes the end"});
  check_error([&] { (void)all.view({1}, {1}, huge); }, {"passes the end"});
  check_error([&] { (void)all.view({3}, {-1}, 1); }, {"strides [-1]", "before the start"});
  check_error([&] { (void)all.view({3, 4}, {1}); }, {"one stride for each axis"});
}

TEST_CASE("shapes and host data are checked") {
  constexpr std::int64_t large = std::int64_t{1} << 40;
  check_error([] { (void)device().allocate(f32, {2, dynamic}); }, {"[2, ?]", "0 or more"});
  check_error([] { (void)device().allocate(f32, {0, large, large}); }, {"too large"});
  check_error([] { (void)device().allocate(index, {1}); }, {"index", "i64"});
  CHECK(check_error([] { (void)device().upload(Ints{1}, {2}); }, {"2 elements"}) == __LINE__);
  CHECK(check_error([] { (void)three_rows().download<float>(); }, {"i32", "f32"}) == __LINE__);
}

TEST_CASE("a transfer moves the elements of any view, and no others") {
  constexpr int count = 600;
  struct View {
    Shape shape;
    Shape strides;
    std::int64_t offset;
    bool repeats = false;
  };
  const std::vector<View> views{
      {{5, 3}, {7, 1}, count - 31},
      {{3, 5}, {1, 7}, 2},
      {{4, 3, 2}, {100, 7, 2}, 5},
      {{2, 9, 3}, {3, 50, 1}, 11},
      {{2, 3, 4, 2}, {240, 80, 20, 3}, 9},
      {{3, 4}, {5, 3}, 0},
      {{2}, {count - 1}, 0},
      {{4, 1, 6}, {1, 99, 4}, 3},
      {{3, 4, 2}, {0, 9, 1}, 1, true},
      {{20, 4}, {2, 1}, 6, true},
      {{6, 5, 2}, {14, 7, 3}, 4, true},
  };
  for (const auto& [shape, strides, offset, repeats] : views) {
    Floats places{static_cast<float>(offset)};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      for (const float outer : std::exchange(places, {})) {
        for (int i = 0; i < shape[axis]; ++i)
          places.push_back(outer + static_cast<float>(i * strides[axis]));
      }
    }
    const Tensor all = counting(count);
    const Tensor view = all.view(shape, strides, offset);
    CHECK(view.download<float>() == places);
    if (repeats) continue;

    const Floats values = multiples(-1, static_cast<int>(places.size()));
    Floats expected = multiples(1, count);
    for (std::size_t i = 0; i < places.size(); ++i)
      expected[static_cast<std::size_t>(places[i])] = values[i];
    view.upload(values);
    CHECK(all.download<float>() == expected);
  }
}

TEST_CASE("a 4-bit tensor counts elements, and moves bytes") {
  const std::vector<float> values{1, -2, 3, -4, 5, -6, 7, -8, 0, 1, 2, 3};
  const Tensor whole = device().upload(i4, encode(i4, values), {2, 6});
  const Tensor part = whole.slice(1, 2, 6);
  CHECK(part.shape() == Shape{2, 4});
  CHECK(part.strides() == Shape{6, 1});
  CHECK(part.offset() == 2);
  CHECK(decode(i4, part.to({}).download_packed()) == std::vector<float>{3, -4, 5, -6, 0, 1, 2, 3});
  whole.view({2}, {}, 10).upload(i4, encode(i4, std::vector{-1.0F, -1.0F}));
  CHECK(decode(i4, whole.slice(0, 1, 2).download_packed()) ==
        std::vector<float>{7, -8, 0, 1, -1, -1});
  check_error([&] { (void)whole.slice(1, 1, 3); }, {"two elements in a byte"});
  check_error([&] { (void)whole.view({4}, {}, 10); }, {"12 elements"});
  check_error([&] { (void)device().allocate(u4, {3}); }, {"two elements in a byte"});
  check_error([&] { whole.upload(i4, std::vector<std::byte>(12)); }, {"12 elements (6 bytes)"});
}

}  // namespace
}  // namespace tw::test
