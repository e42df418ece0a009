#include <algorithm>
#include <map>
#include <variant>

#include "passes/analysis/early_loads.hpp"
#include "passes/analysis/index_ranges.hpp"
#include "passes/analysis/nesting.hpp"
#include "passes/analysis/writes.hpp"
#include "passes/passes.hpp"
#include "support/limits.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

using Family = target::MatrixInstruction::Family;

constexpr std::int64_t long_product_bytes = 128;  // In depth: four instructions.
/// With no more sums in each group, two groups have room in one multiprocessor's registers.
constexpr std::int64_t sums_for_two_groups = std::int64_t{128} * 128;

Family family_of(const Op& product) {
  return target::matrix_instructions()[product.get<Product>().instruction].family;
}

/// A staged operand whose load can be an asynchronous copy.
struct Stream {
  Id slot;
  Id write;
  Access access;
  Recipe recipe;
};

struct Pipeline {
  std::vector<Stream> streams;
  std::vector<Id> products;
  Queue queue = Queue::tma;
  int stages = 0;
  /// The slot whose product runs on into the next iteration, and so holds one stage longer.
  Id in_flight = no_id;

  /// A subgroup is held up while it issues a long product, and the tensor cores would then run dry
  /// during the fetch; so that comes after it.
  bool fetches_last = false;

  [[nodiscard]] int lead() const { return stages - (in_flight == no_id ? 1 : 2); }
};

/// Rewrites `for k { stage(load(k)); matmul }` as
/// `fetch(first few); for k { barrier; fetch(k + few); await(k); matmul }`.
class Pipeliner : public Rewriter {
 public:
  Pipeliner(const Function& from, const Target& target) : Rewriter{from} {
    from.walk([&](Id id) {
      if (from[id].code == Opcode::for_range) find_streams(id);
    });
    const std::int64_t budget =
        target.local_memory_bytes / std::max<std::int64_t>(std::ssize(pipelines_), 1);
    for (auto& [loop, pipeline] : pipelines_) settle(loop, pipeline, budget);
    std::erase_if(pipelines_, [](const auto& entry) { return entry.second.stages < 2; });
  }

 private:
  void note(Id at, std::string_view text) {
    function().notes.push_back(fmt::format("line {}: {}", source[at].location.line(), text));
  }

  void find_streams(Id loop) {
    Pipeline pipeline;
    std::map<Id, Id> writes;
    for (const Id id : source[loop].regions[0]) {
      const Op& op = source[id];
      if (op.code == Opcode::write) writes[op.operands[0]] = id;
      if (op.code != Opcode::matmul || op.get<Product>().instruction < 0) continue;
      pipeline.products.push_back(id);
      for (const int position : {0, 1}) {
        const auto write = writes.find(source[op.operands[position]].operands[0]);
        const int inner_axis = op.get<Product>().inner_axes.at(position);
        if (write == writes.end() || inner_axis < 0) continue;
        std::variant<Stream, std::string_view> found = stream_for(loop, write->second, inner_axis);
        if (const auto* reason = std::get_if<std::string_view>(&found)) {
          note(id, fmt::format("the {} is not copied asynchronously: {}",
                               position == 0 ? "lhs" : "rhs", *reason));
          continue;
        }
        const Stream& stream = pipeline.streams.emplace_back(std::get<Stream>(std::move(found)));
        if (family_of(op) != Family::wgmma || !suits_tma(stream.access))
          pipeline.queue = Queue::cp_async;
      }
    }
    if (!pipeline.streams.empty()) pipelines_[loop] = std::move(pipeline);
  }

  /// Or why there is none.
  std::variant<Stream, std::string_view> stream_for(Id loop, Id write, int inner_axis) {
    const std::optional<LoadBehind> behind = load_behind(source, source[write].operands[1]);
    if (!behind || behind->is_converted || nesting_.parent(behind->load) != loop)
      return "it is computed, not just loaded";
    const Op& load = source[behind->load];
    const Id memory = load.operands[operand::memory];
    if (source[memory].code != Opcode::argument || is_ever_written(memory))
      return "its memory may be written";
    if (!is_plain_rectangle(load)) return "it is not a rectangle with a border of zeros";
    if (behind->inner_axis != inner_axis)
      return "the instruction needs it contiguous along the depth";
    const TensorFacts facts = facts_of(source, memory);
    const std::int64_t piece = aligned_bytes / bytes_of(source, load.type.element);
    if (!facts.aligned || !facts.unit_stride ||
        !ranges_[load.operands.back()].is_multiple_of(piece)) {
      return "its rows are not whole, aligned blocks of 16 bytes";
    }
    std::optional<Recipe> recipe = Recipe::find(source, loop, behind->load);
    if (!recipe || leaves_early(loop))
      return "the next iterations' coordinates are not known in advance";
    return Stream{source[write].operands[0], write, behind->access, std::move(*recipe)};
  }

