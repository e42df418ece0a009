#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/launch/checked_launch.hpp"
#include "runtime/launch/commands.hpp"
#include "runtime/launch/scratch.hpp"

namespace tw::runtime {

/// One kernel's part of a launch.
struct Stage {
  std::shared_ptr<const CheckedLaunch> checked;
  /// The memory of each operand, or null for a scalar. Their geometries are in `checked`.
  std::vector<std::shared_ptr<const Allocation>> allocations;
  std::vector<std::byte> scalars;
  std::shared_ptr<const void> owner{};  ///< Keeps the variant alive, unless the caller does.
};

/// A launch whose stages have been checked, but which has no scratch memory yet. It can tell how
/// much it needs, and `record` turns it into commands.
class Plan {
 public:
  enum class Purpose : std::uint8_t {
    query,        ///< Programs need not be built.
    launch_once,  ///< Launches of one variant share its setup buffer.
    replay,       ///< Each stage gets its own setup buffer, which then never changes.
  };

  Plan(DeviceState& device, Purpose purpose) : device_{device}, purpose_{purpose} {}

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] Purpose purpose() const { return purpose_; }
  [[nodiscard]] std::span<Stage> stages() { return stages_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

  void add(Stage stage) { stages_.push_back(std::move(stage)); }
  void wait_for(std::span<const Event> events) {
    events_.insert(events_.end(), events.begin(), events.end());
  }
  /// Returns a dense tensor that has no memory until `record` places it.
  [[nodiscard]] Tensor add_temporary(DataType type, const Shape& shape, SourceLocation location);
  [[nodiscard]] bool has_temporary(const Allocation& allocation) const;
  /// Makes an event's duration include the copies and the setup around a lone kernel.
  void time_all_commands() { times_all_commands_ = true; }

  /// What a host must supply.
  [[nodiscard]] std::int64_t scratch_bytes() const;
  /// Places the temporaries in `scratch`, and appends the commands of all stages.
  void record(CommandList& commands, Scratch& scratch, SourceLocation location) &&;

 private:
  /// The sizes of the temporaries, and then of each stage's stand-ins and its setup buffer.
  [[nodiscard]] std::vector<std::size_t> buffer_sizes(bool has_setup_buffers) const;

  DeviceState& device_;
  Purpose purpose_;
  bool times_all_commands_ = false;
  std::vector<Stage> stages_;
  std::vector<std::shared_ptr<const Allocation>> temporaries_;
  std::vector<Event> events_;
};

}  // namespace tw::runtime
