#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tilewright/tuner.hpp"

/// What a tuning file holds. docs/tuning.md gives the format.
namespace tw::tune {

using detail::SearchSpace;
using detail::Setting;
using detail::Settings;

/// A configuration by its members' names. JSON has one kind of number, so whole ones are integers.
using NamedSettings = std::map<std::string, Setting>;

struct Key {
  std::string device;
  std::string kernel;
  std::string shape_class;
};

/// Trials compare only with those that were made under the same conditions.
struct Conditions {
  std::string driver{};
  std::string tensors{};
  std::string check{};

  friend bool operator==(const Conditions&, const Conditions&) = default;
};

struct StoredTrial {
  NamedSettings configuration;
  std::string fingerprint;  ///< Of its kernel.
  Trial trial;              ///< Without a description.

  friend bool operator==(const StoredTrial& a, const StoredTrial& b) {
    return a.configuration == b.configuration && a.fingerprint == b.fingerprint &&
           a.trial.outcome == b.trial.outcome && a.trial.seconds == b.trial.seconds &&
           a.trial.reason == b.trial.reason;
  }
};

struct Entry {
  std::optional<NamedSettings> configuration{};  ///< The one to use.

  // The record of the search, which a shipped file may leave out.
  std::optional<NamedSettings> winner{};
  Conditions conditions{};
  std::vector<StoredTrial> trials{};

  [[nodiscard]] bool is_edited() const { return configuration && configuration != winner; }
};

}  // namespace tw::tune
