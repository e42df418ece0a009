#pragma once

#include <functional>
#include <vector>

namespace bench {

/// Does some work so many times in a row, and gives the seconds until all of it has finished.
using Job = std::function<double(int repeats)>;

/// How long jobs are timed for.
struct Pace {
  int rounds = 5;
  /// A turn repeats its job for this long, so that most runs find threads awake and clocks up.
  double turn_seconds = 0.25;
};

[[nodiscard]] double median(std::vector<double> samples);

/// Wall-clock seconds of one call.
[[nodiscard]] double seconds_of(const std::function<void()>& work);

/// A job that calls `start` for each repeat, and `wait` once.
[[nodiscard]] Job back_to_back(std::function<void()> start, std::function<void()> wait = [] {});

/// The median seconds of one repeat of each job. They take turns, so that a change in the
/// machine's load or clock meets them all. The caller has warmed them up.
[[nodiscard]] std::vector<double> time_in_alternation(const std::vector<Job>& jobs, Pace pace);

}  // namespace bench
