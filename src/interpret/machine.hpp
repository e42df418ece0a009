#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "abi/launch.hpp"
#include "interpret/cells.hpp"
#include "interpret/emulator.hpp"

namespace tw::interpreter {

/// A launch whose arguments have been checked.
struct Launch {
  std::vector<abi::LaunchArgument> arguments;
  std::vector<std::span<std::byte>> memories;  ///< By argument; empty for a scalar.
  std::array<int, 3> group_size;
  std::array<std::int64_t, 3> group_counts;
  std::ostream* output;
};

/// Runs one group at a time, with its work-items in step: each operation is done for all that are
/// active before the next begins. That order hides races, so accesses are checked for them apart.
class Machine {
 public:
  using Id = ir::Id;
  using Op = ir::Op;

  Machine(const ir::Function& function, const Launch& launch);

  void run_group(std::array<std::int64_t, 3> group);

  // For emulators.
  [[nodiscard]] const ir::Function& function() const { return function_; }
  [[nodiscard]] int item_count() const { return item_count_; }
  [[nodiscard]] std::span<const int> active() const { return active_; }
  /// Counts the barriers that have been passed.
  [[nodiscard]] std::int64_t epoch() const { return epoch_; }
  [[nodiscard]] std::int64_t local_sites() const { return std::ssize(local_histories_); }
  [[nodiscard]] Cells& cells(Id id) { return values_[id]; }
  [[nodiscard]] Memory& memory(Id id) { return memories_.at(id); }
  /// Makes room for an operation's result, and gives the work-items that must compute it.
  std::span<const int> begin_result(Id id, bool each = false);
  /// An element of an operand that `user` depends on, and so must be set.
  [[nodiscard]] Scalar consume(const Op& user, Id operand, int item, std::int64_t position) const;
  /// The same, for an operation that would notice an index that had wrapped at 32 bits.
  [[nodiscard]] std::int64_t consume_index(const Op& user, Id operand, int item,
                                           std::int64_t position) const;
  [[nodiscard]] Cell peek(const Memory& memory, std::int64_t offset, int item) const;
  void poke(const Memory& memory, std::int64_t offset, int item, Scalar value);
  void pass_barrier(const Op& op, ir::Barrier barrier);
  void check_for_race(Memory& memory, std::int64_t offset, Touch touch, bool changes_nothing);
  void forget_accesses(const Memory& array, std::int64_t offset) {
    local_histories_[array.site_of(offset)] = {};
  }

 private:
  /// Work-items by their number within the group, in order.
  using Items = std::vector<int>;

  /// Those that have left the current iteration of a loop.
  struct LoopExits {
    Items broken;
    Items continued;
  };

  /// A tile in a queue.
  struct Copied {
    std::int64_t number;  ///< Among the group's copies.
    Cells tile;
  };

  // machine.cpp: control flow, and what all operations share.
  void run(const ir::Region& region);
  void run_control(Id id, const Op& op);
  void run_if(const Op& op);
  void run_on_subgroups(const Op& op);
  void run_assume(Id id, const Op& op);
  void run_loop(Id id, const Op& op);
  void retire_finished(Id id, const Op& op, Items& finished);
  void advance_counter(Id id, const Op& op);
  void run_shuffle(Id id, const Op& op);
  void run_print(const Op& op);
  void check_all_are_here(const Op& op) const;

  /// The active work-items, or only the first if it can act for them all.
  [[nodiscard]] std::span<const int> actors(bool each) const {
    return std::span{active_}.first(each ? active_.size() : 1);
  }
  void check_is_set(const Op& user, const Cell& cell) const;
  void check_index_fits(const Op& user, std::int64_t value) const;
  /// Declares a variable or an array anew.
  void unset(Id id);

  // compute.cpp: operations on values and variables.
  void run_source(Id id, const Op& op);
  [[nodiscard]] std::int64_t source_index(const Op& op, int item) const;
  void run_elementwise(Id id, const Op& op);
  void run_select(Id id, const Op& op);
  void run_view(Id id, const Op& op);
  void run_gather(Id id, const Op& op);
  void run_reinterpret(Id id, const Op& op);
  void run_pack(Id id, const Op& op);
  void run_reduction(Id id, const Op& op);
  void run_arg_reduction(Id id, const Op& op);
  void run_semiring_product(Id id, const Op& op);
  template <class Number>
  void run_matmul(Id id, const Op& op);
  void run_across(Id id, const Op& op);
  void run_write(Id id, const Op& op);

  // access.cpp: tensors and arrays.
  void declare_memory(Id id);
  void assign_sites();
  void run_declaration(Id id, const Op& op);
  void run_access(Id id, const Op& op);
  void run_flat_access(Id id, const Op& op);
  void run_texel_access(Id id, const Op& op);
  [[nodiscard]] std::optional<std::int64_t> locate(const Op& op, const Memory& memory, int item,
                                                   std::int64_t position) const;
  /// Moves the element at `position` of the access `id` to or from `offset`.
  void transfer(Id id, Memory& memory, std::int64_t offset, int item, std::int64_t position);

  // queues.cpp: whole tiles that are copied ahead.
  void run_copy(Id id, const Op& op);
  void run_wait_copy(const Op& op);

  const ir::Function& function_;
  const Launch& launch_;
  int item_count_;
  bool is_lowered_;
  bool has_narrow_index_;
  std::map<const target::Extension*, std::unique_ptr<Emulator>> emulators_;

  std::vector<Cells> values_;  ///< By operation.
  /// By view or partial write: the position in the whole of each element of the part.
  std::unordered_map<Id, std::vector<std::int64_t>> positions_;
  std::unordered_map<Id, Memory> memories_;

  /// By work-item, since a line may take several prints.
  std::vector<std::string> unfinished_lines_;

  std::array<std::int64_t, 3> group_{};
  Items active_;
  std::vector<LoopExits> loops_;
  std::int64_t epoch_ = 0;
  std::map<Id, std::deque<Copied>> queues_;
  std::int64_t copy_count_ = 0;
  std::vector<History> local_histories_;  ///< By site.
  /// Since the last barrier that orders tensors. By address, since tensors may overlap.
  std::unordered_map<const std::byte*, History> tensor_histories_;
};

}  // namespace tw::interpreter
