#include "tune/baseline.hpp"

#include <algorithm>
#include <utility>

namespace tw::tune {
namespace {

bool is_among(const StoredTrial& trial, const std::vector<StoredTrial>& trials) {
  return std::ranges::find(trials, trial) != trials.end();
}

bool has_timed_trial(const Entry& entry) {
  return std::ranges::any_of(entry.trials, [](const StoredTrial& each) {
    return each.trial.outcome == Trial::Outcome::timed;
  });
}

}  // namespace

Baseline::Baseline(TuningFile& file, Key key, const Entry& before, SourceLocation location)
    : file_{file},
      key_{std::move(key)},
      location_{location},
      without_saves_{before},
      last_seen_{before} {}

void Baseline::save(const std::function<void(Entry&)>& change) {
  std::vector<StoredTrial> found;
  const auto change_after_others = [&](Entry& entry) {
    catch_up(entry);
    found = entry.trials;
    change(entry);
  };
  last_seen_ = file_.update(key_, change_after_others, location_);
  for (std::size_t number = 0; number < last_seen_.trials.size(); ++number) {
    const StoredTrial& trial = last_seen_.trials[number];
    if (number >= found.size() || found[number] != trial) own_trials_.push_back(trial);
  }
}

void Baseline::restore() {
  save([&](Entry& entry) { entry = without_saves_; });
}

void Baseline::catch_up(const Entry& found) {
  Entry& kept = without_saves_;
  const bool has_same_conditions = found.conditions == last_seen_.conditions;
  const bool was_searched = !has_same_conditions || found.trials != last_seen_.trials;
  if (was_searched) {
    kept.conditions = found.conditions;
    kept.trials = found.trials;
    if (has_same_conditions)
      std::erase_if(kept.trials,
                    [&](const StoredTrial& each) { return is_among(each, own_trials_); });
  }
  // Another search may have come to the same winner.
  if (found.winner != last_seen_.winner || (was_searched && has_timed_trial(kept))) {
    kept.winner = found.winner;
    kept.configuration = found.configuration;
  } else if (found.configuration != last_seen_.configuration) {
    kept.configuration = found.configuration ? found.configuration : kept.winner;
  }
}

}  // namespace tw::tune
