#include "contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "report.hpp"
#include "timing.hpp"

namespace bench {
namespace {

struct WarmEntry {
  examples::Blocks blocks;
  Entry entry;
};

struct WarmPeer {
  std::string name;
  std::unique_ptr<Peer> peer;
  double relative_error;
};

Matrix poisoned_like(const tw::Tensor& tensor) {
  const std::int64_t columns = tensor.shape().back();
  return Matrix::poisoned(tensor.type(), tensor.element_count() / columns, columns);
}

std::vector<WarmEntry> warm_entries(const Contest& contest, const tw::Device& device,
                                    const Options& options, std::vector<std::string>& failures) {
  std::vector<WarmEntry> entries;
  for (const examples::Blocks blocks : options.blocks_or(contest.default_blocks)) {
    try {
      Entry entry = contest.enter(blocks);
      entry.start();
      device.wait();
      entries.push_back({blocks, std::move(entry)});
    } catch (const tw::Error& error) {
      failures.push_back(fmt::format("with blocks {}: {}", to_string(blocks), error.what()));
    }
  }
  return entries;
}

std::vector<WarmPeer> warm_peers(const Contest& contest, const Options& options) {
  std::vector<WarmPeer> peers;
  for (const auto& [name, open, own_error] : contest.rivals) {
    if (std::ranges::count(options.skipped_peers, name) > 0) continue;
    try {
      std::unique_ptr<Peer> peer = open();
      if (!peer) continue;
      peer->run(1);
      const double error = (own_error ? own_error : contest.peer_error)(peer->result());
      if (error > contest.peer_tolerance) {
        throw std::runtime_error{fmt::format("its relative error is {:.1e}", error)};
      }
      peers.push_back({name, std::move(peer), error});
    } catch (const std::exception& error) {
      fmt::print(stderr, "warning: {} is left out: {}\n", name, error.what());
    }
  }
  return peers;
}

}  // namespace

Outcome hold(const Contest& contest, const tw::Device& device, const Options& options) {
  Outcome outcome;
  const std::vector<WarmEntry> entries = warm_entries(contest, device, options, outcome.failures);
  if (entries.empty()) return outcome;
  const std::vector<WarmPeer> peers = warm_peers(contest, options);

  std::vector<Job> jobs;
  jobs.reserve(entries.size() + peers.size());
  for (const WarmEntry& warm : entries) {
    jobs.push_back(back_to_back(warm.entry.start, [&] { device.wait(); }));
  }
  for (const WarmPeer& warm : peers) {
    jobs.emplace_back([&warm](int repeats) { return warm.peer->run(repeats); });
  }
  const std::vector<double> seconds = time_in_alternation(jobs, options.pace);

  std::vector<PeerResult> peer_results;
  peer_results.reserve(peers.size());
  for (std::size_t i = 0; const auto& [name, peer, error] : peers) {
    peer_results.push_back({name, peer->description(), seconds[entries.size() + i++], error});
  }
  for (std::size_t i = 0; const auto& [blocks, entry] : entries) {
    const double error = entry.relative_error();
    if (error > contest.tolerance) {
      outcome.failures.push_back(fmt::format(
          "with blocks {} the result is wrong: its relative error {:.1e} is over {:.1e}",
          to_string(blocks), error, contest.tolerance));
    }
    outcome.results.push_back({.shape = options.shape,
                               .device = device.name(),
                               .blocks = blocks,
                               .seconds = seconds[i++],
                               .flops = contest.flops,
                               .relative_error = error,
                               .peers = peer_results});
  }
  return outcome;
}

examples::Blocks fastest(const std::vector<examples::Blocks>& candidates,
                         const std::function<Entry(examples::Blocks)>& enter,
                         const tw::Device& device, Pace pace) {
  std::vector<examples::Blocks> fitting;
  std::vector<Job> jobs;
  for (const examples::Blocks blocks : candidates) {
    try {
      Job job = back_to_back(enter(blocks).start, [&] { device.wait(); });
      job(1);
      jobs.push_back(std::move(job));
      fitting.push_back(blocks);
    } catch (const tw::Error& error) {
      if (error.kind() != tw::Error::Kind::user) throw;
    }
  }
  if (fitting.empty()) return candidates.back();
  const std::vector<double> seconds = time_in_alternation(jobs, {1, pace.turn_seconds});
  return fitting[std::ranges::min_element(seconds) - seconds.begin()];
}

tw::Tensor upload(const tw::Device& device, const Matrix& matrix, const tw::Shape& shape) {
  return device.upload(matrix.type(), matrix.bytes(),
                       shape.empty() ? tw::Shape{matrix.rows(), matrix.columns()} : shape);
}

Matrix download(const tw::Tensor& tensor) {
  Matrix matrix = poisoned_like(tensor);
  tensor.download(tensor.type(), matrix.bytes());
  return matrix;
}

tw::Tensor poisoned(const tw::Device& device, const tw::TensorInfo& info) {
  tw::Tensor tensor = device.allocate(info.type, info.shape);
  tensor.upload(info.type, poisoned_like(tensor).bytes());
  return tensor;
}

Entry enter_kernel(const tw::Device& device, const Options& options, const tw::Kernel& kernel,
                   std::vector<tw::Argument> inputs, const tw::TensorInfo& output,
                   std::function<double(const Matrix&)> relative_error,
                   const std::vector<tw::Argument>& after) {
  const tw::Launcher launch = device.compile(kernel);
  const tw::Tensor out = poisoned(device, output);
  inputs.emplace_back(out);
  inputs.insert(inputs.end(), after.begin(), after.end());
  print_insides(options, launch, inputs);
  return {[launch, arguments = std::move(inputs)] { launch(arguments); },
          [out, judge = std::move(relative_error)] { return judge(download(out)); }};
}

}  // namespace bench
