#include "tune/search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <map>

#include "support/diagnostics.hpp"
#include "tune/baseline.hpp"
#include "tune/keys.hpp"
#include "tune/space.hpp"
#include "tune/test_bench.hpp"

namespace tw::tune {
namespace {

using Outcome = Trial::Outcome;

struct Candidate {
  Settings settings;
  std::optional<Trial> trial{};
  std::string fingerprint{};
  bool was_tried_here = false;

  [[nodiscard]] bool is_done() const { return trial && trial->outcome != Outcome::unfinished; }
  [[nodiscard]] double seconds() const {
    const bool is_timed = trial && trial->outcome == Outcome::timed;
    return is_timed ? trial->seconds : std::numeric_limits<double>::infinity();
  }
};

class Search {
 public:
  Search(const Device& device, TuningFile& file, const SearchSpace& space,
         const std::vector<Argument>& arguments, const TuningOptions& options,
         SourceLocation location)
      : device_{device},
        file_{file},
        space_{space},
        arguments_{arguments},
        options_{options},
        location_{location},
        key_{key_of(device, name_with_formula(space), arguments)},
        before_{file.get(key_)},
        baseline_{file, key_, before_, location},
        by_default_{space.write(defaults_of(space))},
        conditions_{conditions_of(device, by_default_, arguments, options)},
        discards_entry_{options.restart} {
    for (Settings& settings : enumerate(space, location)) {
      positions_.emplace(settings, candidates_.size());
      candidates_.push_back({std::move(settings)});
    }
    if (const auto winner = file.get(key_in_use(device, file, space, arguments)).winner)
      last_winner_ = find(*winner);
  }

