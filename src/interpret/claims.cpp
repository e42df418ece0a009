#include <fmt/format.h>

#include <algorithm>

#include "interpret/machine.hpp"
#include "interpret/ptx_formats.hpp"

namespace tw::interpreter {

void Machine::run_ptx(Id id, const Op& op) {
  using enum ir::Opcode;
  switch (op.code) {
    case pack_word: run_pack_word(id, op); break;
    case load_matrices: run_load_matrices(id, op); break;
    case multiply_matrices: run_multiply_matrices(id, op); break;
    case begin_products: run_begin_products(op); break;
    case commit_products:
      for (const std::span<const int> team : teams(op, ptx::warpgroup_size))
        in_flight_.products[team.front() / ptx::warpgroup_size].commit();
      break;
    case await_products: run_await_products(op); break;
    case copy_async: run_copy_async(id, op); break;
    case commit_copies:
      for (const int item : active_) in_flight_.copies[item].commit();
      break;
    case await_copies: run_await_copies(op); break;
    case fence_async:
      for (const int item : active_) ++in_flight_.fences[item];
      break;
    case describe_tensor: run_describe_tensor(id, op); break;
    case copy_tensor: run_copy_tensor(id, op); break;
    case init_signal: run_init_signal(id, op); break;
    case await_signal: run_await_signal(id, op); break;
    default: fail_internally("the interpreter does not know an instruction");
  }
}

void Machine::reset_claims() {
  in_flight_ = {};
  if (!has_ptx_) return;
  in_flight_.copies.resize(item_count_);
  in_flight_.products.resize(item_count_ / ptx::warpgroup_size);
  in_flight_.fences.resize(item_count_);
  in_flight_.published_fences.resize(item_count_);
  for (auto& [id, memory] : memories_) {
    memory.claims.assign(memory.histories.size(), {});
    memory.sum_claims.clear();
  }
}

void Machine::publish_at_barrier() {
  in_flight_.published_fences = in_flight_.fences;
  for (auto& [place, signal] : in_flight_.signals) {
    signal.seen_by_all = std::ranges::max(signal.seen);
  }
}

void Machine::check_nothing_is_in_flight() const {
  // A cp.async may be abandoned. These would reach into memory that the next group has been given.
  for (const auto& [place, signal] : in_flight_.signals) {
    if (signal.copies.empty()) continue;
    reject(function_[signal.copies.front().op], "is still in flight when the kernel ends");
  }
  for (const auto& [id, memory] : memories_) check_no_product_is_in_flight(memory);
}

void Machine::check_no_product_is_in_flight(const Memory& sums) const {
  if (std::ranges::none_of(sums.sum_claims, &SumClaims::products)) return;
  const Op& array = function_[sums.id];
  reject(array, fmt::format("\"{}\" ends its life with a product in flight", array.name));
}

void Machine::check_claims(const Memory& memory, std::int64_t offset, Touch touch,
                           std::span<const int> items) const {
  const Claims& claims = memory.claims[offset];
  if (claims.copy != ir::no_id) {
    reject(touch.op, memory, offset, "which a copy in flight is writing");
  }
  if (claims.products > 0 && touch.kind != Touch::Kind::load) {
    reject(touch.op, memory, offset, "which a product in flight is reading");
  }
  if (claims.signal != nullptr && !claims.signal->is_seen(claims.phase, items)) {
    reject(touch.op, memory, offset, "without having waited for its signal");
  }
}

void Machine::check_is_fenced(const Memory& memory, std::int64_t offset, Touch touch) const {
  const Claims& claims = memory.claims[offset];
  if (!claims.writer) return;
  const auto& fences =
      touch.item == claims.writer ? in_flight_.fences : in_flight_.published_fences;
  if (fences[*claims.writer] > claims.fences) return;
  reject(touch.op, memory, offset, "whose store no fence_async and barrier have followed");
}

void Machine::note_plain_access(Memory& memory, std::int64_t offset, Touch touch) {
  if (!memory.sum_claims.empty()) {
    SumClaims& claims = sum_claims_of(memory, touch.item)[offset];
    if (claims.products > 0) reject(touch.op, memory, offset, "a sum of a product in flight");
    claims.is_fenced = false;
  }
  if (memory.claims.empty()) return;
  check_claims(memory, offset, touch, std::span{&touch.item, 1});
  if (touch.kind == Touch::Kind::load) return;
  memory.claims[offset] = {.writer = touch.item, .fences = in_flight_.fences[touch.item]};
}

std::span<SumClaims> Machine::sum_claims_of(Memory& sums, int item) const {
  sums.sum_claims.resize(ceil_div(item_count_, ptx::warpgroup_size) * sums.capacity);
  return std::span{sums.sum_claims}.subspan(item / ptx::warpgroup_size * sums.capacity,
                                            sums.capacity);
}

void Machine::check_span(const Op& op, const Memory& memory, std::int64_t offset,
                         std::int64_t count, int alignment_bytes) const {
  const Op& declaration = function_[memory.id];
  const auto size = static_cast<std::int64_t>(size_of(declaration.type.element));
  if (offset < 0 || offset > memory.capacity - count) {
    reject(op, fmt::format("is out of bounds: it moves {} from offset {} of \"{}\", which holds {}",
                           count, offset, declaration.name, memory.capacity));
  }
  // A tensor's buffer is aligned for anything.
  const std::int64_t base = memory.is_array ? declaration.get<ir::Placement>().alignment : 0;
  if (base * size % alignment_bytes != 0 || offset * size % alignment_bytes != 0) {
    reject(op, fmt::format("needs offset {} of \"{}\" to be aligned to {} bytes", offset,
                           declaration.name, alignment_bytes));
  }
}

void Machine::check_swizzle(const Op& op, const Memory& array, int swizzle_bytes) const {
  if (swizzle_bytes != 32 && swizzle_bytes != 64 && swizzle_bytes != 128) {
    reject(op, fmt::format("has no swizzle of {} bytes", swizzle_bytes));
  }
  // The hardware swizzles whole addresses, and only offsets are known here.
  check_span(op, array, 0, 0, ptx::swizzle_period(swizzle_bytes));
}

Machine::Memory& Machine::local_array(const Op& op, int operand) {
  Memory& memory = memories_.at(op.operands[operand]);
  if (memory.claims.empty()) reject(op, "needs an array in local memory");
  return memory;
}

void Machine::reject(const Op& op, std::string_view problem) {
  fail_internally(fmt::format("{} {}", info(op.code).name, problem), op.location);
}

void Machine::reject(Id op, const Memory& memory, std::int64_t offset,
                     std::string_view problem) const {
  reject(function_[op], fmt::format("touches element {} of \"{}\", {}", offset,
                                    function_[memory.id].name, problem));
}

}  // namespace tw::interpreter
