#include "lower/pipeline/plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/limits.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t long_product_bytes = 128;  // Along K: four instructions.
/// With no more accumulators in each group, two groups fit one multiprocessor's registers.
constexpr std::int64_t accumulators_for_two_groups = std::int64_t{128} * 128;

class PipelinePlanner {
 public:
  explicit PipelinePlanner(const Function& function) : function_{function} {}

  PipelinePlan run(std::int64_t local_bytes) && {
    std::vector<Id> sites;  // The first product of each region.
    function_.walk([&](Id id) {
      const Op& op = function_[id];
      if (op.code == Opcode::write) last_writes_[op.operands[0]] = id;
      if (op.code != Opcode::matmul || op.get<Product>().instruction < 0) return;
      std::vector<Id>& beside = products_[&nesting_.region_of(id)];
      if (beside.empty()) sites.push_back(id);
      beside.push_back(id);
    });
    for (const Id site : sites) plan_region(site);

    std::vector<Pipeline>& pipelines = plan_.pipelines;
    for (Pipeline& pipeline : pipelines) settle(pipeline, local_bytes / std::ssize(pipelines));
    std::erase_if(pipelines, [](const Pipeline& pipeline) { return pipeline.lead < 1; });
    return std::move(plan_);
  }

 private:
  void note(Id at, std::string_view text) {
    plan_.notes.push_back(fmt::format("line {}: {}", function_[at].location.line(), text));
  }

  void note_load(Id load, std::string_view text) {
    const Op& memory = function_[function_[load].operands[operand::memory]];
    note(load, fmt::format("the load of {:?} {}", memory.name, text));
  }

  void refuse(Id load, std::string_view reason) {
    note_load(load, fmt::format("is not copied asynchronously: {}", reason));
  }

  [[nodiscard]] Id variable_of(Id product, int position) const {
    return function_[function_[product].operands[position]].operands[0];
  }

  [[nodiscard]] Id enclosing_loop(Id id) const {
    for (id = nesting_.parent(id); id != no_id && !function_[id].is_loop();)
      id = nesting_.parent(id);
    return id;
  }

  [[nodiscard]] std::optional<BackwardSlice> find_coordinates(Id root, Id load) const {
    const std::vector<Id>& operands = function_[load].operands;
    return BackwardSlice::find(function_, nesting_, writes_, root,
                               {operands.begin() + operand::coordinates, operands.end()});
  }

  void plan_region(Id site) {
    const Region& region = nesting_.region_of(site);
    const Id loop = enclosing_loop(site);
    if (loop == no_id) return;
    std::vector<Stream> streams = find_streams(region);
    const bool is_predictable = Cursor::find(function_, nesting_, writes_, loop, site).has_value();
    std::erase_if(streams, [&](const Stream& stream) {
      if (is_predictable && find_coordinates(loop, stream.load)) return false;
      refuse(stream.load, is_predictable
                              ? "its next coordinates depend on what the loop computes"
                              : "which iterations will reach its product is not known in advance");
      return true;
    });
    if (streams.empty()) return;

    // A pipeline that spans more loops is filled and drained less often.
    std::optional<Pipeline> widest;
    for (Id root = loop; root != no_id; root = enclosing_loop(root)) {
      std::optional<Pipeline> wider = span_loops(root, site, streams);
      if (!wider) break;
      widest = std::move(wider);
    }
    if (widest) plan_.pipelines.push_back(std::move(*widest));
  }

  [[nodiscard]] std::optional<Pipeline> span_loops(Id root, Id site,
                                                   const std::vector<Stream>& streams) const {
    std::optional<Cursor> cursor = Cursor::find(function_, nesting_, writes_, root, site);
    if (!cursor) return {};
    const Region* region = &nesting_.region_of(site);
    Pipeline pipeline{region, std::move(*cursor), streams, {}, products_.at(region)};
    for (const Stream& stream : streams) {
      std::optional<BackwardSlice> coordinates = find_coordinates(root, stream.load);
      if (!coordinates) return {};
      pipeline.coordinates.push_back(std::move(*coordinates));
    }
    return pipeline;
  }

  std::vector<Stream> find_streams(const Region& region) {
    std::vector<Stream> streams;
    std::set<Id> seen;
    for (const Id product : products_.at(&region)) {
      for (const int position : {0, 1}) {
        const Id write = last_writes_.at(variable_of(product, position));
        if (&nesting_.region_of(write) != &region || !seen.insert(write).second) continue;
        for (const OperandLoad& behind :
             find_operand_loads(function_, function_[write].operands[1]))
          add_stream(streams, behind, write, function_[product], position);
      }
    }
    return streams;
  }

  void add_stream(std::vector<Stream>& streams, const OperandLoad& behind, Id write,
                  const Op& product, int position) {
    const auto planned = stream_planner_.plan(behind, write, product, position);
    const auto* stream = std::get_if<Stream>(&planned);
    if (stream == nullptr) {
      refuse(behind.load, std::get<std::string_view>(planned));
      return;
    }
    const bool is_operand = stream->operand_write != no_id;
    if (!is_operand && &nesting_.region_of(behind.load) != &nesting_.region_of(write)) {
      refuse(behind.load, "it is converted, and stands outside its product's branch or loop");
    } else if (is_operand || std::ranges::count(streams, behind.load, &Stream::load) == 0) {
      streams.push_back(*stream);
    }
  }

  [[nodiscard]] std::int64_t bytes_in(DataType element, const Shape& shape) const {
    return element_count(shape) * bytes_of(function_, element);
  }