  TuningResult<Settings> run() {
    if (!options_.restart) resume();
    if (remaining() > 0) {
      const TestBench bench{device_, by_default_, arguments_, options_, location_};
      do {
        attempt(next(), bench);
      } while (remaining() > 0 && (fastest() == nullptr || has_time()));
    } else if (fastest() != nullptr && name(space_, fastest()->settings) != before_.winner) {
      save();  // The winner is no longer a candidate.
    }
    if (!fastest()) {
      const Trial& first = *candidates_.front().trial;
      give_up(fmt::format("all {} of its configurations were rejected. For the defaults ({}): {}",
                          candidates_.size(), first.description, first.reason));
    }

    TuningResult<Settings> result{fastest()->settings, remaining()};
    for (const Candidate& each : candidates_) {
      if (each.trial) result.trials.emplace_back(each.settings, *each.trial);
    }
    return result;
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool has_time() const { return Clock::now() - start_ < options_.budget; }

  [[nodiscard]] std::size_t remaining() const {
    return candidates_.size() - std::ranges::count_if(candidates_, &Candidate::is_done);
  }

  [[nodiscard]] const Candidate* fastest() const {
    const auto best = std::ranges::min_element(candidates_, {}, &Candidate::seconds);
    return std::isinf(best->seconds()) ? nullptr : &*best;
  }

  [[nodiscard]] std::string fingerprint(const Settings& settings) const try {
    return fingerprint_of(space_.write(settings));
  } catch (const Error&) {
    return "none";
  }

  Candidate* find(const NamedSettings& named) {
    const auto matched = match(space_, named);
    const auto* settings = std::get_if<Settings>(&matched);
    if (!settings) return nullptr;
    const auto found = positions_.find(*settings);
    return found == positions_.end() ? nullptr : &candidates_[found->second];
  }

  /// Takes over the trials of `entry` that others made, if their kernels are still the same.
  void learn_from(const Entry& entry) {
    for (const StoredTrial& stored : entry.trials) {
      Candidate* candidate = find(stored.configuration);
      if (!candidate || candidate->was_tried_here) continue;
      if (candidate->fingerprint.empty()) candidate->fingerprint = fingerprint(candidate->settings);
      if (candidate->fingerprint != stored.fingerprint) continue;
      candidate->trial = stored.trial;
      candidate->trial->description = describe(space_, candidate->settings);
    }
  }

  /// A finished search serves its whole shape class. An unfinished one goes on only with the same
  /// tensors, since times for others would not compare.
  void resume() {
    Conditions in_class = conditions_;
    in_class.tensors = before_.conditions.tensors;
    if (before_.conditions != in_class) return;
    learn_from(before_);
    // Trials that reject everything cast doubt on the arguments or the reference that they had.
    const bool is_dead_end = remaining() == 0 && fastest() == nullptr;
    if (remaining() == 0 && !is_dead_end) conditions_ = in_class;
    discards_entry_ = is_dead_end;
    if (conditions_ == in_class && !is_dead_end) return;
    for (Candidate& candidate : candidates_) candidate.trial.reset();
  }

  /// The last winner, so that a short search cannot make the file worse. Then the defaults, and
  /// from there always the nearest to the fastest.
  Candidate& next() {
    if (last_winner_ && !last_winner_->trial) return *last_winner_;
    if (!candidates_.front().trial) return candidates_.front();
    const Settings& centre = (fastest() ? *fastest() : candidates_.front()).settings;
    return *std::ranges::min_element(candidates_, {}, [&](const Candidate& each) {
      return std::tuple{each.is_done(), each.trial.has_value(), distance(each.settings, centre)};
    });
  }

  void attempt(Candidate& candidate, const TestBench& bench) {
    // A driver may hang or crash on it, so the file first gets what to believe in that case.
    const bool is_second_try = candidate.trial.has_value();
    candidate.was_tried_here = true;
    candidate.fingerprint = fingerprint(candidate.settings);
    candidate.trial = {describe(space_, candidate.settings)};
    if (is_second_try) {
      candidate.trial->outcome = Outcome::failed;
      candidate.trial->reason = "two searches ended while trying it";
    }
    save();

    candidate.trial = judge(candidate.settings, bench);
    save();
    if (options_.progress) {
      options_.progress({candidates_.size() - remaining(), candidates_.size(), *candidate.trial,
                         fastest() ? fastest()->trial : std::nullopt});
    }
  }

  Trial judge(const Settings& settings, const TestBench& bench) {
    const std::string description = describe(space_, settings);
    std::optional<TestBench::Mismatch> mismatch;
    try {
      const Launcher launch = device_.compile(space_.write(settings));
      mismatch = bench.check(launch);
      if (!mismatch) {
        const Candidate& best = fastest() ? *fastest() : candidates_.front();
        return {description, Outcome::timed, bench.time(launch, best.seconds())};
      }
    } catch (const Error& error) {
      bench
          .reset();  // Throws if the device is lost, which would look like every candidate's fault.
      return {description, Outcome::failed, 0, error.what()};
    }
    if (mismatch->only_writes_more && !options_.reference) {
      give_up(
          fmt::format("with {}, {}. Either that writes too much or the defaults write too little; "
                      "give TuningOptions::reference to tell which",
                      description, mismatch->description));
    }
    return {description, Outcome::wrong, 0, mismatch->description};
  }

  /// Adds this search's trials to those that the file has by now.
  void save() {
    const auto merge = [&](Entry& entry) {
      if (discards_entry_) entry.winner = entry.configuration;
      if (discards_entry_ || entry.conditions != conditions_) entry.trials.clear();
      entry.conditions = conditions_;
      for (const Candidate& candidate : candidates_) {
        if (candidate.trial) record(candidate, entry.trials);
      }
      const bool is_edited = entry.is_edited();
      if (fastest()) {
        entry.winner = name(space_, fastest()->settings);
      } else if (last_winner_ && last_winner_->is_done() && entry.winner == before_.winner) {
        entry.winner.reset();
      }
      if (!is_edited) entry.configuration = entry.winner;
    };
    // Outside the file's locks, since this calls the user's code.
    file_.reload(location_);
    const Entry latest = file_.get(key_);
    if (!discards_entry_ && latest.conditions == conditions_) learn_from(latest);
    baseline_.save(merge);
    discards_entry_ = false;
  }

  void record(const Candidate& candidate, std::vector<StoredTrial>& trials) const {
    StoredTrial stored{name(space_, candidate.settings), candidate.fingerprint, *candidate.trial};
    const auto known = std::ranges::find(trials, stored.configuration, &StoredTrial::configuration);
    if (known == trials.end()) {
      trials.push_back(std::move(stored));
    } else if (candidate.was_tried_here) {
      *known = std::move(stored);
    }
  }

  /// The fault may lie with the arguments or the reference, so it takes back its own trials.
  [[noreturn]] void give_up(const std::string& reason) {
    baseline_.restore();
    fail(location_, "\"{}\" cannot be tuned: {}", space_.name, reason);
  }

  const Device& device_;
  TuningFile& file_;
  const SearchSpace& space_;
  const std::vector<Argument>& arguments_;
  const TuningOptions& options_;
  SourceLocation location_;

  Clock::time_point start_ = Clock::now();
  Key key_;
  Entry before_;
  Baseline baseline_;
  Kernel by_default_;
  Conditions conditions_;
  bool discards_entry_;
  std::vector<Candidate> candidates_;  ///< The defaults first.
  std::map<Settings, std::size_t> positions_;
  Candidate* last_winner_ = nullptr;
};

void check_options(const TuningOptions& options, SourceLocation location) {
  if (std::isnan(options.budget.count()) || options.budget.count() < 0) {
    fail(location, "a budget must be 0 or more, and is {} s", options.budget.count());
  }
  const auto [relative, absolute] = options.tolerance.value_or(Tolerance{});
  if (!std::isfinite(relative + absolute) || relative < 0 || absolute < 0) {
    fail(location, "a tolerance must be finite and 0 or more, and is {} relative, {} absolute",
         relative, absolute);
  }
}

}  // namespace

Key key_in_use(const Device& device, const TuningFile& file, const SearchSpace& space,
               const std::vector<Argument>& arguments) {
  const Key own = key_of(device, name_with_formula(space), arguments);
  return file.get(own).configuration ? own : key_of(device, space.name, arguments);
}

Settings configuration_in(const Entry& entry, const TuningFile& file, const Key& key,
                          const SearchSpace& space, SourceLocation location) {
  const auto matched = match(space, *entry.configuration);
  if (const auto* problem = std::get_if<std::string>(&matched))
    file.reject(key, *problem, location);
  return std::get<Settings>(matched);
}

TuningResult<Settings> search(const Device& device, TuningFile& file, const SearchSpace& space,
                              const std::vector<Argument>& arguments, const TuningOptions& options,
                              SourceLocation location) {
  check_options(options, location);
  file.reload(location);
  const Key key = key_in_use(device, file, space, arguments);
  if (const Entry entry = file.get(key); entry.is_edited() && !options.restart) {
    return {configuration_in(entry, file, key, space, location)};
  }
  return Search{device, file, space, arguments, options, location}.run();
}

}  // namespace tw::tune
