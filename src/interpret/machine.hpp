#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "abi/launch.hpp"
#include "interpret/cells.hpp"
#include "interpret/history.hpp"
#include "interpret/in_flight.hpp"
#include "support/packing.hpp"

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
  Machine(const ir::Function& function, const Launch& launch);

  void run_group(std::array<std::int64_t, 3> group);

 private:
  using Id = ir::Id;
  using Op = ir::Op;
  /// Work-items by their number within the group, in order.
  using Items = std::vector<int>;

  /// Those that have left the current iteration of a loop.
  struct LoopExits {
    Items broken;
    Items continued;
  };

  /// A tensor argument or an array. An array's elements are the cells of its declaration.
  struct Memory {
    Id id = ir::no_id;
    Shape shape;
    Shape strides;
    std::int64_t offset = 0;
    std::int64_t capacity = 0;  ///< Elements from the start of the buffer to its end.
    std::byte* tensor = nullptr;
    std::size_t bytes = 0;  ///< Of a tensor. Seen as packed words, it may end inside the last.
    std::optional<Packing> packing;  ///< In place of strides, if it has texels.
    bool is_array = false;
    bool can_race = false;
    std::vector<History> histories;     ///< Of a local array.
    std::vector<Claims> claims;         ///< Likewise, in a kernel with NVIDIA's instructions.
    std::vector<SumClaims> sum_claims;  ///< Of an array that wgmma adds to, by warpgroup.

    /// What a coordinate on one axis adds to an element's offset.
    [[nodiscard]] std::int64_t distance(int axis, std::int64_t coordinate) const {
      return packing ? packing->distance(axis, coordinate) : coordinate * strides[axis];
    }
  };

  // machine.cpp: control flow, and what all operations share.
  void run(const ir::Region& region);
  void run_control(Id id, const Op& op);
  void run_if(const Op& op);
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
  /// Makes room for an operation's result, and gives the work-items that must compute it.
  std::span<const int> begin_result(Id id, bool each = false);
  /// An element of an operand that `user` depends on, and so must be set.
  [[nodiscard]] Scalar consume(const Op& user, Id operand, int item, std::int64_t position) const;
  /// The same, for an operation that would notice an index that had wrapped at 32 bits.
  [[nodiscard]] std::int64_t consume_index(const Op& user, Id operand, int item,
                                           std::int64_t position) const;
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
  void run_pack(Id id, const Op& op);
  void run_reduction(Id id, const Op& op);
  void run_arg_reduction(Id id, const Op& op);
  template <class Number>
  void run_matmul(Id id, const Op& op);
  void run_across(Id id, const Op& op);
  void run_write(Id id, const Op& op);

  // access.cpp: tensors and arrays.
  void declare_memory(Id id);
  void run_declaration(Id id, const Op& op);
  void run_access(Id id, const Op& op);
  void run_flat_access(Id id, const Op& op);
  void run_texel_access(Id id, const Op& op);
  [[nodiscard]] std::optional<std::int64_t> locate(const Op& op, const Memory& memory, int item,
                                                   std::int64_t position) const;
  /// Moves the element at `position` of the access `id` to or from `offset`.
  void transfer(Id id, Memory& memory, std::int64_t offset, int item, std::int64_t position);
  [[nodiscard]] Cell peek(const Memory& memory, std::int64_t offset, int item) const;
  void poke(const Memory& memory, std::int64_t offset, int item, Scalar value);
  void check_for_race(Memory& memory, std::int64_t offset, Touch touch, bool changes_nothing);

  // queues.cpp: whole tiles that are fetched ahead.
  void run_fetch(Id id, const Op& op);
  void run_await(const Op& op);

  // claims.cpp: what NVIDIA's instructions share, and who may touch the memory that they use.
  void run_ptx(Id id, const Op& op);
  void reset_claims();
  void publish_at_barrier();
  void check_nothing_is_in_flight() const;
  void check_no_product_is_in_flight(const Memory& sums) const;
  /// Checks that no work in flight stands in the way of a touch by all of `items`.
  void check_claims(const Memory& memory, std::int64_t offset, Touch touch,
                    std::span<const int> items) const;
  /// Checks that wgmma or TMA would see the last store to an element.
  void check_is_fenced(const Memory& memory, std::int64_t offset, Touch touch) const;
  void note_plain_access(Memory& memory, std::int64_t offset, Touch touch);
  [[nodiscard]] std::span<SumClaims> sum_claims_of(Memory& sums, int item) const;
  void check_span(const Op& op, const Memory& memory, std::int64_t offset, std::int64_t count,
                  int alignment_bytes) const;
  void check_swizzle(const Op& op, const Memory& array, int swizzle_bytes) const;
  [[nodiscard]] Memory& local_array(const Op& op, int operand);
  /// Only lowering makes these operations, so their faults are internal errors.
  [[noreturn]] static void reject(const Op& op, std::string_view problem);
  [[noreturn]] void reject(Id op, const Memory& memory, std::int64_t offset,
                           std::string_view problem) const;

  // products.cpp: ldmatrix, mma.sync and wgmma.
  /// The active work-items, which must be whole warps or warpgroups of `size`.
  [[nodiscard]] std::vector<std::span<const int>> teams(const Op& op, int size) const;
  [[nodiscard]] std::int64_t common_index(const Op& op, int operand,
                                          std::span<const int> team) const;
  void run_pack_word(Id id, const Op& op);
  void run_load_matrices(Id id, const Op& op);
  [[nodiscard]] Factor factor_in_registers(const Op& op, bool is_lhs,
                                           std::span<const int> team) const;
  [[nodiscard]] Factor claim_factor(Id id, bool is_lhs, std::span<const int> team);
  void run_multiply_matrices(Id id, const Op& op);
  void multiply(Multiplication& product);
  void run_begin_products(const Op& op);
  void run_await_products(const Op& op);

  // copies.cpp: cp.async, TMA and its signals.
  void start_copy(const Copy& copy);
  /// Moves the data, and leaves each element with `claims`.
  void land_copy(const Copy& copy, const Claims& claims);
  void run_copy_async(Id id, const Op& op);
  void run_await_copies(const Op& op);
  void run_describe_tensor(Id id, const Op& op);
  [[nodiscard]] Copy plan_box_copy(Id id, int item);
  void run_copy_tensor(Id id, const Op& op);
  /// The signal that the operands from `operand` on name. Only init_signal counts as a store.
  [[nodiscard]] Signal& touch_signal(int operand, Touch touch);
  void run_init_signal(Id id, const Op& op);
  void run_await_signal(Id id, const Op& op);

  const ir::Function& function_;
  const Launch& launch_;
  int item_count_;
  bool is_lowered_;
  bool has_narrow_index_;
  bool has_ptx_ = false;

  std::vector<Cells> values_;  ///< By operation.
  /// By view or partial write: the position in the whole of each element of the part.
  std::unordered_map<Id, std::vector<std::int64_t>> positions_;
  std::unordered_map<Id, Memory> memories_;
  std::unordered_map<int, TensorDescription> tensor_maps_;  ///< By their number.

  /// By work-item, since a line may take several prints.
  std::vector<std::string> unfinished_lines_;

  std::array<std::int64_t, 3> group_{};
  Items active_;
  std::vector<LoopExits> loops_;
  std::int64_t epoch_ = 0;
  InFlight in_flight_;
  /// Since the last barrier that orders tensors. By address, since tensors may overlap.
  std::unordered_map<const std::byte*, History> tensor_histories_;
};

}  // namespace tw::interpreter
