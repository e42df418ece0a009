#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tilewright/tuner.hpp"

namespace tw::tune {

using Tolerance = TuningOptions::Tolerance;

/// A tensor's elements on the host, in row-major order.
class Snapshot {
 public:
  explicit Snapshot(const Tensor& tensor);

  void upload_to(const Tensor& tensor) const { tensor.upload(type_, bytes_); }
  /// Elements that no tolerance lets pass for these.
  [[nodiscard]] Snapshot unlike() const;
  /// Allows for sums in another order: their error follows the size of their terms, and not that
  /// of a result which happens to be near zero.
  [[nodiscard]] Tolerance usual_tolerance() const;

  /// The first element, from `start` on, where `actual` is too far from these.
  [[nodiscard]] std::optional<std::int64_t> find_mismatch(const Snapshot& actual,
                                                          const Tolerance& tolerance,
                                                          std::int64_t start = 0) const;
  [[nodiscard]] Scalar operator[](std::int64_t element) const;
  /// "[3, 4]".
  [[nodiscard]] std::string coordinates_of(std::int64_t element) const;

 private:
  DataType type_;
  Shape shape_;
  std::int64_t count_;
  std::size_t element_bytes_;
  std::vector<std::byte> bytes_;
};

}  // namespace tw::tune