  /// Lines that span several of the tensor's axes must make one box, and lie in the tensor's order.
  [[nodiscard]] bool suits_tma(const Access& access) const {
    if (std::ssize(access.axes) > target::most_box_axes || bytes_of(source, index) == 8)
      return false;
    if (rank_of(access.shape) == 2) return true;
    std::vector<int> line_axes;
    for (const AccessAxis& axis : access.axes) {
      if (axis.tile_axis >= 0) line_axes.push_back(axis.tile_axis);
    }
    const std::int64_t lines = element_count(access.shape) / access.shape[line_axes.back()];
    line_axes.pop_back();
    return std::ssize(line_axes) + 1 == rank_of(access.shape) &&
           std::ranges::is_sorted(line_axes) && lines <= target::longest_box;
  }

  /// Asynchronous copies are not ordered against ordinary stores.
  [[nodiscard]] bool is_ever_written(Id memory) const {
    return writes_.any_store(memory, 0, static_cast<Id>(source.ops.size()));
  }

  [[nodiscard]] bool is_plain_rectangle(const Op& load) {
    const auto fill = splat_of(source[load.operands[operand::value]]);
    const auto clamps = [](AccessAxis axis) {
      return axis.low == Border::clamp || axis.high == Border::clamp;
    };
    const std::int64_t far =
        bytes_of(source, index) == 8 ? std::int64_t{1} << 62 : limits::narrow_offset;
    const auto is_tame = [&](Id start) {
      return source.type(start).is_scalar() && ranges_[start].within(-far, far);
    };
    return fill && fill->bits() == 0 &&
           splat_of(source[load.operands[operand::mask]]) == Scalar{true} &&
           std::ranges::none_of(load.get<Access>().axes, clamps) &&
           std::all_of(load.operands.begin() + operand::coordinates, load.operands.end(), is_tame);
  }

  [[nodiscard]] bool leaves_early(Id loop) const {
    for (Id id = loop; id <= nesting_.last(loop); ++id) {
      const Opcode code = source[id].code;
      if (code == Opcode::break_loop || code == Opcode::continue_loop ||
          code == Opcode::return_kernel)
        return true;
    }
    return false;
  }

  void settle(Id loop, Pipeline& pipeline, std::int64_t budget) {
    std::int64_t stage_bytes = 0;
    for (const Stream& stream : pipeline.streams) {
      stage_bytes +=
          element_count(stream.access.shape) * bytes_of(source, source.type(stream.slot).element);
    }
    std::int64_t sums = 0;
    for (const Id product : pipeline.products) sums += element_count(source.type(product).shape);
    // A second group hides the first one's start and end, which is worth more than a fourth stage.
    if (sums <= sums_for_two_groups && budget / 2 >= 3 * stage_bytes) budget /= 2;
    pipeline.stages =
        static_cast<int>(std::min<std::int64_t>(budget / stage_bytes, limits::pipeline_stages));
    if (pipeline.stages < 2) {
      note(loop, "the loop is not pipelined: two stages do not fit in local memory");
      return;
    }

    if (pipeline.stages > 2) pipeline.in_flight = slot_that_can_stay_in_flight(loop, pipeline);
    if (pipeline.in_flight != no_id) {
      const Op& product = source[pipeline.products.front()];
      const Type& lhs = source.type(product.operands[0]);
      in_flight_.insert(pipeline.products.front());
      pipeline.fetches_last = pipeline.queue == Queue::tma &&
                              lhs.shape[1] * bytes_of(source, lhs.element) >= long_product_bytes;
    }
    for (const Stream& stream : pipeline.streams) replaced_.insert({stream.slot, stream.write});
    note(loop, fmt::format("the loop has {} stages of {} bytes, copied by {}{}", pipeline.stages,
                           stage_bytes, pipeline.queue == Queue::tma ? "TMA" : "cp.async",
                           pipeline.in_flight == no_id ? "" : "; each product overlaps the next"));
  }

