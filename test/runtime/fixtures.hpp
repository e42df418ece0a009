#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "harness/system.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {

using Floats = std::vector<float>;

/// out = in * factor
inline Kernel scale() {
  KernelWriter w{"scale"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const auto factor = w.declare_scalar_argument("factor", f32);
  w.require(in.dim(0) == out.dim(0), "one result for each value");
  const auto [i] = w.cover(out, {4});
  w.store(out, w.load(in, {i}, {4}) * factor, {i});
  return w.emit_kernel();
}

inline Floats multiples(float step, int count) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = step * static_cast<float>(i);
  return values;
}

inline Tensor counting(int count, const Device& on = device()) {
  return on.upload(multiples(1, count), {count});
}

/// out[y, x, 1] = in[y, x, 1] + 100. No device can store one channel of a texel.
inline Kernel raise_second_channel(std::optional<TensorFormat> output_format = {}) {
  KernelWriter w{"raise_second_channel"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, dynamic, dynamic}});
  const auto out =
      w.declare_tensor_argument("out", {f32, {dynamic, dynamic, dynamic}, output_format});
  const auto [y, x, c] = w.cover(out, {1, 1, 1});
  w.if_then(c == 1, [&] { w.store(out, w.load(in, {y, x, c}) + 100.0f, {y, x, c}); });
  return w.emit_kernel();
}

/// What that leaves in an `out` of three channels that held -1, if `in` counts from 0.
inline Floats with_second_channel_raised(int count) {
  Floats values(count, -1);
  for (int i = 1; i < count; i += 3) values[i] = static_cast<float>(i + 100);
  return values;
}

/// Stores a scalar to the first `channels` of out[0, column].
inline Kernel fill_pixel(int column, int channels) {
  KernelWriter w{"fill_pixel"};
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic, 4}});
  w.store(out, broadcast(w.declare_scalar_argument("value", f32), {channels}), {0, column, 0});
  return w.emit_kernel();
}

/// Sets an environment variable for as long as it lives.
class Override {
 public:
  Override(const char* variable, const std::string& value) : variable_{variable} {
    if (const char* old = std::getenv(variable)) old_ = old;
    set_environment(variable, value);
  }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { set_environment(variable_, old_); }

 private:
  const char* variable_;
  std::optional<std::string> old_;
};

/// An empty folder for as long as it lives.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_{make_temporary_folder().string()} {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator{path_}, {}};
  }

 private:
  std::string path_;
};

}  // namespace tw::test
