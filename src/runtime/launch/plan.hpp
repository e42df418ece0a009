#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "runtime/launch/checked_launch.hpp"
#include "runtime/launch/commands.hpp"
#include "runtime/launch/scratch.hpp"

namespace tw::runtime {

/// One kernel's part of a launch.
struct Stage {
  std::shared_ptr<const void> owner;  ///< Keeps the variant alive, unless the caller does.
  std::shared_ptr<const CheckedLaunch> checked;
  /// The memory of each operand, or null for a scalar. Their geometries are in `checked`.
  std::pmr::vector<std::shared_ptr<const Allocation>> allocations;
  std::span<std::byte> scalars;
};

/// One launch on its way to the device. Its stages are checked and added first, and it can then
/// tell how much scratch memory they need. `record` gives them that memory, and turns them into
/// commands, which are valid for as long as the plan lives.
class Plan {
 public:
  enum class Purpose : std::uint8_t {
    query,        ///< Programs need not be built.
    launch_once,  ///< Launches of one variant share its setup buffer.
    replay,       ///< Each stage gets its own setup buffer, which then never changes.
  };

  Plan(DeviceState& device, Purpose purpose) : commands_{device, &arena_}, purpose_{purpose} {}

  [[nodiscard]] DeviceState& device() const { return commands_.device(); }
  [[nodiscard]] Purpose purpose() const { return purpose_; }
  [[nodiscard]] std::span<Stage> stages() { return stages_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

  /// Appends a stage for `operands`, which match `checked`.
  void add(std::shared_ptr<const CheckedLaunch> checked, const Operands& operands);
  void wait_for(std::span<const Event> events) {
    if (!events.empty()) events_.insert(events_.end(), events.begin(), events.end());
  }
  /// Returns a dense tensor that has no memory until `record` places it.
  [[nodiscard]] Tensor add_temporary(DataType type, const Shape& shape, SourceLocation location);
  [[nodiscard]] bool has_temporary(const Allocation& allocation) const;
  /// Makes an event's duration include the copies and the setup around a lone kernel.
  void time_all_commands() { times_all_commands_ = true; }

  /// Returns the bytes of scratch memory that a host must supply.
  [[nodiscard]] std::int64_t scratch_bytes();
  /// Places the temporaries in `scratch`, and returns the commands of all stages. Call it once.
  CommandList& record(Scratch& scratch, SourceLocation location);

 private:
  /// The sizes of the temporaries, and then of each stage's stand-ins and its setup buffer.
  [[nodiscard]] std::pmr::vector<std::size_t> buffer_sizes(bool has_setup_buffers);

  /// All that is below comes from here, so that planning a usual launch does not call `malloc`.
  std::array<std::byte, 2048> storage_;
  std::pmr::monotonic_buffer_resource arena_{storage_.data(), storage_.size()};
  CommandList commands_;
  Purpose purpose_;
  bool times_all_commands_ = false;
  std::pmr::vector<Stage> stages_{&arena_};
  Scratch::Buffers temporaries_{&arena_};
  Scratch::Buffers buffers_{&arena_};
  std::vector<Event> events_;
};

}  // namespace tw::runtime
