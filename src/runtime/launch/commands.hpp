#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/handles.hpp"
#include "runtime/launch/variants.hpp"

namespace tw::runtime {

/// Runs a built variant.
struct KernelCommand {
  const Variant* variant;
  std::vector<const Memory*> memories;  ///< One for each resource that is not a scalar.
  std::vector<std::byte> scalars;
  std::array<std::int64_t, 3> groups;
};

/// Runs the setup function of the next command's kernel, unless `buffer` holds its result already.
struct SetupCommand {
  SetupBuffer* buffer;
  std::vector<std::uint64_t> tensors;  ///< The identities and geometries that the result is for.
};

/// Copies through the host, to a texture that no kernel of the device can write. It blocks.
struct HostCopyCommand {
  Tensor source;
  Tensor destination;
};

using Command = std::variant<KernelCommand, SetupCommand, HostCopyCommand>;

/// The commands of a prepared launch, with all that they use. Once it is filled it does not change,
/// and any number of threads may enqueue it.
class CommandList {
 public:
  explicit CommandList(DeviceState& device) : device_{device.shared_from_this()} {}

  [[nodiscard]] DeviceState& device() const { return *device_; }
  [[nodiscard]] std::size_t size() const { return commands_.size(); }

  void reserve(std::size_t commands, std::size_t retained_objects);
  void add(Command command) { commands_.push_back(std::move(command)); }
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
  std::vector<std::shared_ptr<const void>> retained_;
  std::vector<Command> commands_;
  std::vector<UseOrder*> resources_;  ///< Sorted, with no duplicates.
  std::optional<std::size_t> only_timed_;
};

}  // namespace tw::runtime
