#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "benchmark.hpp"
#include "matrix.hpp"
#include "product.hpp"

namespace bench {

/// What a BLAS is asked to do, and beside which device.
struct PeerTask {
  std::string device_name;
  tw::Target target;
  Product product;
  /// The output's height. A taller product is computed in slabs, which overwrite one another.
  std::int64_t slab_rows;
};

/// Another library, ready to do one piece of work: its operands are already on its device.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  /// Which of its code runs, and where.
  [[nodiscard]] virtual std::string description() const = 0;
  /// As a `Job`: starts the work so many times, waits once, and gives the seconds.
  virtual double run(int repeats) = 0;
  /// Of a product, the first `slab_rows` rows.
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

/// Another of our own kernels, which `start` launches, with its result in `out`.
[[nodiscard]] std::unique_ptr<Peer> own_kernel(const tw::Device& device, std::string description,
                                               std::function<void()> start, tw::Tensor out);

/// How a kernel of classics.cl is launched.
struct Grid {
  std::array<std::int64_t, 3> items;  ///< Rounded up to whole groups.
  std::array<std::int64_t, 3> group;
  bool adds_to_result = false;  ///< Each launch then clears that first.
};

/// The kernel `name` of classics.cl, which takes `tensors`. The last holds its result.
[[nodiscard]] std::unique_ptr<Peer> hand_written(const tw::Device& device, const std::string& name,
                                                 const tw::Shape& sizes, const Grid& grid,
                                                 const std::vector<tw::Tensor>& tensors);

/// Where python_peers.py is. The other sources of peers lie beside it.
[[nodiscard]] std::string script_path();

/// A peer that has not been opened. `open` gives null as those above do.
struct Rival {
  std::string name;
  std::function<std::unique_ptr<Peer>()> open;
  /// Judges its result, if that is not the contest's.
  std::function<double(const Matrix&)> error{};
};

[[nodiscard]] inline std::vector<Rival> blas_rivals(const PeerTask& task) {
  return {{"openblas", [=] { return open_openblas(task); }},
          {"clblast", [=] { return open_clblast(task); }},
          {"cublas", [=] { return open_cublas(task); }}};
}

/// What a peer in python_peers.py needs beside the options.
struct PythonTask {
  std::vector<const Matrix*> operands;
  std::int64_t rows;  ///< Of the result.
  std::int64_t columns;
  std::optional<tw::DataType> type{};  ///< Of the result, if it is not the first operand's.
};

[[nodiscard]] Rival python_rival(const std::string& name, const tw::Device& device,
                                 const Options& options, const PythonTask& task);

inline constexpr auto peer_names =
    std::to_array<std::string_view>({"openblas", "clblast", "cublas", "triton", "pytorch", "flash",
                                     "cudnn", "copy", "gemm", "halide", "opencl"});

}  // namespace bench