  void settle(Pipeline& pipeline, std::int64_t budget) {
    std::int64_t stage_bytes = 0;
    std::int64_t direct_bytes = 0;
    for (const Stream& stream : pipeline.streams) {
      const std::int64_t bytes = bytes_in(function_.type(stream.load).element, stream.shape);
      stage_bytes += bytes;
      if (stream.operand_write != no_id) direct_bytes += bytes;
    }
    std::int64_t accumulators = 0;
    for (const Id product : pipeline.products)
      accumulators += element_count(function_.type(product).shape);
    const std::int64_t operand_bytes = find_computed_operands(pipeline);

    // A second group hides the first one's start and end, which is worth more than a fourth stage.
    const std::int64_t bytes_in_flight = 2 * stage_bytes + direct_bytes + 2 * operand_bytes;
    if (accumulators <= accumulators_for_two_groups && budget / 2 >= bytes_in_flight) budget /= 2;
    if (budget >= bytes_in_flight) pipeline.in_flight_loop = find_in_flight_loop(pipeline);
    const bool is_in_flight = pipeline.in_flight_loop != no_id;
    budget -= is_in_flight ? direct_bytes + 2 * operand_bytes : operand_bytes;
    const std::int64_t max_lead = limits::pipeline_stages - (is_in_flight ? 2 : 1);
    pipeline.lead = static_cast<int>(std::min(budget / stage_bytes - 1, max_lead));

    const Type& lhs = function_.type(function_[pipeline.products.front()].operands[0]);
    pipeline.fetches_last = is_in_flight && operand_bytes == 0 &&
                            lhs.shape[1] * bytes_of(function_, lhs.element) >= long_product_bytes &&
                            std::ranges::count(pipeline.streams, Queue::tma, &Stream::queue) > 0;
    report(pipeline, stage_bytes);
  }

  void report(const Pipeline& pipeline, std::int64_t stage_bytes) {
    if (pipeline.lead < 1) {
      note(pipeline.cursor.root(),
           "the loop is not pipelined: two stages do not fit in local memory");
      return;
    }
    note(pipeline.cursor.root(),
         fmt::format("the loop copies {} iterations ahead, {} bytes for each{}", pipeline.lead,
                     stage_bytes,
                     pipeline.in_flight_loop == no_id ? "" : "; each product overlaps the next"));
    for (const Stream& stream : pipeline.streams) {
      note_load(stream.load,
                fmt::format("is copied by {}{}{}", stream.queue == Queue::tma ? "TMA" : "cp.async",
                            stream.may_be_misaligned ? " where its rows start on 16 bytes" : "",
                            stream.operand_write == no_id ? ", and then converted" : ""));
    }
  }

  /// Gives their bytes.
  std::int64_t find_computed_operands(Pipeline& pipeline) const {
    std::int64_t bytes = 0;
    for (const Id product : pipeline.products) {
      for (const int position : {0, 1}) {
        const Id variable = variable_of(product, position);
        const Id write = last_writes_.at(variable);
        if (function_[product].get<Product>().inner_axes.at(position) < 0 ||
            &nesting_.region_of(write) != pipeline.site ||
            std::ranges::count(pipeline.streams, write, &Stream::operand_write) > 0 ||
            std::ranges::count(pipeline.computed_operands, variable) > 0)
          continue;
        pipeline.computed_operands.push_back(variable);
        bytes += bytes_in(function_.type(variable).element, function_.type(variable).shape);
      }
    }
    return bytes;
  }

  /// The outermost loop of the pipeline in which nothing else needs the products to have ended.
  [[nodiscard]] Id find_in_flight_loop(const Pipeline& pipeline) const {
    Id found = no_id;
    for (Id loop = enclosing_loop(pipeline.products.front());
         loop >= pipeline.cursor.root() && can_stay_in_flight(pipeline, loop);
         loop = enclosing_loop(loop))
      found = loop;
    return found;
  }

  [[nodiscard]] bool can_stay_in_flight(const Pipeline& pipeline, Id loop) const {
    std::set<Id> accumulators;
    for (const Id id : pipeline.products) {
      const Op& product = function_[id];
      const Op& addend = function_[product.operands[2]];
      const auto is_steady = [&](int position) {
        const Id variable = variable_of(id, position);
        return product.get<Product>().inner_axes.at(position) >= 0 &&
               (variable < loop || &nesting_.region_of(variable) == pipeline.site);
      };
      if (target::matrix_instructions()[product.get<Product>().instruction].family !=
              target::MatrixInstruction::Family::wgmma ||
          addend.code != Opcode::read || addend.operands[0] > loop || !is_steady(0) ||
          !is_steady(1))
        return false;
      accumulators.insert(addend.operands[0]);
    }
    // Each product reads and writes its accumulator once.
    std::size_t products = 0;
    std::size_t touches = 0;
    for (Id id = loop; id <= nesting_.last(loop); ++id) {
      const Op& op = function_[id];
      products += op.code == Opcode::matmul ? 1 : 0;
      const bool is_live = op.code != Opcode::read || uses_[id] > 0;
      touches += is_live && !op.operands.empty() && accumulators.contains(op.operands[0]) ? 1 : 0;
    }
    return products == pipeline.products.size() && touches == 2 * products;
  }

  const Function& function_;
  Nesting nesting_{function_};
  Writes writes_{function_};
  StreamPlanner stream_planner_{function_, writes_};
  std::vector<int> uses_ = count_uses(function_);
  std::map<Id, Id> last_writes_;                       ///< By variable. An operand has only one.
  std::map<const Region*, std::vector<Id>> products_;  ///< Those on matrix instructions.
  PipelinePlan plan_;
};

}  // namespace

PipelinePlan plan_pipelines(const Function& function, std::int64_t local_bytes) {
  return PipelinePlanner{function}.run(local_bytes);
}

}  // namespace tw::passes
