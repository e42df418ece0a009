#include "layout/shuffles.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace tw::layout {
namespace {

constexpr int lanes = 8;
constexpr int items = 16;

/// An 8 x 8 tile whose six bits go to any level. Work-items that get no bit hold copies.
Layout random_layout(std::mt19937& engine) {
  std::vector<Digit> bits;
  for (const int axis : {0, 1}) {
    for (const int stride : {1, 2, 4}) bits.push_back({Level::unrolled, 2, axis, stride});
  }
  std::ranges::shuffle(bits, engine);
  std::vector<Digit> digits;
  for (const Level level : {Level::subgroup, Level::lane, Level::lane, Level::lane}) {
    if (engine() % (level == Level::lane ? 6 : 2) == 0) {
      digits.push_back({level, 2, replicated, 0});
    } else {
      digits.push_back({level, 2, bits.back().axis, bits.back().stride});
      bits.pop_back();
    }
  }
  if (engine() % 2 == 0) bits.back().level = Level::vector;
  digits.insert(digits.end(), bits.begin(), bits.end());
  return Layout{std::move(digits)};
}

Shape position_in(const Layout& layout, int item, const Shape& distance) {
  const Shape first = layout.element_at(item, 0, 2);
  return {first[0] + distance[0], first[1] + distance[1]};
}

/// Follows the plan for the first block, with each element's position as its value.
bool delivers(const ShufflePlan& plan, const Layout& from, const Layout& to) {
  const std::size_t packed = plan.elements_per_word;
  std::vector<std::vector<Shape>> held(items);
  for (int item = 0; item < items; ++item) {
    for (const Shape& source : plan.sources) held[item].push_back(position_in(from, item, source));
  }
  for (const auto [lane_distance, word_distance] : plan.swaps) {
    for (int item = 0; item < items; ++item) {
      for (std::size_t i = 0; i < plan.sources.size(); ++i) {
        if ((item & lane_distance) != 0 && (i / packed & word_distance) == 0)
          std::swap(held[item][i], held[item ^ lane_distance][i + word_distance * packed]);
      }
    }
  }
  for (int item = 0; item < items; ++item) {
    std::int64_t source = item - item % lanes;
    for (const auto [own, weight] : plan.source_lane) source += item / own % 2 * weight;
    for (std::size_t i = 0; i < plan.results.size(); ++i) {
      const auto [word, lane] = plan.reads.at(i / packed);
      const std::vector<Shape>& offered = held.at(plan.reads_own_lane ? item : source + lane);
      if (offered.at(word * packed + i % packed) != position_in(to, item, plan.results[i]))
        return false;
    }
  }
  return plan.blocks.storage_size() * std::ssize(plan.results) == to.storage_size();
}

TEST_CASE("every plan of shuffles brings each element to its place") {
  std::mt19937 engine{1};
  int plans = 0;
  int with_swaps = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Layout from = random_layout(engine);
    const Layout to = random_layout(engine);
    const auto plan = plan_shuffles({8, 8}, from, to, 1 << (trial % 3), lanes);
    if (!plan) continue;
    INFO(to_string(from), " to ", to_string(to));
    REQUIRE(delivers(*plan, from, to));
    ++plans;
    with_swaps += plan->swaps.empty() ? 0 : 1;
  }
  CHECK(plans > 400);
  CHECK(with_swaps > 200);
}

}  // namespace
}  // namespace tw::layout
