#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilewright/cache.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/launcher.hpp"
#include "tilewright/target.hpp"
#include "tilewright/tensor.hpp"

namespace tw {

namespace runtime {
struct Internals;
class DeviceState;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

template <class... Parameters>
class TypedKernel;
template <class... Parameters>
class TypedLauncher;

/// A device with a context and a queue, which copies share. A tensor works only with the `Device`
/// that made it and with copies of that.
class Device {
 public:
  /// Opens a GPU if there is one, else a CPU under OpenCL, or throws an error that says what is
  /// wrong with each driver. The environment variable TILEWRIGHT_DEVICE overrides it, with what
  /// `find` takes.
  [[nodiscard]] static Device best();
  /// Opens the best device that matches "cpu", "gpu", "gles", or part of a device's or platform's
  /// name, in any case. Any OpenCL device is better than that of OpenGL ES.
  [[nodiscard]] static Device find(std::string_view wanted);
  /// Opens every device, the best first. There may be none.
  [[nodiscard]] static std::vector<Device> all();

  /// The name that its driver gives it.
  [[nodiscard]] const std::string& name() const;
  /// The name of its driver, which OpenCL calls a platform.
  [[nodiscard]] const std::string& platform() const;
  /// The version that its driver reports.
  [[nodiscard]] const std::string& driver_version() const;
  /// Its limits and features, as the compiler sees them. On NVIDIA's driver the first call runs
  /// small kernels, to find abilities that it does not report; the environment variable
  /// TILEWRIGHT_DISABLE lists any to leave unused.
  [[nodiscard]] const Target& target() const;
  /// Whether each launch follows all earlier ones. Only an adopted queue can be out of order.
  [[nodiscard]] bool is_in_order() const;

  /// Allocates a dense tensor whose elements are not set. Its padding is zero.
  [[nodiscard]] Tensor allocate(DataType type, const Shape& shape, TensorFormat format = {},
                                SourceLocation location = SourceLocation::current()) const;
  /// Makes a dense tensor with a copy of `values`, which are in row-major order whatever the
  /// format.
  template <Element T>
  [[nodiscard]] Tensor upload(const std::vector<T>& values, const Shape& shape,
                              TensorFormat format = {},
                              SourceLocation location = SourceLocation::current()) const {
    Tensor tensor = allocate(data_type_of<T>, shape, format, location);
    tensor.upload(values, location);
    return tensor;
  }
  /// The same for a type that is known only at run time.
  [[nodiscard]] Tensor upload(DataType type, std::span<const std::byte> bytes, const Shape& shape,
                              TensorFormat format = {},
                              SourceLocation location = SourceLocation::current()) const;

  /// Lowers `kernel`, throws if this device cannot run it, and uploads the tensors that it owns.
  /// The driver builds each variant at its first launch.
  [[nodiscard]] Launcher compile(const Kernel& kernel) const;
  /// The same with `target` in place of the device's own.
  [[nodiscard]] Launcher compile(const Kernel& kernel, const Target& target) const;
  ///@{
  /// The same two for a kernel from `define_kernel`.
  template <class... Parameters>
  [[nodiscard]] TypedLauncher<Parameters...> compile(
      const TypedKernel<Parameters...>& kernel) const {
    return compile(kernel, target());
  }
  template <class... Parameters>
  [[nodiscard]] TypedLauncher<Parameters...> compile(const TypedKernel<Parameters...>& kernel,
                                                     const Target& target) const {
    return TypedLauncher<Parameters...>{compile(static_cast<const Kernel&>(kernel), target)};
  }
  ///@}

  /// Hands all launches so far to the device. A driver may hold them back until this, or a wait.
  void flush() const;
  /// Blocks until all launches so far have finished.
  void wait() const;

  /// Where programs are saved. TILEWRIGHT_CACHE_DIR and TILEWRIGHT_CACHE_MB override the default,
  /// which is in the user's cache folder.
  [[nodiscard]] CacheFolder cache_folder() const;
  /// Changes that folder for this device and its copies.
  void set_cache_folder(CacheFolder folder) const;
  /// Counts the programs that were compiled and loaded since the device was opened.
  [[nodiscard]] CacheStatistics cache_statistics() const;
  /// Serialises the programs in memory, to be shipped. Waits for its launches first.
  [[nodiscard]] std::vector<std::byte> export_cache() const;
  /// Loads one export, or several concatenated, and returns the number of intact programs. Those of
  /// other devices and drivers are never used.
  int import_cache(std::span<const std::byte> bytes) const;

 private:
  friend struct runtime::Internals;
  explicit Device(std::shared_ptr<runtime::DeviceState> state) : state_{std::move(state)} {}

  std::shared_ptr<runtime::DeviceState> state_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
