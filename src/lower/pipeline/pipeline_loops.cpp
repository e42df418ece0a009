// Rewrites `for k { use(load(k)) }` as `copy(first few); for k { copy(k + few); wait; use(queue)
// }`, or else as `next = load(first); for k { stage(next); next = load(k + 1); multiply }`.
#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/products.hpp"
#include "layout/arrangements.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/plan.hpp"

namespace tw::passes {
namespace {

class Pipeliner : public Rewriter {
 public:
  Pipeliner(const Function& from, const Target& target, PipelinePlan plan)
      : Rewriter{from}, target_{target}, plan_{std::move(plan)} {
    function().notes.insert(function().notes.end(), plan_.notes.begin(), plan_.notes.end());
  }

 private:
  struct Queue {
    const Stream* stream;
    Id variable;
  };

  Id rewrite(Id id, Op op) override {
    if (op.is_loop()) fill_pipelines(id);
    if (op.code == Opcode::matmul) prefetch_before(id);
    if (const auto next = next_tiles_.find(id); next != next_tiles_.end())
      return read(next->second);
    if (const auto queue = queues_.find(id); queue != queues_.end())
      return read_as_loaded(queue->second);

    const auto& queued = plan_.queued_operands;
    if (queued.contains(id)) return no_id;
    if (op.code == Opcode::read || op.code == Opcode::write) {
      if (const auto operand = queued.find(source[id].operands[0]); operand != queued.end())
        return op.code == Opcode::read ? read_as_operand(operand->second) : no_id;
    }
    if (std::ranges::count(plan_.double_buffered, id) > 0)
      std::get<Placement>(op.attribute).buffers = 2;
    return keep(id, std::move(op));
  }

  void rewrite_region(const Region& region) override {
    const auto pipeline = std::ranges::find(plan_.pipelines, &region, &Pipeline::site);
    if (pipeline == plan_.pipelines.end()) {
      Rewriter::rewrite_region(region);
      return;
    }
    // A site within another may stream the same load.
    const std::map<Id, Queue> outer_queues = queues_;
    if (!has_producer())
      add_region(Opcode::on_subgroups, copiers_of(*pipeline), [&] { copy_next(*pipeline); });
    for (const Stream& stream : pipeline->streams) {
      const Queue queue{&stream, declared_.at(&stream)};
      add(Opcode::wait_copy, {queue.variable}, Pending{0});
      queues_[stream.load] = queue;
    }
    for (std::size_t i = 0; const Stream& stream : pipeline->streams) {
      const BackwardSlice& coordinates = pipeline->coordinates[i++];
      if (stream.may_be_misaligned) load_again_if_misaligned(*pipeline, stream, coordinates);
    }
    Rewriter::rewrite_region(region);
    queues_ = outer_queues;
  }

  void fill_pipelines(Id loop) {
    for (int number = 0; Pipeline & pipeline : plan_.pipelines) {
      if (pipeline.cursor.root() == loop) fill(pipeline, number);
      ++number;
    }
    for (RegisterPipeline& prefetch : plan_.register_pipelines) {
      if (prefetch.cursor.root() != loop) continue;
      for (const RegisterPipeline::Load& load : prefetch.loads)
        next_tiles_[load.id] = variable(source.type(load.id), "next_" + tensor_name(load.id));
      load_next(prefetch.cursor.first(*this), prefetch.loads);
    }
  }

  [[nodiscard]] const std::string& tensor_name(Id load) const {
    return source[source[load].operands[operand::memory]].name;
  }

  void prefetch_before(Id product) {
    for (const RegisterPipeline& prefetch : plan_.register_pipelines) {
      const auto loads =
          std::ranges::equal_range(prefetch.loads, product, {}, &RegisterPipeline::Load::product);
      if (loads.empty()) continue;
      load_next(prefetch.cursor.after_own(*this), loads);
    }
  }

  void load_next(Cursor::Position next, std::span<const RegisterPipeline::Load> loads) {
    if_then(next.is_valid, [&] {
      Counters& counters = next.counters;
      for (auto& [loop, counter] : counters) {
        if ((*this)[counter].code == Opcode::read)
          counter = add(Opcode::assume, {counter}, ranges_[loop]);
      }
      for (const RegisterPipeline::Load& load : loads) {
        Op early = source[load.id];
        early.operands = load.operands.replay(*this, counters);
        write(next_tiles_.at(load.id), add(std::move(early)));
      }
    });
  }

  [[nodiscard]] bool has_producer() const { return source.producer_items > 0; }

  [[nodiscard]] Subgroups copiers_of(const Pipeline& pipeline) const {
    const int size = target_.subgroup_size;
    return {0, pipeline.needs_one_item() ? 1 : static_cast<int>(items_per_group(source) / size),
            size};
  }

