#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/cache.hpp"
#include "tilewright/generated_kernel.hpp"
#include "tilewright/target.hpp"

/// What the runtime needs of a graphics or compute API.
///
/// Any thread may call anything here at any time. A `Backend` outlives all that it has made, and is
/// given only what it has made. A `Memory` or `Program` may be destroyed while commands still use
/// it. Arguments have been checked. Failures are thrown by `fail_on_device`; callers add the line.
namespace tw::runtime {

[[noreturn]] void fail_on_device(const std::string& message, SourceLocation location = {});

/// The end of a command.
class Fence {
 public:
  virtual ~Fence() = default;

  virtual void wait() const = 0;
  /// Does not wait. It matters only where a driver compiles at a program's first launch.
  [[nodiscard]] virtual bool has_finished() const { return true; }
  /// Returns the time from the start of `first` to the end of this command, or 0 for a mark. Both
  /// were timed, and have finished.
  [[nodiscard]] virtual double seconds_since(const Fence& first) const = 0;
};

/// The fences that a command waits for. An in-order queue can ignore its own.
using Fences = std::span<const std::shared_ptr<const Fence>>;

/// An image holds each element's own bits: bf16 as u16, and bool as u8.
struct ImageShape {
  Storage storage;
  DataType type;
  int components;                       ///< The components of a texel: 1, 2 or 4.
  std::array<std::int64_t, 3> extents;  ///< Width, height, and depth or layers. None is 0.
};

/// Selects bytes of a buffer as rectangles of one size, which are contiguous on the host.
struct Rectangles {
  std::size_t width;  ///< In bytes, as are the pitch and the starts.
  std::size_t rows;
  std::size_t pitch;  ///< At least the width.
  /// The first start is the least, and the last is the greatest.
  std::vector<std::size_t> starts;
};

/// A buffer or an image. An image buffer is both, and is bound as `Resource::kind` says.
class Memory {
 public:
  /// Memories share bytes if they have the same owner, and their ranges meet.
  struct Range {
    const void* owner;
    std::size_t begin;
    std::size_t end;
  };

  virtual ~Memory() = default;

  /// By default a memory overlaps no other. A host's memories and sub-buffers may.
  [[nodiscard]] virtual Range range() const { return {this, 0, SIZE_MAX}; }
  /// What kernels may do with it.
  [[nodiscard]] virtual AccessMode access() const { return AccessMode::read_write; }
  /// Explains, for an error, why kernels may not do more.
  [[nodiscard]] virtual std::string_view restriction() const { return {}; }

  // These four wait for all earlier commands, and have finished when they return. A texture is
  // moved whole, with its texels in row-major order and no gaps. No span is empty.
  virtual void read(std::size_t offset, std::span<std::byte> bytes) const = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> bytes) const = 0;
  // These two are for buffers. They do not touch the gaps, which other threads' launches may use.
  virtual void gather(const Rectangles& from, std::span<std::byte> bytes) const = 0;
  virtual void scatter(const Rectangles& to, std::span<const std::byte> bytes) const = 0;

  /// Enqueues the clearing of every byte.
  virtual std::shared_ptr<const Fence> zero(Fences after) const = 0;
  /// Makes a sub-buffer, which must start at a multiple of `BackendInfo::part_alignment` and must
  /// not outlive this memory.
  [[nodiscard]] virtual std::unique_ptr<Memory> part(std::size_t offset,
                                                     std::size_t bytes) const = 0;
  /// Returns the parent, if this is a host's sub-buffer, or else null.
  [[nodiscard]] virtual std::unique_ptr<Memory> whole() const { return nullptr; }
};

/// What the caller of a command wants to know of its end. Each costs more than the one before.
enum class Completion : std::uint8_t {
  none,  ///< The command may return no fence.
  fence,
  timed,
};

