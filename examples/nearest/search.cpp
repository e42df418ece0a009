#include "nearest/search.hpp"

#include <algorithm>
#include <thread>

#include "kernels/nearest_neighbour.hpp"

namespace examples {
namespace {

/// Tensor cores multiply f16 and add in f32, which for pixels is just as exact.
tw::DataType pixel_type(const tw::Target& target) {
  return target.compute_capability >= 80 ? tw::f16 : tw::f32;
}

Blocks search_blocks(const tw::Target& target) {
  return search_blocks_for(target, pixel_type(target));
}

/// Converting on the device spares the host a larger copy.
tw::Tensor upload_centred(const tw::Device& device, const tw::Target& target,
                          const Images& images) {
  const tw::Shape shape{images.count, images.size()};
  tw::Tensor centred = device.allocate(pixel_type(target), shape);
  device
      .compile(centre_pixels(centred.type()), target)(device.upload(images.pixels, shape), centred)
      .wait();
  return centred;
}

/// A CPU reports progress after two blocks for each core. A GPU needs all blocks to be full.
std::int64_t queries_per_launch(const tw::Target& target, std::int64_t queries) {
  if (target.kind == tw::Target::Kind::gpu) return queries;
  const std::int64_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  return 2 * cores * search_blocks(target).m;
}

}  // namespace

Search::Search(const tw::Device& device, const tw::Target& target, const Images& queries,
               const Images& train)
    : device_{device},
      measure_{device.compile(squared_norms(pixel_type(target)), target)},
      search_{device.compile(nearest_neighbour(pixel_type(target), search_blocks(target)), target)},
      queries_{upload_centred(device, target, queries)},
      train_{upload_centred(device, target, train)},
      norms_{device.allocate(tw::f32, {train.count})},
      nearest_{device.allocate(tw::i32, {queries.count, 1})},
      queries_per_launch_{queries_per_launch(target, queries.count)} {
  for (std::int64_t first = 0; first < queries.count; first += queries_per_launch_)
    batches_.push_back(prepare(first, std::min(first + queries_per_launch_, queries.count)));
}

std::string Search::source() const { return search_.source({queries_, train_, norms_, nearest_}); }

void Search::warm_up() const { prepare(0, 1)().wait(); }

std::vector<std::int32_t> Search::run(const std::function<void(std::int64_t)>& progress) const {
  for (std::int64_t done = 0; const tw::PreparedLaunch& batch : batches_) {
    batch().wait();
    done = std::min(done + queries_per_launch_, queries_.shape()[0]);
    progress(done);
  }
  return nearest_.download<std::int32_t>();
}

tw::PreparedLaunch Search::prepare(std::int64_t first, std::int64_t end) const {
  tw::PreparedLaunch search =
      search_.prepare(queries_.slice(0, first, end), train_, norms_, nearest_.slice(0, first, end));
  if (first > 0) return search;
  return tw::LaunchList{device_, {measure_.prepare(train_, norms_), search}};
}

}  // namespace examples
