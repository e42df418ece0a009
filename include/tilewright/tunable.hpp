#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>   // IWYU pragma: export
#include <boost/hana/define_struct.hpp>  // IWYU pragma: export
#include <boost/hana/for_each.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/kernel.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

namespace detail {

/// One member's value, and those of a whole configuration in the order of its members.
using Setting = std::variant<bool, std::int64_t, double, std::string>;
using Settings = std::vector<Setting>;

template <class T>
Setting to_setting(const T& value) {
  if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (std::floating_point<T>) {
    return static_cast<double>(value);
  } else {
    static_assert(std::integral<T> || std::is_enum_v<T>,
                  "a configuration's members are bools, integers, enums, floats and std::strings");
    return static_cast<std::int64_t>(value);
  }
}

template <class T>
T from_setting(const Setting& setting) {
  if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
    return std::get<T>(setting);
  } else {
    using Stored = std::conditional_t<std::floating_point<T>, double, std::int64_t>;
    return static_cast<T>(std::get<Stored>(setting));
  }
}

/// A `Tunable` without its type.
struct SearchSpace {
  struct Member {
    std::string name;
    Setting by_default;
    Settings candidates{};
    std::int64_t lowest = 0;  ///< Of an integer or an enum.
    std::int64_t highest = 0;
  };

  std::string name;
  std::vector<Member> members{};
  std::vector<std::function<bool(const Settings&)>> constraints{};
  std::function<Kernel(const Settings&)> write{};
  std::function<Kernel()> formula{};  ///< Optional: see `Tunable::with_formula`.
};

template <class T>
SearchSpace::Member describe_member(std::string name, const T& by_default) {
  if constexpr (std::is_enum_v<T>) {
    return describe_member(std::move(name), static_cast<std::underlying_type_t<T>>(by_default));
  } else {
    SearchSpace::Member member{std::move(name), to_setting(by_default)};
    if constexpr (std::integral<T>) {
      using Limits = std::numeric_limits<std::conditional_t<sizeof(T) == 8, std::int64_t, T>>;
      member.lowest = std::is_signed_v<T> ? std::int64_t{Limits::min()} : 0;
      member.highest = Limits::max();
    }
    return member;
  }
}

/// Calls `visit(name, member)` for each reflected member.
template <class Configuration, class Visit>
void for_each_member(Configuration& configuration, const Visit& visit) {
  namespace hana = boost::hana;
  hana::for_each(hana::accessors<Configuration>(), [&](const auto& accessor) {
    visit(hana::first(accessor).c_str(), hana::second(accessor)(configuration));
  });
}

template <class Configuration>
Configuration with_settings(Configuration configuration, const Settings& settings) {
  std::size_t position = 0;
  for_each_member(configuration, [&]<class T>(const char* /*name*/, T& member) {
    member = from_setting<T>(settings[position++]);
  });
  return configuration;
}

}  // namespace detail

/// A kernel that depends on a configuration, which is a plain struct, and the values to try.
/// `BOOST_HANA_ADAPT_STRUCT` or `BOOST_HANA_DEFINE_STRUCT` names the struct's members.
template <class Configuration>
class Tunable {
  static_assert(boost::hana::Struct<Configuration>::value,
                "name the configuration's members with BOOST_HANA_ADAPT_STRUCT(Type, members...)");

 public:
  /// Results are stored under `name`. The `defaults` serve where there are none, and their kernel
  /// is taken to be right unless the search is given another reference.
  Tunable(std::string name, Configuration defaults,
          std::type_identity_t<std::function<Kernel(const Configuration&)>> write)
      : defaults_{std::move(defaults)}, space_{std::move(name)} {
    detail::for_each_member(defaults_, [&](const char* member, const auto& value) {
      space_.members.push_back(detail::describe_member(member, value));
    });
    space_.write = untyped(std::move(write));
  }

  /// Sets the values to try for a member. One that is not varied keeps its default.
  template <class T>
  Tunable& vary(T Configuration::* member, const std::type_identity_t<std::vector<T>>& candidates,
                SourceLocation location = SourceLocation::current()) {
    detail::Settings* varied = nullptr;
    std::size_t position = 0;
    detail::for_each_member(defaults_, [&](const char* /*name*/, const auto& value) {
      const void* address = &value;
      if (address == &(defaults_.*member)) varied = &space_.members[position].candidates;
      ++position;
    });
    if (varied == nullptr) {
      throw Error{Error::Kind::user, "this member is not among those that Hana was told of",
                  location};
    }
    if (candidates.empty()) throw Error{Error::Kind::user, "there are no candidates", location};
    varied->clear();
    for (const auto& candidate : candidates) varied->push_back(detail::to_setting<T>(candidate));
    return *this;
  }

  /// Leaves out the configurations for which `constraint` is false.
  Tunable& require(std::function<bool(const Configuration&)> constraint) {
    space_.constraints.push_back(untyped(std::move(constraint)));
    return *this;
  }

  /// The name under which its results are stored.
  [[nodiscard]] const std::string& name() const { return space_.name; }
  /// Returns a copy whose results are stored under another `name`, whatever its formula.
  [[nodiscard]] Tunable named(std::string name) const {
    Tunable copy = *this;
    copy.space_.name = std::move(name);
    copy.space_.formula = {};
    return copy;
  }
  /// Keeps apart the results of kernels that are built around different functions of the caller's.
  /// `formula` writes a kernel of that function alone, and its hash joins the name in the file.
  [[nodiscard]] Tunable with_formula(std::function<Kernel()> formula) const {
    Tunable copy = *this;
    copy.space_.formula = std::move(formula);
    return copy;
  }

  /// The defaults that were given to the constructor.
  [[nodiscard]] const Configuration& defaults() const { return defaults_; }
  ///@{
  /// Writes the kernel for the defaults, or for any `configuration`.
  [[nodiscard]] Kernel kernel() const { return kernel(defaults_); }
  [[nodiscard]] Kernel kernel(Configuration configuration) const {
    detail::Settings settings;
    detail::for_each_member(configuration, [&](const char* /*name*/, const auto& value) {
      settings.push_back(detail::to_setting(value));
    });
    return space_.write(settings);
  }
  ///@}

 private:
  friend class HostWriter;
  friend class Tuner;

  template <class Function>
  auto untyped(Function function) const {
    return [defaults = defaults_, call = std::move(function)](const detail::Settings& settings) {
      return call(detail::with_settings(defaults, settings));
    };
  }

  Configuration defaults_;
  detail::SearchSpace space_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
