// A site comes as `copies; waits; body`. With a prefetch distance, it leaves as
// `waits for pieces; barrier; copies; waits for boxes; body`. That one barrier releases the oldest
// buffer, and also shows the group the pieces that each work-item has waited for.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/products.hpp"
#include "lower/layouts/local_memory.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/copy_engine.hpp"

namespace tw::passes {
namespace {

/// Along K: the work of four instructions.
constexpr std::int64_t long_product_bytes = 128;

class PipelineSynchroniser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  using Unit = target::CopyEngine::Unit;

  [[nodiscard]] const CopyQueue& queue_of(Id user) const {
    return *source[source[user].operands[0]].get<Placement>().queue;
  }

  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::prefetch_distance) return index_constant(queue_of(id).distance);
    // The first copies must not overwrite what other work-items still read.
    if (op.code == Opcode::on_subgroups && id != site_copies_) barrier();
    return keep(id, std::move(op));
  }

  void rewrite_region(const Region& region) override {
    const auto is_wait = [&](Id id) { return source[id].code == Opcode::wait_copy; };
    const auto first_wait = std::ranges::find_if(region, is_wait);
    if (first_wait == region.end()) {
      Rewriter::rewrite_region(region);
      return;
    }
    const Region waits{first_wait, std::find_if_not(first_wait, region.end(), is_wait)};
    const Region body{first_wait + std::ssize(waits), region.end()};
    report(waits, body);
    if (queue_of(waits[0]).has_producer) {
      Rewriter::rewrite_region(region);
      return;
    }
    expect(first_wait != region.begin() && source[first_wait[-1]].code == Opcode::on_subgroups,
           "a pipeline's waits do not follow its copies");
    const Id copies = first_wait[-1];
    const int distance = queue_of(waits[0]).distance;
    const bool copies_last = distance > 0 && should_copy_last(waits, body);
    const auto start_copies = [&] {
      site_copies_ = copies;
      Rewriter::rewrite_region({copies});
    };

    Rewriter::rewrite_region({region.begin(), first_wait - 1});
    if (distance > 0) wait(waits, Unit::piece, distance - 1);
    barrier();
    if (!copies_last) start_copies();
    if (distance == 0 && wait(waits, Unit::piece, 0)) barrier();
    wait(waits, Unit::box, 0);
    Rewriter::rewrite_region(body);
    if (copies_last) start_copies();
  }

  void barrier() { add(Opcode::barrier, {}, Barrier{false}); }

  /// Leaves the copies of `iterations` later iterations under way. Says if there was any wait.
  bool wait(const Region& waits, Unit unit, int iterations) {
    Region alike = waits;
    std::erase_if(alike, [&](Id id) { return queue_of(id).engine->unit != unit; });
    const Pending pending{iterations * static_cast<int>(alike.size())};
    for (const Id id : alike) add(Opcode::wait_copy, copy_of(id).operands, pending);
    return !alike.empty();
  }

  /// A subgroup stalls while it issues a long product. Starting the next copies first would leave
  /// the matrix unit idle, so they come after the products if nothing waits for those.
  [[nodiscard]] bool should_copy_last(const Region& waits, const Region& body) const {
    bool may_break = false;
    source.walk(body, [&](Id id) { may_break |= source[id].code == Opcode::break_loop; });
    if (may_break) return false;
    std::int64_t k_bytes = 0;
    for (const Id id : body) {
      const Op& op = source[id];
      if (op.code != Opcode::matmul) continue;
      if (!op.get<Product>().stays_in_flight) return false;
      for (const int position : {0, 1}) {
        if (source[operand_variable(source, op, position)].get<Placement>().rotates()) return false;
      }
      const Type& lhs = source.type(op.operands[0]);
      k_bytes += lhs.shape[1] * bytes_of(source, lhs.element);
    }
    return k_bytes >= long_product_bytes && std::ranges::any_of(waits, [&](Id id) {
             return queue_of(id).engine->unit == Unit::box;
           });
  }

  void report(const Region& waits, const Region& body) {
    std::int64_t stage_bytes = 0;
    for (const Id id : waits) {
      const Id queue = source[id].operands[0];
      stage_bytes += bytes_of_variable(source, queue) / source[queue].get<Placement>().buffers;
    }
    int products = 0;
    int in_flight = 0;
    for (const Id id : body) {
      if (source[id].code != Opcode::matmul) continue;
      ++products;
      in_flight += source[id].get<Product>().stays_in_flight ? 1 : 0;
    }
    const int distance = queue_of(waits[0]).distance;
    std::string text = distance == 0 ? "does not copy ahead: two stages do not fit in local memory"
                                     : fmt::format("copies {} iterations ahead, {} bytes for each",
                                                   distance, stage_bytes);
    if (queue_of(waits[0]).has_producer) {
      const Op& queue = source[source[waits[0]].operands[0]];
      text = fmt::format("has {} stages of {} bytes", queue.get<Placement>().buffers, stage_bytes);
    }
    if (in_flight == products) {
      text += "; each product overlaps the next";
    } else if (in_flight > 0) {
      text += fmt::format("; {} of its {} products overlap the next", in_flight, products);
    }
    add_note(function().notes, {source[waits[0]].location, "the loop " + text});
  }

  Id site_copies_ = no_id;
};

}  // namespace

Function synchronise_pipelines(Function function, const Target& /*target*/) {
  return has_queue(function) ? PipelineSynchroniser{function}.run() : std::move(function);
}

}  // namespace tw::passes
