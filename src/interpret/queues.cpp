#include "interpret/machine.hpp"

namespace tw::interpreter {

void Machine::run_copy(Id id, const Op& op) {
  if (function_[op.operands[0]].code == ir::Opcode::argument) {
    run_access(id, op);
    return;
  }
  const int item = active_.front();
  // One that is masked off still counts among those that a wait leaves under way.
  const std::int64_t number = copy_count_++;
  if (consume(op, op.operands[ir::operand::mask], item, 0).bits() == 0) return;
  std::deque<Copied>& queue = queues_[op.operands[0]];
  const auto& placement = function_[op.operands[0]].get<ir::Placement>();
  // A producer runs to its end before its consumers start.
  expect(placement.queue->has_producer || std::ssize(queue) < placement.buffers,
         "a copy finds every buffer of its queue full");

  Memory& tensor = memories_.at(op.operands[2]);
  Cells tile;
  tile.reset(element_count(op.get<ir::Access>().shape), 1);
  for (std::int64_t position = 0; position < tile.count(); ++position) {
    if (const std::optional<std::int64_t> offset = locate(op, tensor, item, position)) {
      check_for_race(tensor, *offset, {Touch::Kind::load, whole_group, id}, false);
      tile.at(0, position) = peek(tensor, *offset, item);
    }
  }
  queue.push_back({number, std::move(tile)});
}

void Machine::run_wait_copy(const Op& op) {
  check_all_are_here(op);
  std::deque<Copied>& queue = queues_[op.operands[0]];
  expect(!queue.empty(), "a wait finds its queue empty");
  const std::int64_t later_copies = copy_count_ - 1 - queue.front().number;
  expect(later_copies >= op.get<ir::Pending>().value, "a wait leaves its own copy under way");
  values_[op.operands[0]] = std::move(queue.front().tile);
  queue.pop_front();
}

}  // namespace tw::interpreter
