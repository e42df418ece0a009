#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

namespace bench {
namespace {

/// Worker threads spin for a while after their work, and must be asleep before the next turn.
constexpr std::chrono::milliseconds pause_between_turns{200};
/// A turn repeats its job for this long, so that most runs find threads awake and clocks up.
constexpr double turn_seconds = 0.25;
/// A sample lasts at least this long, so that its first launch and its one wait hardly count.
constexpr double sample_seconds = 0.01;
constexpr int most_repeats = 1 << 20;
/// A job that has had this much time sits out the remaining rounds.
constexpr double job_seconds = 30;

/// A job's measurements so far.
class Samples {
 public:
  void take_turn(const Job& job) {
    if (spent_ >= job_seconds) return;
    std::this_thread::sleep_for(pause_between_turns);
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

std::vector<double> time_in_alternation(const std::vector<Job>& jobs, int rounds) {
  std::vector<Samples> samples(jobs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) samples[i].take_turn(jobs[i]);
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(samples, medians.begin(), &Samples::typical);
  return medians;
}

}  // namespace bench