struct Dispatch {
  /// The code whose source the program was built from.
  const GeneratedKernel& code;
  /// One for each of the code's resources that is not a scalar, in their order.
  std::span<const Memory* const> memories;
  std::span<const std::byte> scalars;  ///< The block of scalar arguments, which may be empty.
  std::array<std::int64_t, 3> groups;  ///< None is 0.
  Fences after{};
  Completion completion = Completion::fence;
  bool runs_setup = false;  ///< One work-item of the setup function runs in the kernel's place.
};

/// The built form of one source.
class Program {
 public:
  virtual ~Program() = default;

  virtual std::shared_ptr<const Fence> launch(const Dispatch& dispatch) = 0;
  /// Returns the most work-items in a group. Register use may put that below the device's limit.
  [[nodiscard]] virtual int group_limit() { return INT_MAX; }
  /// Returns the driver's report on registers and memory, which may be empty.
  [[nodiscard]] virtual std::string report(const GeneratedKernel& code) = 0;
  /// Returns what `Backend::load` takes, in another process too. It is empty if the driver has
  /// none.
  [[nodiscard]] virtual std::vector<std::byte> binary() = 0;
};

struct BackendInfo {
  std::string name;
  std::string platform;
  std::string driver_version;
  /// Whatever else a binary depends on, apart from its source: build options, for one.
  std::string build_settings{};
  /// What the driver says of the device. `Backend::target` may know more.
  Target reported{};
  std::size_t part_alignment = 256;
  bool is_in_order = true;
};

/// A device with one queue of commands.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const BackendInfo& info() const = 0;
  /// The results of probes may be kept in `cache`, for later processes.
  [[nodiscard]] virtual const Target& target(const CacheFolder& /*cache*/) const {
    return info().reported;
  }

  /// The same after the probes for low-bit products, which only a kernel that has one waits for.
  [[nodiscard]] virtual const Target& low_bit_target(const CacheFolder& cache) const {
    return target(cache);
  }

  /// `bytes` is a multiple of 4, and not 0. Neither kind of memory need be cleared.
  [[nodiscard]] virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<Memory> allocate(const ImageShape& image) = 0;
  /// Whether kernels can both read and write 2D textures with only 1 or 2 components of `type`.
  [[nodiscard]] virtual bool has_narrow_texels(DataType type, int components) const = 0;

  /// Builds the source. An error holds the driver's log, after `annotate_build_log`.
  [[nodiscard]] virtual std::unique_ptr<Program> build(const GeneratedKernel& code) = 0;
  /// Loads an intact `binary()` of the same source and `info()`. Returns null if the driver
  /// refuses.
  [[nodiscard]] virtual std::unique_ptr<Program> load(const GeneratedKernel& code,
                                                      std::span<const std::byte> binary) = 0;

  /// Whether commands can wait for a fence that another back end made. If not, the host does.
  [[nodiscard]] virtual bool can_await(const Fence& /*foreign*/) const { return false; }
  /// Enqueues a command that does nothing.
  virtual std::shared_ptr<const Fence> mark(Fences after) = 0;
  /// Hands all commands so far to the device.
  virtual void flush() = 0;
  /// Waits for all commands so far.
  virtual void wait() = 0;

  /// Called when the device is destroyed. Waits for the commands that nobody else will wait for.
  virtual void drain() noexcept {}
  /// The process is exiting, and the driver may soon be gone: destructors must not call it.
  virtual void abandon() noexcept {}
};

/// A device that a driver offers. Nothing has been opened on it.
struct Offer {
  enum class Kind : std::uint8_t { cpu, gpu, other };

  std::string name;
  std::string platform;
  std::string nickname;  ///< In lower case, such as "pocl". It may be empty.
  Kind kind;
  std::function<std::unique_ptr<Backend>()> open;
  /// It emulates a GPU, far too slowly for anyone who has not asked for it.
  bool is_emulator = false;
};

/// The devices that the drivers of one API offer.
struct Offers {
  std::vector<Offer> devices;  ///< The best first.
  /// A line for each device that cannot be used, and for each driver that has none.
  std::vector<std::string> problems{};
};

}  // namespace tw::runtime
