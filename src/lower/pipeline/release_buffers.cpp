// A producer fills a buffer again as soon as every subgroup has released it. So each queue is
// released where its last reader has ended, which for a product in flight is after the next one.
#include <algorithm>
#include <map>

#include "analysis/products.hpp"
#include "analysis/statement.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class BufferReleaser : public Rewriter {
 public:
  explicit BufferReleaser(const Function& from) : Rewriter{from} {
    const auto first_wait = std::ranges::find(from.ops, Opcode::wait_copy, &Op::code);
    first_wait_ = static_cast<Id>(first_wait - from.ops.begin());
    site_ = &nesting_.region_of(first_wait_);
    std::map<Id, Id> last_reads;  // By queue.
    for (const Id id : *site_) {
      const Op& op = from[id];
      if (op.code == Opcode::wait_copy) last_reads[op.operands[0]] = id;
      if (op.code == Opcode::write && is_asynchronous(from[op.operands[1]]))
        products_.push_back(id);
    }
    const auto note_read = [&](Id variable, Id reader) {
      if (const auto last = last_reads.find(variable); last != last_reads.end())
        last->second = std::max(last->second, end_of(reader));
    };
    for (const Statement& statement : find_statements(from)) {
      for (const Leaf& leaf : statement.leaves)
        note_read(from[leaf.id].operands[0], statement.root);
    }
    for (const auto& [queue, last] : last_reads) place_releases(queue, last);
  }

 private:
  struct Release {
    Id queue;
    Pending kept;
  };

  static constexpr Id next_iteration = std::numeric_limits<Id>::max();

  /// The operation of the site after which a statement has read its operands.
  [[nodiscard]] Id end_of(Id reader) const {
    const auto product = std::ranges::find(products_, reader);
    if (product == products_.end()) return std::ranges::upper_bound(*site_, reader)[-1];
    if (!source[source[reader].operands[1]].get<Product>().stays_in_flight) return reader;
    return product + 1 == products_.end() ? next_iteration : product[1];
  }

  void place_releases(Id queue, Id last_read) {
    if (last_read != next_iteration) {
      after_[last_read].push_back({queue, {0}});
      // An iteration that ends early leaves its buffer to the next.
      for (Id id = first_wait_; id <= nesting_.last(last_read); ++id) {
        if (source[id].is(Flag::leaves_loop)) before_waits_[queue] = {0};
      }
      return;
    }
    after_[products_.front()].push_back({queue, {1}});
    for (Id id = nesting_.last(site_->back()) + 1; id < std::ssize(source.ops); ++id) {
      if (source[id].code == Opcode::wait_products) after_[id].push_back({queue, {0}});
    }
  }

  /// Whether an iteration may overwrite an operand that another subgroup's product still reads.
  [[nodiscard]] bool has_rotating_operand() const {
    return std::ranges::any_of(products_, [&](Id write) {
      const auto rotates = [&](int position) {
        const Id variable = operand_variable(source, source[source[write].operands[1]], position);
        return source[variable].get<Placement>().rotates();
      };
      return rotates(0) || rotates(1);
    });
  }

  Id rewrite(Id id, Op op) override {
    if (id == first_wait_) {
      for (const auto& [queue, kept] : before_waits_)
        add(Opcode::release_copy, {mapped(queue)}, kept);
      if (has_rotating_operand()) add(Opcode::barrier, {}, Barrier{false});
    }
    const Id copy = keep(id, std::move(op));
    for (const auto& [queue, kept] : after_[id]) add(Opcode::release_copy, {mapped(queue)}, kept);
    return copy;
  }

  Nesting nesting_{source};
  Id first_wait_;
  const Region* site_;
  std::vector<Id> products_;  ///< The writes of the site's asynchronous products.
  std::map<Id, Pending> before_waits_;
  std::map<Id, std::vector<Release>> after_;
};

}  // namespace

Function release_buffers(Function function, const Target& /*target*/) {
  return function.producer_items > 0 ? BufferReleaser{function}.run() : std::move(function);
}

}  // namespace tw::passes