  /// That of a lone wgmma, if the loop does nothing else to it or to its operands.
  [[nodiscard]] Id slot_that_can_stay_in_flight(Id loop, const Pipeline& pipeline) const {
    const Op& product = source[pipeline.products.front()];
    const Op& addend = source[product.operands[2]];
    if (family_of(product) != Family::wgmma || addend.code != Opcode::read ||
        addend.operands[0] > loop)
      return no_id;
    const auto is_safe = [&](int position) {
      const Id slot = source[product.operands[position]].operands[0];
      return product.get<Product>().inner_axes.at(position) >= 0 &&
             (slot < loop || std::ranges::count(pipeline.streams, slot, &Stream::slot) > 0);
    };
    const std::vector<int> uses = count_uses(source);
    int products = 0;
    int touches = 0;
    for (Id id = loop; id <= nesting_.last(loop); ++id) {
      const Op& op = source[id];
      products += op.code == Opcode::matmul ? 1 : 0;
      const bool is_live = op.code != Opcode::read || uses[id] > 0;
      touches += is_live && !op.operands.empty() && op.operands[0] == addend.operands[0] ? 1 : 0;
    }
    return products == 1 && touches == 2 && is_safe(0) && is_safe(1) ? addend.operands[0] : no_id;
  }

  Id rewrite(Id id, Op op) override {
    if (replaced_.contains(id)) return op.code == Opcode::slot ? queues_.at(id) : no_id;
    if (in_flight_.contains(id)) std::get<Product>(op.attribute).stays_in_flight = true;
    const auto found = pipelines_.find(id);
    if (found == pipelines_.end()) return keep(id, std::move(op));

    const Pipeline& pipeline = found->second;
    for (const Stream& stream : pipeline.streams) {
      queues_[stream.slot] = slot(source.type(stream.slot), source[stream.slot].name,
                                  {.buffers = pipeline.stages, .queue = pipeline.queue});
    }
    add(Opcode::barrier, {}, Fence{false});
    for (int ahead = 0; ahead < pipeline.lead(); ++ahead)
      fetch(id, pipeline, op.operands[0], ahead);
    const Id loop = keep(id, std::move(op));
    Region top = collect([&] { start_iteration(id, pipeline); });
    Region bottom = collect([&] {
      if (pipeline.fetches_last) fetch(id, pipeline, loop, pipeline.lead());
    });
    Region& body = function()[loop].regions[0];
    body.insert(body.end(), bottom.begin(), bottom.end());
    body.insert(body.begin(), top.begin(), top.end());
    if (pipeline.in_flight != no_id) add(Opcode::await, {mapped(pipeline.in_flight)}, Axis{0});
    return loop;
  }

  /// The barrier frees the oldest stage. It also publishes what cp.async has copied, which TMA's
  /// own signal does without it.
  void start_iteration(Id loop, const Pipeline& pipeline) {
    const auto await_all = [&] {
      const int later = (pipeline.lead() - 1) * static_cast<int>(pipeline.streams.size());
      for (const Stream& stream : pipeline.streams)
        add(Opcode::await, {queues_[stream.slot]}, Axis{later});
    };
    if (pipeline.queue == Queue::cp_async) await_all();
    add(Opcode::barrier, {}, Fence{false});
    if (!pipeline.fetches_last) fetch(loop, pipeline, mapped(loop), pipeline.lead());
    if (pipeline.queue == Queue::tma) await_all();
  }

  /// For the iteration that is `ahead` steps after `from`.
  void fetch(Id loop, const Pipeline& pipeline, Id from, int ahead) {
    const Id distance = add(Opcode::mul, {mapped(source[loop].operands[2]), index_constant(ahead)});
    const Id counter = add(Opcode::add, {from, distance});
    const Id is_wanted = is_reached(*this, loop, counter);
    for (const Stream& stream : pipeline.streams) {
      std::vector<Id> operands = stream.recipe.replay(*this, counter).operands;
      operands[operand::value] = std::exchange(operands[operand::memory], queues_[stream.slot]);
      operands[operand::mask] = is_wanted;
      add(Opcode::fetch, std::move(operands), stream.access);
    }
  }

  Nesting nesting_{source};
  Writes writes_{source};
  IndexRanges ranges_{source};
  std::map<Id, Pipeline> pipelines_;
  std::set<Id> replaced_;
  std::set<Id> in_flight_;
  std::map<Id, Id> queues_;
};

}  // namespace

Function pipeline_loops(const Function& function, const Target& target) {
  const Function out_of_order = Pipeliner{function, target}.run();
  return Rewriter{out_of_order}.run();
}

}  // namespace tw::passes
