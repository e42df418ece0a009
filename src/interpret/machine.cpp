#include "interpret/machine.hpp"
#include "target/extension.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <ostream>
#include <utility>

namespace tw::interpreter {
namespace {

using ir::Category;
using ir::Opcode;

/// Moves the work-items of `from` into `into`.
void join(std::vector<int>& into, std::vector<int>& from) {
  if (from.empty()) return;
  into.insert(into.end(), from.begin(), from.end());
  std::ranges::sort(into);
  from.clear();
}

/// What lowered code finds in memory that it never set. It varies, since min and max ignore a NaN.
Scalar junk(DataType type, std::int64_t position) {
  const std::int64_t sign = position % 2 == 0 ? 1 : -1;
  if (type == index) return convert(sign * 0x2a5a5a5a, type);
  if (type == boolean) return sign > 0;
  if (is_integer(type)) return convert(sign * 0x5a5a5a5a5a5a5a5a, type);
  if (position % 3 == 0) return convert(std::numeric_limits<float>::quiet_NaN(), type);
  return sign > 0 ? highest_of(type) : lowest_of(type);
}

std::string printed(Scalar value) {
  if (value.type() == boolean) return fmt::to_string(value.bits());
  if (!is_float(value.type())) return to_string(value);
  return fmt::format("{:.{}g}", as_double(value), value.type() == f64 ? 17 : 9);
}

}  // namespace

Machine::Machine(const ir::Function& function, const Launch& launch)
    : function_{function},
      launch_{launch},
      item_count_{launch.group_size[0] * launch.group_size[1] * launch.group_size[2]},
      is_lowered_{function.assumptions.has_value()},
      has_narrow_index_{function.assumptions && !function.assumptions->facts.wide_index},
      values_(function.ops.size()),
      unfinished_lines_(item_count_) {
  function.walk([&](Id id) {
    if (function.type(id).kind == ir::Type::Kind::memory) declare_memory(id);
    if (function[id].code != Opcode::intrinsic) return;
    const target::Extension& extension = function[id].intrinsic().extension();
    if (!emulators_.contains(&extension)) emulators_[&extension] = extension.make_emulator(*this);
  });
  assign_sites();
}

void Machine::run_group(std::array<std::int64_t, 3> group) {
  group_ = group;
  std::int64_t items = item_count_;
  if (const ir::Signature& signature = *function_.signature;
      !is_lowered_ && dismisses_spare_items(signature)) {
    const std::int64_t tiles = abi::count_groups(signature, launch_.arguments, 1, {})[0];
    items = std::min(items, tiles - group[0] * items);
  }
  active_.resize(items);
  std::iota(active_.begin(), active_.end(), 0);
  ++epoch_;
  tensor_histories_.clear();
  for (const auto& [id, memory] : memories_) {
    if (memory.is_local) unset(id);
  }
  queues_.clear();
  for (const auto& [extension, emulator] : emulators_) emulator->start_group();
  run(function_.body);
  for (const auto& [extension, emulator] : emulators_) emulator->finish_group();
}

void Machine::run(const ir::Region& region) {
  for (const Id id : region) {
    if (active_.empty()) return;
    const Op& op = function_[id];
    switch (op.code) {
      case Opcode::select: run_select(id, op); continue;
      case Opcode::gather: run_gather(id, op); continue;
      case Opcode::reinterpret: run_reinterpret(id, op); continue;
      case Opcode::pack: run_pack(id, op); continue;
      case Opcode::convert_layout: values_[id] = values_[op.operands[0]]; continue;
      case Opcode::extract:
      case Opcode::read: run_view(id, op); continue;
      case Opcode::write: run_write(id, op); continue;
      case Opcode::wait_products:  // Products of whole tiles are done as they start.
      case Opcode::release_copy:
      case Opcode::prefetch: continue;
      case Opcode::copy: run_copy(id, op); continue;
      case Opcode::wait_copy: run_wait_copy(op); continue;
      case Opcode::prefetch_distance:
        values_[id].reset(1, 1);
        values_[id].at(0, 0) = {static_cast<std::uint64_t>(
            function_[op.operands[0]].get<ir::Placement>().queue->distance)};
        continue;
      case Opcode::assume: run_assume(id, op); continue;
      case Opcode::intrinsic: emulators_.at(&op.intrinsic().extension())->run(id); continue;
      case Opcode::load_texel:
      case Opcode::store_texel: run_texel_access(id, op); continue;
      default: break;
    }
    switch (op.category()) {
      case Category::declaration: run_declaration(id, op); break;
      case Category::source: run_source(id, op); break;
      case Category::elementwise: run_elementwise(id, op); break;
      case Category::view: run_view(id, op); break;
      case Category::across: run_across(id, op); break;
      case Category::state: run_access(id, op); break;
      case Category::control: run_control(id, op); break;
      case Category::lowered: run_flat_access(id, op); break;
    }
  }
}

void Machine::run_control(Id id, const Op& op) {
  switch (op.code) {
    case Opcode::if_else: run_if(op); break;
    case Opcode::for_range:
    case Opcode::loop: run_loop(id, op); break;
    case Opcode::on_subgroups: run_on_subgroups(op); break;
    case Opcode::producer: run(op.regions[0]); break;
    case Opcode::break_loop: join(loops_.back().broken, active_); break;
    case Opcode::continue_loop: join(loops_.back().continued, active_); break;
    case Opcode::return_kernel: active_.clear(); break;
    case Opcode::barrier: pass_barrier(op, op.get<ir::Barrier>()); break;
    case Opcode::shuffle: run_shuffle(id, op); break;
    case Opcode::print: run_print(op); break;
    case Opcode::comment: break;
    default: fail_internally("the interpreter does not know an operation");
  }
}

void Machine::pass_barrier(const Op& op, ir::Barrier barrier) {
  check_all_are_here(op);
  ++epoch_;
  for (const auto& [extension, emulator] : emulators_) emulator->pass_barrier();
  if (barrier.global) tensor_histories_.clear();
}

void Machine::run_if(const Op& op) {
  const Id condition = op.operands[0];
  const auto is_false = [&](int item) { return consume(op, condition, item, 0).bits() == 0; };
  if (!values_[condition].is_per_item()) {
    run(op.regions[is_false(active_.front()) ? 1 : 0]);
    return;
  }
  Items waiting;
  std::ranges::copy_if(active_, std::back_inserter(waiting), is_false);
  std::erase_if(active_, is_false);
  run(op.regions[0]);
  std::swap(active_, waiting);
  run(op.regions[1]);
  join(active_, waiting);
}

void Machine::run_on_subgroups(const Op& op) {
  const auto& subgroups = op.get<ir::Subgroups>();
  const auto is_outside = [&](int item) {
    const int number = item / subgroups.size - subgroups.first;
    return number < 0 || number >= subgroups.count;
  };
  Items waiting;
  std::ranges::copy_if(active_, std::back_inserter(waiting), is_outside);
  std::erase_if(active_, is_outside);
  run(op.regions[0]);
  join(active_, waiting);
}

void Machine::run_assume(Id id, const Op& op) {
  const auto& range = op.get<ir::Interval>();
  for (const int item : begin_result(id)) {
    const std::int64_t value = consume_index(op, op.operands[0], item, 0);
    const auto bits = static_cast<std::uint64_t>(value);
    if (value < range.low || value > range.high || std::countr_zero(bits) < range.zero_bits)
      fail_internally(fmt::format("the index {} is not what was assumed", value), op.location);
    values_[id].at(item, 0) = {bits};
  }
}

void Machine::run_loop(Id id, const Op& op) {
  const bool counts = op.code == Opcode::for_range;
  if (counts) {
    for (const int item : begin_result(id)) {
      values_[id].at(item, 0) = {consume(op, op.operands[0], item, 0).bits()};
    }
  }
  loops_.emplace_back();
  while (!active_.empty()) {
    if (counts) retire_finished(id, op, loops_.back().broken);
    run(op.regions[0]);
    join(active_, loops_.back().continued);
    if (counts && !active_.empty()) advance_counter(id, op);
  }
  active_ = std::move(loops_.back().broken);
  loops_.pop_back();
}

void Machine::retire_finished(Id id, const Op& op, Items& finished) {
  const auto is_finished = [&](int item) {
    const std::int64_t counter = consume_index(op, id, item, 0);
    const std::int64_t end = consume_index(op, op.operands[1], item, 0);
    const std::int64_t step = consume_index(op, op.operands[2], item, 0);
    return op.get<ir::Loop>().descending ? step >= 0 || counter <= end
                                         : step <= 0 || counter >= end;
  };
  if (std::ranges::none_of(actors(values_[id].is_per_item()), is_finished)) return;
  Items leaving;
  std::ranges::copy_if(active_, std::back_inserter(leaving), is_finished);
  std::erase_if(active_, is_finished);
  join(finished, leaving);
}

void Machine::advance_counter(Id id, const Op& op) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const int item : actors(values_[id].is_per_item())) {
    const std::int64_t counter = consume_index(op, id, item, 0);
    const std::int64_t step = consume_index(op, op.operands[2], item, 0);
    // An index never wraps: it stops at the end of its range, which ends the loop.
    const std::int64_t from = step > 0 ? std::min(counter, Limits::max() - step)
                                       : std::max(counter, Limits::min() - step);
    values_[id].at(item, 0).bits = static_cast<std::uint64_t>(from + step);
  }
}

