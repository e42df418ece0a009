#include "interpret/machine.hpp"

namespace tw::interpreter {

void Machine::run_fetch(Id id, const Op& op) {
  check_all_are_here(op);
  const int item = active_.front();
  // One that is masked off still counts among those that an await leaves under way.
  const std::int64_t number = in_flight_.fetch_count++;
  if (consume(op, op.operands[ir::operand::mask], item, 0).bits() == 0) return;

  std::deque<Fetched>& queue = in_flight_.queues[op.operands[0]];
  if (std::ssize(queue) == function_[op.operands[0]].get<ir::Placement>().buffers) {
    reject(op, "finds every buffer of its variable full");
  }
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

void Machine::run_await(const Op& op) {
  check_all_are_here(op);
  const Id variable = op.operands[0];
  const ir::Queue kind = function_[variable].get<ir::Placement>().queue;
  if (kind == ir::Queue::none) return;  // Products of whole tiles are done as they start.

  std::deque<Fetched>& queue = in_flight_.queues[variable];
  if (queue.empty()) reject(op, "finds its variable's queue empty");
  const std::int64_t later_fetches = in_flight_.fetch_count - 1 - queue.front().number;
  if (kind == ir::Queue::cp_async && later_fetches < op.axis()) {
    reject(op, "leaves its own fetch under way");
  }
  values_[variable] = std::move(queue.front().tile);
  queue.pop_front();
}

}  // namespace tw::interpreter
