#pragma once

#include <functional>
#include <vector>

namespace bench {

/// Starts some work and returns when all of it has finished.
using Job = std::function<void()>;

/// Wall-clock seconds of one run.
[[nodiscard]] double seconds_of(const Job& job);

/// The median seconds of each job. They take turns, so that a change in the machine's load or
/// clock meets them all. The caller has warmed them up.
[[nodiscard]] std::vector<double> time_in_alternation(const std::vector<Job>& jobs, int rounds);

}  // namespace bench