  void fill(Pipeline& pipeline, int number) {
    Id queue = no_id;
    for (const Stream& stream : pipeline.streams) {
      const DataType element = source.type(stream.load).element;
      queue = variable(Type::value(element, stream.shape, Scope::group),
                       tensor_name(stream.load) + "_stages",
                       {.space = Space::local,
                        .buffers = 2,
                        .queue = CopyQueue{stream.engine, number, 1, has_producer()}});
      function()[queue].layout = std::make_shared<layout::Layout>(
          is_swizzled(source, stream) ? layout::swizzled(stream.shape, 1, bytes_of(source, element))
                                      : layout::Layout::row_major(stream.shape));
      declared_[&stream] = queue;
    }
    if (has_producer()) {
      add_region(Opcode::producer, {}, [&] {
        pipeline.cursor.for_each(
            *this, [&](const Counters& counters) { copy_all(pipeline, constant(true), counters); });
      });
      return;
    }
    pipeline.cursor.start(*this);
    add_region(Opcode::on_subgroups, copiers_of(pipeline), [&] {
      const Id distance = add(Opcode::prefetch_distance, {queue}, {}, Type::value(index));
      for_range(index_constant(0), distance, index_constant(1), {}, [&](Id stage) {
        named(stage, "stage");
        copy_next(pipeline);
      });
    });
  }

  void copy_next(const Pipeline& pipeline) {
    const Id is_wanted = pipeline.cursor.is_valid(*this);
    copy_all(pipeline, is_wanted, pipeline.cursor.counters(*this));
    if_then(is_wanted, [&] { pipeline.cursor.advance(*this); });
  }

  void copy_all(const Pipeline& pipeline, Id is_wanted, const Counters& counters) {
    for (std::size_t i = 0; const Stream& stream : pipeline.streams)
      copy(stream, is_wanted, pipeline.coordinates[i++].replay(*this, counters));
  }

  void copy(const Stream& stream, Id is_wanted, const std::vector<Id>& coordinates) {
    const Op& load = source[stream.load];
    const int piece = piece_elements(source, load);
    const bool is_wide =
        bytes_of(source, index) == 8 && stream.engine->unit != target::CopyEngine::Unit::box;
    Op op{Opcode::copy,
          {declared_.at(&stream), is_wanted, mapped(load.operands[operand::memory])},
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
    op.layout = std::make_shared<layout::Layout>(layout::blocked(
        stream.shape, 1, {piece, piece}, {items_per_group(source), target_.subgroup_size}));
    add(std::move(op));
  }

  /// For each axis of the load's tile that is longer than 1, its place in the stream's access.
  [[nodiscard]] static std::vector<int> places_in_queue(const Stream& stream) {
    std::vector<int> places(stream.order.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::sort(places, {}, [&](int place) { return stream.order[place]; });
    return places;
  }

  Id permute(Id tile, const std::vector<int>& order) {
    return std::ranges::is_sorted(order) ? tile
                                         : add(Opcode::transpose, {tile}, Permutation{order});
  }

  Id reshape(Id tile, const Shape& shape) {
    if (type(tile).shape == shape) return tile;
    return add(Opcode::reshape, {tile}, {}, Type::value(element(tile), shape));
  }

  /// For a scalar, or for a gather's coordinate, which has two axes.
  Id in_queue_order(const Stream& stream, Id value) {
    return type(value).is_tile() ? permute(value, stream.order) : value;
  }

  Id read_as_operand(QueuedOperand operand) {
    const Id tile = read(queues_.at(operand.load).variable);
    return operand.is_transposed ? permute(tile, {1, 0}) : tile;
  }

  /// What the load gives, for conversions and for its other uses.
  Id read_as_loaded(const Queue& queue) {
    const Stream& stream = *queue.stream;
    const Op load = copy_of(stream.load);
    Id tile = reshape(read(queue.variable), stream.access.shape);
    tile = reshape(permute(tile, places_in_queue(stream)), load.type.shape);
    const Id mask = load.operands[operand::mask];
    return is_true(mask) ? tile : add(Opcode::select, {mask, tile, load.operands[operand::value]});
  }

  void load_again_if_misaligned(const Pipeline& pipeline, const Stream& stream,
                                const BackwardSlice& coordinates) {
    const Op& load = source[stream.load];
    std::vector<Id> operands{mapped(load.operands[operand::memory]), constant(true),
                             constant(load.type.element, 0)};
    for (const Id coordinate : coordinates.replay(*this, pipeline.cursor.own_counters(*this)))
      operands.push_back(in_queue_order(stream, coordinate));
    const Id excess =
        add(Opcode::bit_and, {operands.back(), index_constant(piece_elements(source, load) - 1)});
    if_then(add(Opcode::ne, {excess, index_constant(0)}), [&] {
      Access access = stream.access;
      for (AccessAxis& axis : access.axes) axis.low = axis.high = Border::fill;
      write(declared_.at(&stream), reshape(add(Opcode::load, operands, access), stream.shape));
      add(Opcode::barrier, {}, Barrier{false});
    });
  }

  const Target& target_;
  PipelinePlan plan_;
  IndexRanges ranges_{source};
  std::map<const Stream*, Id> declared_;  ///< Each stream's queue.
  std::map<Id, Queue> queues_;            ///< By load, for the sites that are being rewritten.
  std::map<Id, Id> next_tiles_;           ///< By prefetched load: the variable that it fills.
};

}  // namespace

Function pipeline_loops(Function function, const Target& target) {
  if (items_per_group(function) == 1 || !has_product(function)) return function;
  return Pipeliner{function, target, plan_pipelines(function, target)}.run();
}

}  // namespace tw::passes
