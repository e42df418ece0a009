#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "harness/harness.hpp"
#include "support/diagnostics.hpp"
#include "tilewright/kernels.hpp"

namespace tw::test {
namespace {

using Words = std::vector<std::uint32_t>;

Words random_words(std::int64_t count) {
  std::mt19937 engine{static_cast<unsigned>(count)};
  Words words(count);
  std::ranges::generate(words, engine);
  return words;
}

/// Lines that take one part of one step, and several parts that end within a step.
const std::array<Shape, 3> line_shapes{Shape{2, 3, 5}, Shape{70001}, Shape{3, 0}};

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Shape with_length(Shape shape, std::int64_t length) {
  shape.back() = length;
  return shape;
}

/// Composes maps `x -> a * x + b` on a word's halves, in which every element and their order show.
template <class Word>
Word compose(const Word& earlier, const Word& later) {
  const Word scale = later >> 16 | 1;
  return (earlier >> 16 | 1) * scale << 16 | (((earlier & 0xffff) * scale + later) & 0xffff);
}

TEST_CASE("lines are reduced and scanned with an operator that is not commutative") {
  constexpr std::uint32_t identity = 0x10000;
  const kernels::Monoid maps{compose<Value>, identity};
  const Launcher reduce = kernels::reduce_lines(device(), maps);
  const Launcher inclusive = kernels::scan_lines(device(), maps);
  const Launcher segmented =
      kernels::scan_lines(device(), maps, {.exclusive = true, .segmented = true});
  for (const Shape& shape : line_shapes) {
    Words words = random_words(count_of(shape));
    Words totals(count_of(with_length(shape, 1)), identity);
    Words scanned;
    Words before;
    std::vector<bool> heads;
    for (std::int64_t at = 0; at < std::ssize(words); ++at) {
      words[at] |= identity;
      heads.push_back(words[at] % (at < 100 ? 4 : 30011) == 0);
      before.push_back(heads.back() || at % shape.back() == 0
                           ? identity
                           : compose(before.back(), words[at - 1]));
      scanned.push_back(totals[at / shape.back()] = compose(totals[at / shape.back()], words[at]));
    }
    const Tensor src = device().upload(words, shape);
    const Tensor total = device().allocate(u32, with_length(shape, 1));
    const Tensor dst = device().allocate(u32, shape);
    reduce(src, total);
    segmented(src, dst, device().upload(heads, shape));
    inclusive(src, src);
    CHECK(total.download<std::uint32_t>() == totals);
    CHECK(dst.download<std::uint32_t>() == before);
    CHECK(src.download<std::uint32_t>() == scanned);
  }
}

TEST_CASE("compaction keeps the order, and counts what does not fit") {
  const Launcher by_rule = kernels::compact(device(), [](const Value& x) { return x % 3 == 0; });
  const Launcher by_mask = kernels::compact(device());
  for (const Shape& shape : line_shapes) {
    const Words words = random_words(count_of(shape));
    const std::int64_t room = shape.back() / 3;
    std::vector<int> counts(count_of(with_length(shape, 1)));
    const Words unset(counts.size() * room, 7);
    Words kept = unset;
    std::vector<bool> mask;
    for (std::int64_t at = 0; at < std::ssize(words); ++at) {
      mask.push_back(words[at] % 3 == 0);
      int& count = counts[at / shape.back()];
      if (mask.back() && count++ < room) kept[at / shape.back() * room + count - 1] = words[at];
    }
    for (const bool has_mask : {false, true}) {
      const Tensor dst = device().upload(unset, with_length(shape, room));
      const Tensor found = device().allocate(i32, with_length(shape, 1));
      const Tensor src = device().upload(words, shape);
      has_mask ? by_mask(src, dst, found, device().upload(mask, shape)) : by_rule(src, dst, found);
      CHECK(dst.download<std::uint32_t>() == kept);
      CHECK(found.download<int>() == counts);
    }
  }
}

TEST_CASE("bins are counted over a whole view") {
  const Launcher count =
      kernels::count_bins(device(), [](const Value& x) { return cast(x % 6000, i32) - 9; });
  const Words words = random_words(90000);
  const Tensor all = device().upload(words, {300, 300});
  for (const auto& [bins, columns] : {std::pair{100, 300}, std::pair{5000, 211}}) {
    std::vector<int> expected(bins);
    for (std::size_t at = 0; at < words.size(); ++at) {
      const int bin = static_cast<int>(words[at] % 6000) - 9;
      if (std::cmp_less(at % 300, columns) && bin >= 0 && bin < bins) ++expected[bin];
    }
    const Tensor counts = device().upload(std::vector(bins, 5), {bins});
    count(all.slice(1, 0, columns), counts);
    CHECK(counts.download<int>() == expected);
  }
}

/// Floats with many ties, NaN and both zeros, and the order of each line.
struct Keys {
  Keys(const Shape& shape, Order order) : places(count_of(shape)) {
    const std::array special{std::nanf(""), -0.0F, 0.0F, -std::numeric_limits<float>::infinity()};
    for (const std::uint32_t word : random_words(count_of(shape)))
      values.push_back(word % 3001 < 4 ? special.at(word % 3001)
                                       : (static_cast<float>(word % 9973) - 5000) / 7);
    for (std::int64_t first = 0; first < std::ssize(places); first += shape.back()) {
      const std::span line = std::span{places}.subspan(first, shape.back());
      std::iota(line.begin(), line.end(), 0);
      std::ranges::stable_sort(line, [&](int a, int b) {
        const float x = values[first + (order == Order::ascending ? a : b)];
        const float y = values[first + (order == Order::ascending ? b : a)];
        return x < y || (std::isnan(y) && !std::isnan(x));
      });
      for (const int place : line)
        sorted_bits.push_back(std::bit_cast<std::uint32_t>(values[first + place]));
    }
  }

