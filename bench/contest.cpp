#include "contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "peers/peer.hpp"
#include "report.hpp"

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

std::vector<WarmEntry> warm_entries(const Contest& contest, const tw::Device& device,
                                    const Options& options, std::vector<std::string>& failures) {
  std::vector<WarmEntry> entries;
  for (const examples::Blocks blocks : options.blocks_for(device.target())) {
    try {
      Entry entry = contest.enter(blocks);
      entry.run();
      entries.push_back({blocks, std::move(entry)});
    } catch (const tw::Error& error) {
      failures.push_back(fmt::format("with blocks {}: {}", to_string(blocks), error.what()));
    }
  }
  return entries;
}

std::vector<WarmPeer> warm_peers(const Contest& contest, const tw::Device& device,
                                 const Options& options) {
  const PeerTask task{device.name(), device.target(), contest.product, contest.slab_rows};
  std::vector<WarmPeer> peers;
  for (const auto& [name, open] : known_peers) {
    if (std::ranges::count(options.skipped_peers, name) > 0) continue;
    try {
      std::unique_ptr<Peer> peer = open(task);
      if (!peer) continue;
      peer->run();
      const double error = contest.reference->relative_error(peer->result());
      if (error > tolerance(contest.product)) {
        throw std::runtime_error{fmt::format("its relative error is {:.1e}", error)};
      }
      peers.push_back({std::string{name}, std::move(peer), error});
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
  const std::vector<WarmPeer> peers = warm_peers(contest, device, options);

  std::vector<Job> jobs;
  jobs.reserve(entries.size() + peers.size());
  for (const WarmEntry& warm : entries) jobs.push_back(warm.entry.run);
  for (const WarmPeer& warm : peers) jobs.emplace_back([&warm] { warm.peer->run(); });
  const std::vector<double> seconds = time_in_alternation(jobs, options.rounds);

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
                               .flops = contest.product.flops(),
                               .relative_error = error,
                               .peers = peer_results});
  }
  return outcome;
}

}  // namespace bench
