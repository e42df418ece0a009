#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "problem.hpp"

namespace tw::test {
namespace {

using kernels::RopePairs;

/// Heads of 8, turned as complex numbers are.
struct Turning {
  Numbers angles = Numbers::of(
      {6, 4}, [](const Position& at) { return static_cast<double>(at[0]) / std::pow(3, at[1]); });
  Array cosines = angles.map([](double x) { return std::cos(x); }).as(f32);
  Array sines = angles.map([](double x) { return std::sin(x); }).as(f32);

  [[nodiscard]] double of(const Numbers& src, const Position& at, std::int64_t position,
                          RopePairs pairs) const {
    if (position < 0 || position >= 6) return not_a_number;
    const bool has_halves = pairs == RopePairs::halves;
    const std::int64_t pair = has_halves ? at[2] % 4 : at[2] / 2;
    const std::int64_t first = has_halves ? pair : 2 * pair;
    const std::complex<double> turned =
        std::complex{src({at[0], at[1], first}),
                     src({at[0], at[1], first + (has_halves ? 4 : 1)})} *
        std::polar(1.0, angles({position, pair}));
    return at[2] == first ? turned.real() : turned.imag();
  }
};

TEST_CASE("rope turns pairs of either kind, in place") {
  const Turning turning;
  const std::vector<int> positions{5, 0, 6, 2};
  for (const RopePairs pairs : {RopePairs::halves, RopePairs::neighbours}) {
    const Numbers src = Numbers::random(f32, {4, 3, 8}, 1);
    const Array x = src.as(f32);
    solve({[&](const Target& target) { return kernels::rope(target, {f32, src.shape}, pairs); },
           {x, turning.cosines, turning.sines, Array{i32, {4}, positions}, x},
           x,
           Numbers::of(
               src.shape,
               [&](const Position& at) { return turning.of(src, at, positions[at[0]], pairs); }),
           rounding_of(f32)});
  }
}

TEST_CASE("rope_and_cache puts keys and values at their slots, and nowhere else") {
  const Turning turning;
  const Numbers src = Numbers::random(f32, {4, 7, 8}, 1);
  const std::vector<int> positions{3, 1, 0, 4};
  const std::vector<int> slots{5, -1, 2, 6};
  const Array queries{f16, {4, 3, 8}};
  const Array keys{f16, {2, 2, 3, 8}, {9}};
  const Array values{f16, {2, 2, 3, 8}, {9}};
  const auto cache = [&](std::int64_t first_head) {
    return Numbers::of(keys.shape(), [&](const Position& at) {
      const std::int64_t token = std::ranges::find(slots, at[0] * 3 + at[2]) - slots.begin();
      if (token == 4) return 9.0;
      const Position own{token, first_head + at[1], at[3]};
      return first_head == 5 ? src(own) : turning.of(src, own, positions[token], RopePairs::halves);
    });
  };
  const Numbers turned = Numbers::of(queries.shape(), [&](const Position& at) {
    return turning.of(src, at, positions[at[0]], RopePairs::halves);
  });
  for (const auto& [result, expected] :
       {std::pair{queries, turned}, {keys, cache(3)}, {values, cache(5)}}) {
    solve({[&](const Target& target) {
             return kernels::rope_and_cache(target, {f32, src.shape}, f16, RopePairs::halves);
           },
           {src.as(f32), turning.cosines, turning.sines, Array{i32, {4}, positions},
            Array{i32, {4}, slots}, queries, keys, values},
           result,
           expected,
           rounding_of(f16)});
  }
}

TEST_CASE("paged attention follows the table, and ignores what lies past a length") {
  const std::vector<int> pages{4, 0, 2, 1, 3, 3, 5, -7, 99, 5, 5, 5};
  const std::vector<int> lengths{11, 4, 1, 0};
  const Numbers queries = Numbers::random(f32, {4, 4, 8}, 1);
  const auto pool = [&](unsigned seed) {
    const Numbers all = Numbers::random(f16, {6, 2, 4, 8}, seed);
    return Numbers::of(all.shape, [&](const Position& at) {
      const bool is_unused = at[0] == 3 || (at[0] == 2 && at[2] == 3) || (at[0] == 5 && at[2] > 0);
      return is_unused ? not_a_number : all(at);
    });
  };
  const Numbers keys = pool(2);
  const Numbers values = pool(3);
  const auto element = [&](const Position& at) {
    double sum = 0;
    double total = 0;
    for (std::int64_t key = 0; key < lengths[at[0]]; ++key) {
      const Position place{pages[at[0] * 3 + key / 4], at[1] / 2, key % 4, at[2]};
      const std::vector<double> query = queries.line(at, 2);
      const double score =
          std::inner_product(query.begin(), query.end(), keys.line(place, 3).begin(), 0.0);
      total += std::exp(score / std::sqrt(8));
      sum += std::exp(score / std::sqrt(8)) * values(place);
    }
    return total == 0 ? 0 : sum / total;
  };
  const Array out{f32, queries.shape};
  const Problem problem{[&](const Target& target) {
                          return kernels::paged_attention(target, f32, {f16, keys.shape});
                        },
                        {queries.as(f32), keys.as(f16), values.as(f16), Array{i32, {4, 3}, pages},
                         Array{i32, {4}, lengths}, out},
                        out,
                        Numbers::of(out.shape(), element),
                        rounding_of(f32)};
  solve(problem);
  solve(problem, kernels::Blocks{1, 2});
}

TEST_CASE("add_rms_norm gives the sum and its norm in place, for short and long rows") {
  const Numbers a = Numbers::random(f32, {3, 21}, 1);
  const Numbers b = Numbers::random(f32, {3, 21}, 2);
  const Numbers scale = Numbers::random(f32, {21}, 3);
  const Numbers sum = Numbers::of(a.shape, [&](const Position& at) { return a(at) + b(at); });
  const Numbers normal = Numbers::of(a.shape, [&](const Position& at) {
    const std::vector<double> row = sum.line(at, 1);
    return sum(at) * scale(at) /
           std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / 21 + 0.25);
  });
  for (const Backend& backend : kernel_backends()) {
    for (const std::int64_t hint : {8, 21}) {
      for (const bool checks_sum : {true, false}) {
        const Array src = a.as(f32);
        const Array residual = b.as(f32);
        solve(backend, {[&](const Target& target) {
                          return kernels::add_rms_norm(target, {f32, {3, hint}});
                        },
                        {src, residual, scale.as(f32), residual, src, 0.25F},
                        checks_sum ? residual : src,
                        checks_sum ? sum : normal,
                        rounding_of(f32)});
      }
    }
  }
}

TEST_CASE("swiglu gates each element") {
  const Numbers gate = Numbers::random(f16, {3, 10}, 1);
  const Numbers up = Numbers::random(f16, {3, 10}, 2);
  const Array dst{f16, gate.shape};
  solve({[&](const Target& target) { return kernels::swiglu(target, {f16, gate.shape}); },
         {gate.as(f16), up.as(f16), dst},
         dst,
         Numbers::of(
             gate.shape,
             [&](const Position& at) { return gate(at) / (1 + std::exp(-gate(at))) * up(at); }),
         rounding_of(f16)});
}

TEST_CASE("grouped_gemm gives each expert its rows, and leaves the rest") {
  const Numbers a = Numbers::random(f16, {23, 20}, 1);
  const Numbers b = Numbers::random(f16, {5, 19, 20}, 2);
  // The second has no rows, and the fourth's end lies before its start.
  for (const std::vector<int>& ends : {std::vector{9, 9, 10, 3, 21}, std::vector{0, 0, 0, 0, 99}}) {
    const Array c{f16, {23, 19}, {7}};
    const auto element = [&](const Position& at) {
      const auto end = std::ranges::find_if(ends, [&](int each) { return each > at[0]; });
      if (end == ends.end()) return 7.0;
      const std::vector<double> row = a.line(at, 1);
      return std::inner_product(row.begin(), row.end(),
                                b.line({end - ends.begin(), at[1], 0}, 2).begin(), 0.0);
    };
    solve({[&](const Target& target) { return kernels::grouped_gemm(target, f16, {4, 8, 8}); },
           {a.as(f16), b.as(f16), Array{i32, {5}, ends}, c},
           c,
           Numbers::of(c.shape(), element),
           rounding_of(f16)});
  }
}

/// By sorting.
double sampled(std::vector<double> logits, double uniform, double temperature, int top_k,
               double top_p) {
  std::ranges::replace_if(logits, [](double x) { return std::isnan(x); }, -inf);
  std::vector<double> sorted = logits;
  std::ranges::sort(sorted, std::greater{});
  if (temperature == 0)
    return static_cast<double>(std::ranges::find(logits, sorted[0]) - logits.begin());
  const auto mass = [&](double least, std::size_t end) {
    double sum = 0;
    for (const double x : std::span{logits}.first(end))
      sum += x >= least ? std::exp((x - sorted[0]) / temperature) : 0;
    return sum;
  };
  const double of_top_k = mass(
      top_k > 0 ? sorted[std::min<std::size_t>(top_k, sorted.size()) - 1] : -inf, logits.size());
  const double least = *std::ranges::find_if(
      sorted, [&](double x) { return mass(x, logits.size()) >= top_p * of_top_k; });
  std::size_t token = 0;
  while (mass(least, token + 1) <= uniform * mass(least, logits.size())) ++token;
  return static_cast<double>(token);
}

TEST_CASE("sample draws from the top k and the top p, as sorting would") {
  constexpr std::int64_t rows = 6;
  const Numbers coarse = Numbers::random(i8, {rows, 75}, 1);
  const Numbers logits = Numbers::of(coarse.shape, [&](const Position& at) {
    if (at[1] % 11 == at[0]) return at[0] % 2 == 0 ? not_a_number : -inf;
    return std::floor(coarse(at) / 4) / 8 - static_cast<double>(at[0]) * 2;
  });
  const std::vector<double> uniform{0, 0.131, 0.377, 0.519, 0.803, 0.9999};
  const std::vector<std::tuple<float, int, float>> settings{
      {0, 0, 1}, {1, 0, 1}, {0.7, 5, 1}, {1.5, 0, 0.6}, {2, 20, 0.5}, {1, 500, 0.01}};
  for (const auto& setting : settings) {
    const auto& [temperature, top_k, top_p] = setting;
    INFO(temperature, " ", top_k, " ", top_p);
    const Array tokens{i32, {rows}};
    const auto token = [&](const Position& at) {
      return std::apply(
          sampled, std::tuple_cat(std::tuple{logits.line({at[0], 0}, 1), uniform[at[0]]}, setting));
    };
    solve({[&](const Target& target) { return kernels::sample(target, {f32, {rows, 32}}); },
           {logits.as(f32), Array{f32, {rows}, uniform}, tokens, temperature, top_k, top_p},
           tokens,
           Numbers::of({rows}, token)});
  }
}

}  // namespace
}  // namespace tw::test
