#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>

namespace bench {
namespace {

/// Worker threads spin for a while after their work, and must be asleep before the next turn.
constexpr std::chrono::milliseconds pause_between_turns{200};
/// A turn repeats its job for this long, so that most runs find threads awake and clocks up.
constexpr double turn_seconds = 0.25;
/// A job that has had this much time sits out the remaining rounds.
constexpr double job_seconds = 30;

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

void take_turn(const Job& job, std::vector<double>& samples) {
  std::this_thread::sleep_for(pause_between_turns);
  for (double spent = 0; spent < turn_seconds; spent += samples.back()) {
    samples.push_back(seconds_of(job));
  }
}

}  // namespace

double seconds_of(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

std::vector<double> time_in_alternation(const std::vector<Job>& jobs, int rounds) {
  std::vector<std::vector<double>> samples(jobs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const double spent = std::reduce(samples[i].begin(), samples[i].end());
      if (spent < job_seconds) take_turn(jobs[i], samples[i]);
    }
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

}  // namespace bench
