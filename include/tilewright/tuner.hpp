#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilewright/device.hpp"
#include "tilewright/tunable.hpp"  // IWYU pragma: export

namespace tw {

namespace tune {
class TuningFile;
}

TILEWRIGHT_BEGIN_PUBLIC

/// The result of trying one configuration.
struct Trial {
  /// Only a timed configuration can win.
  enum class Outcome : std::uint8_t {
    timed,       ///< Its values are right, and it has a time.
    failed,      ///< Its kernel could not be written, built or launched.
    wrong,       ///< Its values differ from the reference's.
    unfinished,  ///< The search ended while trying it. It gets one more try, after all others.
  };

  std::string description;                ///< The configuration as text: "m=64 n=128".
  Outcome outcome = Outcome::unfinished;  ///< Tells which of the next two is set.
  double seconds = 0;                     ///< The time of one launch, if it was timed.
  std::string reason{};                   ///< Why it was rejected.
};

/// How far a search has come.
struct TuningProgress {
  std::size_t done;              ///< Trials so far, earlier searches included.
  std::size_t total;             ///< Configurations that meet the constraints.
  Trial latest;                  ///< The one that has just ended.
  std::optional<Trial> fastest;  ///< None until one has been timed.
};

/// The choices that `Tuner::tune` offers.
struct TuningOptions {
  /// A value may differ from the expected one by `absolute + relative * |expected|`, and an integer
  /// by `absolute` alone.
  struct Tolerance {
    double relative = 0;  ///< A share of the expected value.
    double absolute = 0;  ///< What any value may differ by.
  };

  /// After this long no new trial starts, provided that there is a result. At least one runs.
  std::chrono::duration<double> budget = std::chrono::minutes{1};
  /// Called when a trial has been saved. What it throws ends the search, which can be resumed.
  std::function<void(const TuningProgress&)> progress{};
  /// Leaves the right values in the arguments that it is given; a `Launcher` will do. By default,
  /// the kernel of the default configuration.
  std::function<void(const std::vector<Argument>&)> reference{};
  /// By default, integers are exact and floats may differ as sums in another order do.
  std::optional<Tolerance> tolerance{};
  /// Ignores what the file holds for this device, kernel and shape class, edits included.
  bool restart = false;
};

/// What a search has found.
template <class Configuration>
struct TuningResult {
  Configuration best;  ///< The fastest so far, or the one that was set by hand.
  /// How many configurations are left for a later search.
  std::size_t remaining = 0;
  /// All trials, earlier searches included. There are none if the file's configuration was set by
  /// hand.
  std::vector<std::pair<Configuration, Trial>> trials{};
};

/// Finds a kernel's fastest configuration on one device, and keeps the results in a JSON file.
/// Copies share their results, and any thread may use them.
class Tuner {
 public:
  /// Reads `file` if it exists, and throws if it is broken or from a newer release. Without a file,
  /// results last as long as the tuner.
  explicit Tuner(Device device, const std::filesystem::path& file = {},
                 SourceLocation location = SourceLocation::current());

  /// Checks and times the configurations that have not been tried for arguments like these. It
  /// works on copies of the tensors, and saves after each trial. Throws if all are rejected.
  template <class Configuration>
  TuningResult<Configuration> tune(const Tunable<Configuration>& tunable,
                                   const std::vector<Argument>& arguments,
                                   const TuningOptions& options = {},
                                   SourceLocation location = SourceLocation::current()) const {
    const auto found = search(tunable.space_, arguments, options, location);
    TuningResult<Configuration> result{detail::with_settings(tunable.defaults_, found.best),
                                       found.remaining};
    for (const auto& [settings, trial] : found.trials) {
      result.trials.emplace_back(detail::with_settings(tunable.defaults_, settings), trial);
    }
    return result;
  }

  /// Looks up the configuration for arguments like these, as the file was when it was last read or
  /// saved. It runs nothing.
  template <class Configuration>
  [[nodiscard]] std::optional<Configuration> find(
      const Tunable<Configuration>& tunable, const std::vector<Argument>& arguments,
      SourceLocation location = SourceLocation::current()) const {
    const std::optional<detail::Settings> found = look_up(tunable.space_, arguments, location);
    if (!found) return std::nullopt;
    return detail::with_settings(tunable.defaults_, *found);
  }

 private:
  [[nodiscard]] TuningResult<detail::Settings> search(const detail::SearchSpace& space,
                                                      const std::vector<Argument>& arguments,
                                                      const TuningOptions& options,
                                                      SourceLocation location) const;
  [[nodiscard]] std::optional<detail::Settings> look_up(const detail::SearchSpace& space,
                                                        const std::vector<Argument>& arguments,
                                                        SourceLocation location) const;

  Device device_;
  std::shared_ptr<tune::TuningFile> file_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
