#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "ir/op.hpp"
#include "tilewright/launch_facts.hpp"

namespace tw::ir {

struct Function;
struct Signature;

/// What a lowered function was lowered for, and so may assume.
struct Assumptions {
  LaunchFacts facts;  ///< With an entry for every argument.
  /// With a 32-bit index, no size, index argument or explicit group count is larger in magnitude.
  std::int64_t size_limit;
  /// The function as it was written, on which a launch proves that it may work in place.
  std::shared_ptr<const Function> source{};
  bool has_narrow_grid = false;  ///< A work-item's position in each dimension has 32 bits.
};

/// A line of the kernel's report, about the user's code at `location`.
struct Note {
  SourceLocation location;
  std::string text;
};

/// One kernel. An operation's operands stand before it, in its own region or an enclosing one.
struct Function {
  std::shared_ptr<const Signature> signature;
  std::vector<Op> ops;
  Region body;
  Stage stage = Stage::written;
  /// Given by the user or chosen during lowering.
  std::optional<std::array<int, 3>> group_size;
  /// Each work-item runs this many work-items of the kernel as written, one after another.
  std::int64_t serialised_items = 1;
  /// A group has so many work-items beyond its size, for its `producer`. They pass no barrier.
  int producer_items = 0;
  /// If not 0, the kernel is persistent: a launch has at most so many groups, which share its
  /// tiles.
  std::int64_t most_groups = 0;
  /// Present from the start of lowering.
  std::optional<Assumptions> assumptions;
  /// What lowering chose and why, for the kernel's report.
  std::vector<Note> notes;
  /// An empty array that an earlier pass has left, for the next builder to fill. Fresh memory for
  /// every pass would cost a long function a page fault for every few operations.
  mutable std::vector<Op> spare_ops{};

  [[nodiscard]] const Op& operator[](Id id) const { return ops[id]; }
  [[nodiscard]] Op& operator[](Id id) { return ops[id]; }
  [[nodiscard]] const Type& type(Id id) const { return ops[id].type; }

  /// Whether any operation has this opcode. A pass with nothing to do asks, and so saves a copy.
  [[nodiscard]] bool contains(Opcode code) const {
    return std::ranges::find(ops, code, &Op::code) != ops.end();
  }

  /// Calls `visit(id)` on each operation of `region` in program order, a parent before its regions.
  template <class Visit>
  void walk(const Region& region, const Visit& visit) const {
    for (const Id id : region) {
      visit(id);
      for (const Region& inner : ops[id].regions) walk(inner, visit);
    }
  }
  template <class Visit>
  void walk(const Visit& visit) const {
    walk(body, visit);
  }
};

/// The format that a function is lowered for, or else the declared one, or else a strided buffer.
[[nodiscard]] TensorFormat assumed_format(const Function& function, int position);
/// The same as the kernel sees it: an image buffer that it writes is a buffer.
[[nodiscard]] TensorFormat bound_format(const Function& function, int position);
/// That of an argument or an array.
[[nodiscard]] TensorFormat format_of(const Function& function, Id memory);

/// What launches promise of a memory. An array is dense, and its alignment is its shape's affair.
[[nodiscard]] TensorFacts facts_of(const Function& function, Id memory);

/// The size of an element in the device's memory.
[[nodiscard]] std::int64_t bytes_of(const Function& function, DataType element);

/// Of a whole tile.
[[nodiscard]] inline std::int64_t bytes_of(const Function& function, const Type& tile) {
  return element_count(tile.shape) * bytes_of(function, tile.element);
}

/// The number of work-items in a group, once that is settled.
[[nodiscard]] std::int64_t items_per_group(const Function& function);
/// How many work-items of the kernel as written a group stands for.
[[nodiscard]] std::int64_t items_as_written(const Function& function);

/// The size with which a group is launched.
[[nodiscard]] std::array<int, 3> launched_group_size(const Function& function);

/// The type that stands for `element` on the device: an `index` is one of the fixed integers.
[[nodiscard]] DataType device_type(const Function& function, DataType element);

/// The value of a constant whose elements are all the same.
[[nodiscard]] std::optional<Scalar> splat_of(const Op& op);

/// How many elements a flat access moves.
[[nodiscard]] std::int64_t moved_width(const Function& function, const Op& access);

/// Whether a flat access moves only some components of its vector.
[[nodiscard]] inline bool is_masked(const Op& access) {
  return access.code != Opcode::atomic_flat && std::ssize(access.operands) > operand::flat_mask;
}

/// Whether every work-item of the group must reach this operation together.
[[nodiscard]] bool is_collective(const Function& function, const Op& op);

/// The variables and memories that an operation may write.
[[nodiscard]] std::vector<Id> written_by(const Function& function, const Op& op);

/// How often each operation is an operand.
[[nodiscard]] std::vector<int> count_uses(const Function& function);

/// Numbers the operations in program order, and drops those that stand in no region.
void renumber(Function& function);

/// Throws an internal error unless the function is well formed, and has only what its stage allows.
void verify(const Function& function);

/// The signature, and then one line per operation, numbered in program order.
[[nodiscard]] std::string dump(const Function& function);

}  // namespace tw::ir
