#include "tune/space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::tune {
namespace {

using Member = SearchSpace::Member;

constexpr std::int64_t most_combinations = 1'000'000;

std::string spell(const Setting& setting) {
  return std::visit([](const auto& value) { return fmt::to_string(value); }, setting);
}

bool allows(const SearchSpace& space, const Settings& settings) {
  return std::ranges::all_of(space.constraints, [&](const auto& holds) { return holds(settings); });
}

/// Each once.
Settings values_to_try(const Member& member, SourceLocation location) {
  Settings values;
  for (const Setting& value : member.candidates) {
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  }
  const auto is_storable = [](const Setting& value) {
    return !std::holds_alternative<double>(value) || std::isfinite(std::get<double>(value));
  };
  if (!is_storable(member.by_default) || !std::ranges::all_of(values, is_storable)) {
    fail(location, "\"{}\" has a value that is not finite, which JSON cannot hold", member.name);
  }
  return values.empty() ? Settings{member.by_default} : values;
}

std::optional<Setting> as_value_of(const Member& member, const Setting& given) {
  const auto* whole = std::get_if<std::int64_t>(&given);
  if (whole && std::holds_alternative<double>(member.by_default)) {
    return static_cast<double>(*whole);
  }
  if (given.index() != member.by_default.index()) return std::nullopt;
  if (whole && (*whole < member.lowest || *whole > member.highest)) return std::nullopt;
  return given;
}

std::string values_of(const Member& member) {
  if (std::holds_alternative<bool>(member.by_default)) return "true or false";
  if (std::holds_alternative<double>(member.by_default)) return "a number";
  if (std::holds_alternative<std::string>(member.by_default)) return "a string";
  return fmt::format("a whole number from {} to {}", member.lowest, member.highest);
}

}  // namespace

Settings defaults_of(const SearchSpace& space) {
  Settings defaults;
  for (const Member& member : space.members) defaults.push_back(member.by_default);
  return defaults;
}

std::vector<Settings> enumerate(const SearchSpace& space, SourceLocation location) {
  std::vector<Settings> values;
  std::int64_t combinations = 1;
  for (const Member& member : space.members) {
    values.push_back(values_to_try(member, location));
    combinations = multiply_add(combinations, std::ssize(values.back()), 0);
  }
  if (combinations > most_combinations) {
    fail(location, "the candidates of \"{}\" make more than {} combinations", space.name,
         most_combinations);
  }

  std::vector<Settings> all{defaults_of(space)};
  if (!allows(space, all.front())) {
    fail(location, "the defaults of \"{}\" ({}) break one of its constraints", space.name,
         describe(space, all.front()));
  }
  Settings settings(values.size());
  for (std::int64_t combination = 0; combination < combinations; ++combination) {
    std::size_t digits = combination;
    for (std::size_t member = values.size(); member-- > 0;) {
      settings[member] = values[member][digits % values[member].size()];
      digits /= values[member].size();
    }
    if (settings != all.front() && allows(space, settings)) all.push_back(settings);
  }
  return all;
}

int distance(const Settings& a, const Settings& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus{}, std::not_equal_to{});
}

std::string describe(const SearchSpace& space, const Settings& settings) {
  std::vector<std::string> parts;
  parts.reserve(settings.size());
  for (std::size_t member = 0; member < settings.size(); ++member) {
    parts.push_back(fmt::format("{}={}", space.members[member].name, spell(settings[member])));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

Setting normalised(Setting setting) {
  const auto* number = std::get_if<double>(&setting);
  if (number && std::trunc(*number) == *number && std::abs(*number) < 0x1p63) {
    return static_cast<std::int64_t>(*number);
  }
  return setting;
}

NamedSettings name(const SearchSpace& space, const Settings& settings) {
  NamedSettings named;
  for (std::size_t member = 0; member < settings.size(); ++member) {
    named.emplace(space.members[member].name, normalised(settings[member]));
  }
  return named;
}

std::variant<Settings, std::string> match(const SearchSpace& space, const NamedSettings& named) {
  Settings settings = defaults_of(space);
  for (const auto& [key, given] : named) {
    const auto member = std::ranges::find(space.members, key, &Member::name);
    if (member == space.members.end()) {
      return fmt::format("there is no member \"{}\"; the defaults are {}", key,
                         describe(space, defaults_of(space)));
    }
    const std::optional<Setting> value = as_value_of(*member, given);
    if (!value) {
      return fmt::format("\"{0}\" must be {1}, and is {2}{3}{2}", key, values_of(*member),
                         std::holds_alternative<std::string>(given) ? "\"" : "", spell(given));
    }
    settings[member - space.members.begin()] = *value;
  }
  if (!allows(space, settings)) return describe(space, settings) + " breaks a constraint";
  return settings;
}

}  // namespace tw::tune