  std::vector<float> values;
  std::vector<int> places;
  Words sorted_bits;
};

Words bits_in(const Tensor& tensor) {
  Words bits(tensor.element_count());
  tensor.download(f32, std::as_writable_bytes(std::span{bits}));
  return bits;
}

TEST_CASE("a sort is stable, works in place, and keeps every bit") {
  const Launcher sort = kernels::sort_lines(
      device(), {.order = Order::descending, .payload = kernels::Payload::indices});
  for (const Shape& shape : {Shape{2, 3, 50}, Shape{2, 70001}, Shape{0}}) {
    const Keys keys{shape, Order::descending};
    const Tensor tensor = device().upload(keys.values, shape);
    const Tensor places = device().allocate(i32, shape);
    sort(tensor, tensor, places);
    CHECK(places.download<int>() == keys.places);
    CHECK(bits_in(tensor) == keys.sorted_bits);
  }
}

TEST_CASE("a sort takes the user's key, and moves values") {
  const Launcher sort = kernels::sort_lines(
      device(),
      {.payload = kernels::Payload::values, .key_of = [](const Value& x) { return cast(x, i8); }});
  for (const std::int64_t length : {7, 5003}) {
    Words words = random_words(length);
    const Tensor keys = device().upload(words, {length});
    const Tensor sorted = device().allocate(u32, {length});
    const Tensor values = device().upload(words, {length});
    sort(keys, sorted, values, values);
    std::ranges::stable_sort(words, {},
                             [](std::uint32_t word) { return static_cast<std::int8_t>(word); });
    CHECK(sorted.download<std::uint32_t>() == words);
    CHECK(values.download<std::uint32_t>() == words);
  }
}

TEST_CASE("the top k are the start of the sorted line") {
  const Launcher top = kernels::top_k_of_lines(device());
  for (const auto& [length, k] : {std::pair{60, 3}, std::pair{70001, 50}, std::pair{70001, 3000}}) {
    const Keys keys{{2, length}, Order::descending};
    const Tensor values = device().allocate(f32, {2, k});
    const Tensor places = device().allocate(i32, {2, k});
    top(device().upload(keys.values, {2, length}), values, places);
    for (const int line : {0, 1}) {
      const std::int64_t first = std::int64_t{line} * length;
      CHECK(std::ranges::equal(places.slice(0, line, line + 1).download<int>(),
                               std::span{keys.places}.subspan(first, k)));
      CHECK(std::ranges::equal(bits_in(values.slice(0, line, line + 1)),
                               std::span{keys.sorted_bits}.subspan(first, k)));
    }
  }
}

/// Compares a few frequencies with their definition, and the inverse with the input.
template <class Real>
void check_fft(const Shape& shape, int axes, double tolerance) {
  INFO(to_string(shape));
  std::vector<Real> x;
  for (const std::uint32_t word : random_words(count_of(shape)))
    x.push_back(static_cast<Real>(word % 201) - 100);
  const Tensor src = device().upload(x, shape);
  const Tensor dst = device().allocate(src.type(), shape);
  kernels::fft(device(), {.axes = axes})(src, dst);
  const std::vector<Real> found = dst.download<Real>();
  const std::int64_t columns = shape.end()[-2];
  const std::int64_t rows = axes == 2 ? shape.end()[-3] : 1;
  for (const std::uint32_t word : random_words(24)) {
    const std::int64_t at = word % (std::ssize(x) / 2);
    const std::int64_t first = at - at % (rows * columns);
    std::complex<long double> sum;
    for (std::int64_t n = 0; n < rows * columns; ++n) {
      const long double turns =
          static_cast<long double>(at * n % columns) / columns +
          static_cast<long double>(at / columns * (n / columns) % rows) / rows;
      sum += std::complex<long double>{x[2 * (first + n)], x[2 * (first + n) + 1]} *
             std::polar(1.0L, -2 * std::numbers::pi_v<long double> * turns);
    }
    CHECK(std::abs(sum - std::complex<long double>{found[2 * at], found[2 * at + 1]}) <
          tolerance * 82 * std::sqrt(rows * columns));
  }
  kernels::fft(device(), {.axes = axes, .inverse = true})(dst, dst);
  const auto is_near = [&](Real a, Real b) { return std::abs(a - b) < 200 * tolerance; };
  CHECK(std::ranges::equal(dst.download<Real>(), x, is_near));
}

TEST_CASE("Fourier transforms of any length agree with their definition") {
  check_fft<float>({19, 60, 2}, 1, 4e-6);
  check_fft<float>({2, 8192, 2}, 1, 4e-6);
  check_fft<float>({2, 17, 14, 2}, 2, 4e-6);
  check_fft<float>({1, 2}, 1, 4e-6);
  if (device().target().has_f64) check_fft<double>({3, 143, 2}, 1, 1e-14);
}

TEST_CASE("a sparse product takes empty rows, long rows and the user's arithmetic") {
  constexpr int rows = 1500;
  constexpr int width = 97;
  std::vector starts{0};
  for (int row = 0; row < rows; ++row)
    starts.push_back(starts.back() + (row % 700 == 5 ? 3000 : row % 9));
  std::vector<int> columns;
  std::vector<float> values;
  for (const std::uint32_t word : random_words(starts.back())) {
    columns.push_back(static_cast<int>(word % (width + 2)) - 1);
    values.push_back(static_cast<float>(word % 11) - 5);
  }
  std::vector<float> x(width);
  std::iota(x.begin(), x.end(), -40);
  std::vector<float> sums(rows);
  std::vector<float> least(rows, 1000);
  for (int row = 0; row < rows; ++row) {
    for (int entry = starts[row]; entry < starts[row + 1]; ++entry) {
      if (columns[entry] < 0 || columns[entry] >= width) continue;
      sums[row] += values[entry] * x[columns[entry]];
      least[row] = std::min(least[row], values[entry] + x[columns[entry]]);
    }
  }
  const Tensor y = device().allocate(f32, {rows});
  const std::vector<Argument> arguments{
      device().upload(starts, {rows + 1}), device().upload(columns, {starts.back()}),
      device().upload(values, {starts.back()}), device().upload(x, {width}), y};
  kernels::sparse_product(device())(arguments);
  CHECK(y.download<float>() == sums);
  kernels::sparse_product(
      device(), {Semiring{[](const Value& a, const Value& b) { return min(a, b); }, std::plus{}},
                 1000})(arguments);
  CHECK(y.download<float>() == least);
}

TEST_CASE("a primitive names the argument that does not fit") {
  const Tensor x = device().allocate(f32, {4, 6});
  const Tensor few = device().allocate(f32, {4, 2});
  check_error([&] { kernels::scan_lines(device(), {std::plus{}, 0})(x, few); },
              {"scan_lines", "argument 1", "f32[4, 6], not f32[4, 2]"});
  check_error([&] { kernels::reduce_lines(device(), {std::minus{}, 0})(x, few.slice(1, 0, 1)); },
              {"associative"});
  check_error([&] { kernels::top_k_of_lines(device())(few, x, device().allocate(i32, {4, 6})); },
              {"6 of 2"});
  check_error([&] { kernels::fft(device())(x, x); }, {"fft", "f32[4, 6]"});
}

}  // namespace
}  // namespace tw::test