void Machine::run_shuffle(Id id, const Op& op) {
  check_all_are_here(op);
  const int size = op.subgroup_size();
  expect(item_count_ % size == 0, "a subgroup's size does not divide the group's");
  for (const int item : begin_result(id, true)) {
    const std::int64_t lane = as_int(consume(op, op.operands[1], item, 0)) & (size - 1);
    const int source = item - item % size + static_cast<int>(lane);
    values_[id].at(item, 0) = {consume(op, op.operands[0], source, 0).bits()};
  }
}

void Machine::run_print(const Op& op) {
  const auto& text = op.get<ir::Text>();
  for (const int item : actors(text.scope != ir::Scope::group)) {
    std::string& line = unfinished_lines_[item];
    line += text.pieces.front();
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      line += printed(consume(op, op.operands[i], item, 0)) + text.pieces[i + 1];
    }
    if (line.ends_with('\n')) *launch_.output << std::exchange(line, {});
  }
}

void Machine::check_all_are_here(const Op& op) const {
  if (std::ssize(active_) == item_count_) return;
  fail(op.location, "only {} of the group's {} work-items reach this {}", active_.size(),
       item_count_, info(op.code).name);
}

std::span<const int> Machine::begin_result(Id id, bool each) {
  const Op& op = function_[id];
  const auto differs = [&](Id operand) { return values_[operand].is_per_item(); };
  each = op.type.scope != ir::Scope::group && (each || std::ranges::any_of(op.operands, differs));
  values_[id].reset(element_count(op.type.shape), each ? item_count_ : 1);
  return actors(each);
}

