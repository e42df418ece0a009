// Rewrites `for k { stage(load(k)); matmul }` as
// `fetch(first few); for k { barrier; fetch(k + few); await(k); matmul }`.

#include <algorithm>
#include <map>
#include <set>

#include "layout/arrangements.hpp"
#include "layout/tensor_cores.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/plan.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class Pipeliner : public Rewriter {
 public:
  Pipeliner(const Function& from, const Target& target, PipelinePlan plan)
      : Rewriter{from}, target_{target}, pipelines_{std::move(plan.pipelines)} {
    function().notes.insert(function().notes.end(), plan.notes.begin(), plan.notes.end());
    for (const Pipeline& pipeline : pipelines_) {
      for (const Stream& stream : pipeline.streams) {
        const bool has_load_here = &nesting_.region_of(stream.load) == pipeline.site;
        first_uses_.emplace(has_load_here ? stream.load : stream.operand_write, &stream);
        if (stream.operand_write == no_id) continue;
        operands_[source[stream.operand_write].operands[0]] = &stream;
      }
      if (pipeline.in_flight_loop == no_id) continue;
      in_flight_.insert(pipeline.products.begin(), pipeline.products.end());
      in_flight_.insert(pipeline.computed_operands.begin(), pipeline.computed_operands.end());
    }
  }

 private:
  Id rewrite(Id id, Op op) override {
    Id queued = no_id;
    const auto [first, last] = first_uses_.equal_range(id);
    for (auto use = first; use != last; ++use) {
      const Stream& stream = *use->second;
      if (stream.may_be_misaligned) load_again_if_misaligned(stream);
      if (id == stream.load && queued == no_id) queued = read_as_loaded(stream);
    }
    if (queued != no_id) return queued;
    if (operands_.contains(id)) return queues_.at(operands_[id]);
    if (op.code == Opcode::write && operands_.contains(source[id].operands[0])) return no_id;
    if (in_flight_.contains(id) && op.code == Opcode::matmul)
      std::get<Product>(op.attribute).stays_in_flight = true;
    if (in_flight_.contains(id) && op.code == Opcode::variable)
      op.attribute = Placement{.buffers = 2, .needs_buffers = true};
    return op.is_loop() ? rewrite_loop(id, std::move(op)) : keep(id, std::move(op));
  }

  Id rewrite_loop(Id id, Op op) {
    for (Pipeline& pipeline : pipelines_) {
      if (pipeline.cursor.root() == id) fill(pipeline);
    }
    const Id loop = keep(id, std::move(op));
    for (const Pipeline& pipeline : pipelines_) {
      if (pipeline.in_flight_loop != id) continue;
      for (const Id product : pipeline.products)
        add(Opcode::await, {mapped(source[source[product].operands[2]].operands[0])}, Axis{0});
    }
    return loop;
  }

  /// The barrier frees the oldest stage. It also publishes what cp.async has copied, which TMA's
  /// mbarrier does without it.
  void rewrite_region(const Region& region) override {
    const auto pipeline = std::ranges::find(pipelines_, &region, &Pipeline::site);
    if (pipeline == pipelines_.end()) {
      Rewriter::rewrite_region(region);
      return;
    }
    await(*pipeline, Queue::cp_async);
    add(Opcode::barrier, {}, Barrier{false});
    if (!pipeline->fetches_last) fetch(*pipeline);
    await(*pipeline, Queue::tma);
    Rewriter::rewrite_region(region);
    if (pipeline->fetches_last) fetch(*pipeline);
  }

  void fill(Pipeline& pipeline) {
    for (const Stream& stream : pipeline.streams) {
      const Op& load = source[stream.load];
      const Id queue = variable(
          Type::value(load.type.element, stream.shape, Scope::group),
          source[load.operands[operand::memory]].name + "_stages",
          {.buffers = pipeline.buffers_of(stream), .needs_buffers = true, .queue = stream.queue});
      function()[queue].layout = std::make_shared<layout::Layout>(
          layout::swizzled(stream.shape, stream.inner_axis, bytes_of(source, load.type.element)));
      queues_[&stream] = queue;
    }
    pipeline.cursor.start(*this);
    add(Opcode::barrier, {}, Barrier{false});
    count_to(*this, pipeline.lead, "stage", 0, [&](Id /*stage*/) { fetch(pipeline); });
  }

  void await(const Pipeline& pipeline, Queue kind) {
    const auto alike = std::ranges::count(pipeline.streams, kind, &Stream::queue);
    const Axis later{(pipeline.lead - 1) * static_cast<int>(alike)};
    for (const Stream& stream : pipeline.streams) {
      if (stream.queue == kind) add(Opcode::await, {queues_.at(&stream)}, later);
    }
  }

  void fetch(const Pipeline& pipeline) {
    const Id is_wanted = pipeline.cursor.is_valid(*this);
    const Counters counters = pipeline.cursor.counters(*this);
    for (std::size_t i = 0; const Stream& stream : pipeline.streams)
      fetch(stream, is_wanted, pipeline.coordinates[i++].replay(*this, counters));
    if_then(is_wanted, [&] { pipeline.cursor.advance(*this); });
  }

  void fetch(const Stream& stream, Id is_wanted, const std::vector<Id>& coordinates) {
    const Op& load = source[stream.load];
    const int piece = piece_elements(source, load);
    const bool is_wide = bytes_of(source, index) == 8 && stream.queue != Queue::tma;
    Op op{Opcode::fetch,
          {queues_.at(&stream), is_wanted, mapped(load.operands[operand::memory])},
          stream.access};
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
      const Id as_written = load.operands[operand::coordinates + axis];
      op.operands.push_back(
          type(coordinates[axis]).is_tile()
              ? in_queue_order(stream, coordinates[axis])
              : clamp_coordinate(*this, coordinates[axis], ranges_[as_written], is_wide));
    }
    if (stream.may_be_misaligned)
      op.operands.back() = add(Opcode::bit_and, {op.operands.back(), index_constant(-piece)});
    op.layout = std::make_shared<layout::Layout>(
        layout::blocked(stream.shape, stream.inner_axis, {piece, piece},
                        {items_per_group(source), target_.subgroup_size}));
    add(std::move(op));
  }

  [[nodiscard]] bool is_transposed(const Stream& stream) const {
    return stream.access.axes != source[stream.load].get<Access>().axes;
  }

  /// For a scalar, or a tile with a load's two axes.
  Id in_queue_order(const Stream& stream, Id value) {
    return type(value).is_tile() && is_transposed(stream)
               ? add(Opcode::transpose, {value}, Permutation{{1, 0}})
               : value;
  }

  Id reshape(Id tile, const Shape& shape) {
    return add(Opcode::reshape, {tile}, {}, Type::value(element(tile), shape));
  }

  /// What the load gives, for its other uses and for conversions. Or `no_id` if the queue holds
  /// that in an order which one transpose does not undo.
  Id read_as_loaded(const Stream& stream) {
    const Op load = copy_of(stream.load);
    const Shape swapped{stream.shape[1], stream.shape[0]};
    if (is_transposed(stream) &&
        (load.type.shape != swapped || stream.access.shape != stream.shape))
      return no_id;
    Id tile = reshape(in_queue_order(stream, read(queues_.at(&stream))), load.type.shape);
    if (stream.operand_write == no_id) {
      // All its reads are then under way before the first converted element is written.
      const Id registers = variable(type(tile), "unconverted");
      write(registers, tile);
      tile = read(registers);
    }
    const Id mask = load.operands[operand::mask];
    return is_true(mask) ? tile : add(Opcode::select, {mask, tile, load.operands[operand::value]});
  }

  void load_again_if_misaligned(const Stream& stream) {
    Op load = copy_of(stream.load);
    const Id excess = add(Opcode::bit_and,
                          {load.operands.back(), index_constant(piece_elements(source, load) - 1)});
    if_then(add(Opcode::ne, {excess, index_constant(0)}), [&] {
      for (Id& operand : std::span{load.operands}.subspan(operand::coordinates))
        operand = in_queue_order(stream, operand);
      if (stream.operand_write != no_id) load.operands[operand::mask] = constant(true);
      load.operands[operand::value] = constant(load.type.element, 0);
      load.attribute = stream.access;
      write(queues_.at(&stream), reshape(add(std::move(load)), stream.shape));
      add(Opcode::barrier, {}, Barrier{false});
    });
  }

  const Target& target_;
  Nesting nesting_{source};
  IndexRanges ranges_{source};
  std::vector<Pipeline> pipelines_;
  /// By the operation before which a stream's tile must be ready.
  std::multimap<Id, const Stream*> first_uses_;
  std::map<Id, const Stream*> operands_;  ///< By the variable that a queue replaces.
  std::set<Id> in_flight_;  ///< Products, and the operands that are computed for them.
  std::map<const Stream*, Id> queues_;
};

}  // namespace

Function pipeline_loops(const Function& function, const Target& target) {
  return Pipeliner{function, target, plan_pipelines(function, target.local_memory_bytes)}.run();
}

}  // namespace tw::passes
