#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tilewright/target.hpp>

#include "matrix.hpp"
#include "product.hpp"

namespace bench {

/// What a peer is asked to do, and beside which device.
struct PeerTask {
  std::string device_name;
  tw::Target target;
  Product product;
  /// The output's height. A taller product is computed in slabs, which overwrite one another.
  std::int64_t slab_rows;
};

/// Another library, ready to compute one product: its operands are already on its device.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  /// Which of its code runs, and where.
  [[nodiscard]] virtual std::string description() const = 0;
  /// Computes the product and waits for it.
  virtual void run() = 0;
  /// The first `slab_rows` rows of the product.
  [[nodiscard]] virtual Matrix result() const = 0;
};

/// Calls `visit(first_row, rows)` for each slab. The first comes last, and so stays in the output.
void for_each_slab(const PeerTask& task, const auto& visit) {
  const std::int64_t m = task.product.m();
  for (std::int64_t slab = (m - 1) / task.slab_rows; slab >= 0; --slab) {
    const std::int64_t first = slab * task.slab_rows;
    visit(first, std::min(task.slab_rows, m - first));
  }
}

// Each gives null if it does not serve this device or type, or is not installed.

[[nodiscard]] std::unique_ptr<Peer> open_openblas(const PeerTask& task);
[[nodiscard]] std::unique_ptr<Peer> open_clblast(const PeerTask& task);
[[nodiscard]] std::unique_ptr<Peer> open_cublas(const PeerTask& task);

struct KnownPeer {
  std::string_view name;
  std::unique_ptr<Peer> (*open)(const PeerTask& task);
};

inline constexpr std::array known_peers{
    KnownPeer{"openblas", open_openblas},
    KnownPeer{"clblast", open_clblast},
    KnownPeer{"cublas", open_cublas},
};

}  // namespace bench