Scalar Machine::consume(const Op& user, Id operand, int item, std::int64_t position) const {
  const Cell& cell = values_[operand].at(item, position);
  check_is_set(user, cell);
  return Scalar::from_bits(function_.type(operand).element, cell.bits);
}

std::int64_t Machine::consume_index(const Op& user, Id operand, int item,
                                    std::int64_t position) const {
  const Cell& cell = values_[operand].at(item, position);
  check_is_set(user, cell);
  const auto value = static_cast<std::int64_t>(cell.bits);
  check_index_fits(user, value);
  return value;
}

void Machine::check_is_set(const Op& user, const Cell& cell) const {
  if (cell.unset_in == ir::no_id) return;
  const Op& tile = function_[cell.unset_in];
  fail(user.location, "{} reads an unset element of the {} \"{}\"", info(user.code).name,
       tile.code == Opcode::array ? "local tile" : "tile", tile.name);
}

void Machine::check_index_fits(const Op& user, std::int64_t value) const {
  if (!has_narrow_index_ || std::in_range<std::int32_t>(value)) return;
  fail_internally(fmt::format("the index {} reaches a {} in a kernel with a 32-bit index", value,
                              info(user.code).name),
                  user.location);
}

void Machine::unset(Id id) {
  const ir::Type& type = function_.type(id);
  Cells& cells = values_[id];
  cells.reset(element_count(type.shape), 1);
  // Junk repeats after six elements.
  constexpr std::int64_t period = 6;
  for (std::int64_t position = 0; position < cells.count(); ++position) {
    if (position >= period) {
      cells.at(0, position) = cells.at(0, position - period);
    } else {
      cells.at(0, position) = is_lowered_ ? Cell{junk(type.element, position).bits()} : Cell{0, id};
    }
  }
}

}  // namespace tw::interpreter
