#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "runtime/handles.hpp"
#include "runtime/launch/variants.hpp"

namespace tw::runtime {

/// Runs a built variant.
struct KernelCommand {
  const Variant* variant;
  std::span<const Memory* const> memories;  ///< One for each resource that is not a scalar.
  std::span<const std::byte> scalars;
  std::array<std::int64_t, 3> groups;
};

/// Runs the setup function of the next command's kernel, unless `buffer` holds its result already.
struct SetupCommand {
  SetupBuffer* buffer;
  std::span<const std::uint64_t>
      tensors;  ///< The identities and geometries that the result is for.
};

/// Copies through the host, to a texture that no kernel of the device can write. It blocks.
struct HostCopyCommand {
  Tensor source;
  Tensor destination;
};

using Command = std::variant<KernelCommand, SetupCommand, HostCopyCommand>;

/// The commands of a launch or of a list. They point into the `Plan` that recorded them. Once it is
/// filled it does not change, and any number of threads may enqueue it.
class CommandList {
 public:
  explicit CommandList(DeviceState& device,
                       std::pmr::memory_resource* arena = std::pmr::get_default_resource())
      : device_{device.shared_from_this()}, retained_{arena}, commands_{arena}, resources_{arena} {}

  [[nodiscard]] DeviceState& device() const { return *device_; }
  [[nodiscard]] std::size_t size() const { return commands_.size(); }

  void reserve(std::size_t commands) { commands_.reserve(commands); }
  void add(Command command) { commands_.push_back(std::move(command)); }
  /// Appends the commands of `other`, and keeps that alive.
  void append(const std::shared_ptr<const CommandList>& other);
  /// Makes the commands run after those that used `resource` before.
  void use(UseOrder& resource);
  /// Keeps `object` alive for as long as the list lives.
  void retain(std::shared_ptr<const void> object) { retained_.push_back(std::move(object)); }
  /// Leaves all but one kernel out of the event's duration, which otherwise spans the list.
  void time_only(std::size_t command) { only_timed_ = command; }

  Event enqueue(Fences after, bool is_timed, SourceLocation location) const;

 private:
  /// The positions of the first and the last command that an event's duration spans.
  [[nodiscard]] std::array<std::size_t, 2> timed_range() const;

  std::shared_ptr<DeviceState> device_;
  std::pmr::vector<std::shared_ptr<const void>> retained_;
  std::pmr::vector<Command> commands_;
  std::pmr::vector<UseOrder*> resources_;  ///< Sorted, with no duplicates.
  std::optional<std::size_t> only_timed_;
};

}  // namespace tw::runtime
