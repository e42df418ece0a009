#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

namespace bench {
namespace {

/// Worker threads spin for a while after their work, and must be asleep before the next turn.
constexpr double pause_per_turn = 0.8;
/// A sample lasts long enough that its first launch and its one wait hardly count.
constexpr double samples_per_turn = 25;
constexpr double shortest_sample_seconds = 0.002;
constexpr int most_repeats = 1 << 20;
/// A job that has had this much time sits out the remaining rounds.
constexpr double job_seconds = 30;

/// A job's measurements so far.
class Samples {
 public:
  void take_turn(const Job& job, double turn_seconds) {
    if (spent_ >= job_seconds) return;
    std::this_thread::sleep_for(std::chrono::duration<double>{pause_per_turn * turn_seconds});
    const double sample_seconds =
        std::max(turn_seconds / samples_per_turn, shortest_sample_seconds);
    for (const double end = spent_ + turn_seconds; spent_ < end || seconds_.empty();) {
      const double seconds = job(repeats_);
      spent_ += seconds;
      if (seconds < sample_seconds && repeats_ < most_repeats) {
        repeats_ *= 2;
      } else {
        seconds_.push_back(seconds / repeats_);
      }
    }
  }

  [[nodiscard]] double typical() const { return median(seconds_); }

 private:
  std::vector<double> seconds_;
  int repeats_ = 1;
  double spent_ = 0;
};

}  // namespace

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

Job back_to_back(std::function<void()> start, std::function<void()> wait) {
  return [start = std::move(start), wait = std::move(wait)](int repeats) {
    return seconds_of([&] {
      for (int repeat = 0; repeat < repeats; ++repeat) start();
      wait();
    });
  };
}

std::vector<double> time_in_alternation(const std::vector<Job>& jobs, Pace pace) {
  std::vector<Samples> samples(jobs.size());
  for (int round = 0; round < pace.rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) samples[i].take_turn(jobs[i], pace.turn_seconds);
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(samples, medians.begin(), &Samples::typical);
  return medians;
}

}  // namespace bench
