#include "lower/pipeline/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "analysis/products.hpp"
#include "lower/layouts/local_memory.hpp"
#include "lower/notes.hpp"
#include "target/matrix_instruction.hpp"

namespace tw::passes {
namespace {

/// A load that is larger than this would crowd the accumulator out of the registers.
constexpr std::int64_t max_prefetched_per_item = 32;

class PipelinePlanner {
 public:
  PipelinePlanner(const Function& function, const Target& target)
      : function_{function}, target_{target} {}

  PipelinePlan run() && {
    function_.walk([&](Id id) {
      const Op& op = function_[id];
      if (op.code == Opcode::write) last_writes_[op.operands[0]] = id;
      if (op.code != Opcode::matmul || op.type.scope != Scope::group) return;
      const Region* region = &nesting_.region_of(id);
      auto site = std::ranges::find(sites_, region, &Site::region);
      if (site == sites_.end()) site = sites_.insert(site, {region, nesting_.enclosing_loop(id)});
      site->products.push_back(id);
    });
    for (Site& site : sites_) {
      if (site.loop != no_id) plan_site(site);
    }
    return std::move(plan_);
  }

 private:
  /// A region with products, in a loop.
  struct Site {
    const Region* region;
    Id loop;
    std::vector<Id> products{};
    std::vector<Stream> streams{};
    std::map<Id, std::string_view> refusals{};  ///< By load: why it is no stream.
  };

  /// An operand that its product's region writes.
  struct Operand {
    Id product;
    int position;
    Id variable;
    std::vector<OperandLoad> loads;
  };

  void plan_site(Site& site) {
    const std::vector<Operand> operands = find_operands(site);
    const auto cursor = Cursor::find(function_, nesting_, writes_, site.loop, site.products.back());
    if (const auto* obstacle = std::get_if<Cursor::Obstacle>(&cursor)) {
      const Op& culprit = function_[obstacle->culprit];
      add_note(plan_.notes,
               {culprit.location,
                fmt::format("no load starts ahead of the product at line {}: this {} {}",
                            function_[site.products[0]].location.line(), name_of(culprit),
                            obstacle->reason)});
      return;
    }
    if (stream_planner_.has_engines()) find_streams(site, operands);
    if (!site.streams.empty()) plan_pipeline(site);
    plan_prefetch(site, operands);
    // A pipeline has a barrier in each iteration anyway.
    if (!site.streams.empty()) return;
    for (const Operand& operand : operands) {
      if (plan_of(operand).inner_axes.at(operand.position) >= 0)
        plan_.double_buffered.push_back(operand.variable);
    }
  }

  [[nodiscard]] const Product& plan_of(const Operand& operand) const {
    return function_[operand.product].get<Product>();
  }

  [[nodiscard]] std::vector<Operand> find_operands(const Site& site) const {
    std::vector<Operand> operands;
    for (const Id product : site.products) {
      for (const int position : {0, 1}) {
        const Id variable = operand_variable(function_, function_[product], position);
        const Id write = last_writes_.at(variable);
        if (&nesting_.region_of(write) != site.region ||
            std::ranges::count(operands, variable, &Operand::variable) > 0)
          continue;
        operands.push_back({product, position, variable,
                            find_operand_loads(function_, function_[write].operands[1])});
      }
    }
    return operands;
  }

  /// Operands that can be read from a queue as they are come first, since they cost no memory.
  void find_streams(Site& site, const std::vector<Operand>& operands) {
    bool has_instruction = false;
    bool wants_boxes = false;
    for (const Id product : site.products) {
      const target::MatrixInstruction* row = function_[product].get<Product>().instruction;
      has_instruction |= row != nullptr;
      wants_boxes |= row != nullptr && row->family->is_asynchronous();
    }
    if (!has_instruction) return;
    // Queues are all live together, where staged operands can follow each other in the same bytes.
    const std::int64_t available = available_bytes(function_, target_);
    if (least_bytes(site) > available) {
      add_note(plan_.notes,
               {function_[site.loop].location,
                "the loop has no copies: its operands do not fit in local memory together"});
      return;
    }
    for (const Operand& operand : operands) queue_operand(site, operand, wants_boxes);

    std::int64_t room = available - least_bytes(site);
    for (const Id id : *site.region) {
      const Op& load = function_[id];
      const bool is_candidate = load.code == Opcode::load && load.type.is_tile() &&
                                load.type.scope == Scope::group && uses_[id] > 0;
      if (!is_candidate || find_stream(site, id) != nullptr) continue;
      std::vector<int> order(load.type.shape.size());
      std::iota(order.begin(), order.end(), 0);
      const std::optional<Stream> stream = try_stream(site, id, order, wants_boxes);
      if (!stream) continue;
      if (2 * bytes_of(function_, load.type) > room) {
        site.refusals[id] = "two stages of it do not fit in local memory";
        continue;
      }
      room -= 2 * bytes_of(function_, load.type);
      site.streams.push_back(*stream);
    }
  }

  void queue_operand(Site& site, const Operand& operand, bool wants_boxes) {
    if (plan_of(operand).instruction == nullptr || operand.loads.size() != 1) return;
    const auto& [id, order, inner_axis, is_converted] = operand.loads[0];
    const Op& load = function_[id];
    if (is_converted || inner_axis < 0 ||
        inner_axis != plan_of(operand).inner_axes.at(operand.position) ||
        splat_of(function_[load.operands[operand::mask]]) != Scalar{true}) {
      if (&nesting_.region_of(id) != site.region)
        site.refusals[id] = "it needs converting, and stands outside its product's branch or loop";
      return;
    }
    const std::optional<Stream> stream = try_stream(site, id, order, wants_boxes);
    if (!stream || !is_swizzled(function_, *stream)) return;
    const Stream* known = find_stream(site, id);
    if (known != nullptr && known->order != stream->order) return;
    if (known == nullptr) site.streams.push_back(*stream);
    plan_.queued_operands[operand.variable] = {id, inner_axis == 0};
  }

  std::optional<Stream> try_stream(Site& site, Id load, const std::vector<int>& order,
                                   bool wants_boxes) {
    StreamPlanner::Outcome outcome = stream_planner_.plan(load, order, wants_boxes);
    if (std::holds_alternative<Stream>(outcome) && !find_coordinates(site.loop, load))
      outcome = "its next coordinates depend on what the loop computes";
    if (const auto* stream = std::get_if<Stream>(&outcome)) return *stream;
    site.refusals[load] = std::get<std::string_view>(outcome);
    return {};
  }

  [[nodiscard]] bool contains(Id loop, Id id) const {
    return loop != no_id && loop <= id && id <= nesting_.last(loop);
  }

  [[nodiscard]] static const Stream* find_stream(const Site& site, Id load) {
    const auto stream = std::ranges::find(site.streams, load, &Stream::load);
    return stream == site.streams.end() ? nullptr : &*stream;
  }

  /// What the products in and around the site's loop need of local memory together, with two stages
  /// for each of its streams so far.
  [[nodiscard]] std::int64_t least_bytes(const Site& site) const {
    std::int64_t bytes = 0;
    for (const Stream& stream : site.streams)
      bytes += 2 * bytes_of(function_, function_.type(stream.load));
    std::set<Id> variables;
    for (const Site& other : sites_) {
      if (!contains(site.loop, other.products[0]) && !contains(other.loop, site.loop)) continue;
      for (const Id product : other.products) {
        for (const int position : {0, 1}) {
          const Id variable = operand_variable(function_, function_[product], position);
          const bool is_stream = &other == &site && plan_.queued_operands.contains(variable);
          if (function_[product].get<Product>().inner_axes.at(position) >= 0 && !is_stream &&
              variables.insert(variable).second)
            bytes += bytes_of(function_, function_.type(variable));
        }
      }
    }
    return bytes;
  }

  [[nodiscard]] std::optional<BackwardSlice> find_coordinates(Id root, Id load) const {
    const std::vector<Id>& operands = function_[load].operands;
    return BackwardSlice::find(function_, nesting_, writes_, root,
                               {operands.begin() + operand::coordinates, operands.end()});
  }

  /// Tries `span(root, cursor)` from the site's loop outward, and gives the last result. What spans
  /// more loops is filled and drained less often.
  template <class Span>
  auto span_most_loops(const Site& site, const Span& span) const {
    std::invoke_result_t<Span, Id, Cursor> widest;
    for (Id root = site.loop; root != no_id; root = nesting_.enclosing_loop(root)) {
      // Pipelines that follow each other would otherwise be live together, and have fewer stages.
      const auto is_beside = [&](const Site& other) {
        return contains(root, other.products[0]) && !contains(site.loop, other.products[0]);
      };
      if (std::ranges::any_of(sites_, is_beside)) break;
      auto cursor = Cursor::find(function_, nesting_, writes_, root, site.products.back());
      auto* found = std::get_if<Cursor>(&cursor);
      auto wider = found != nullptr ? span(root, std::move(*found)) : std::nullopt;
      if (!wider) break;
      widest = std::move(wider);
    }
    return widest;
  }

  void plan_pipeline(const Site& site) {
    plan_.pipelines.push_back(
        *span_most_loops(site, [&](Id root, Cursor cursor) -> std::optional<Pipeline> {
          Pipeline pipeline{site.region, std::move(cursor), site.streams, {}};
          for (const Stream& stream : site.streams) {
            std::optional<BackwardSlice> coordinates = find_coordinates(root, stream.load);
            if (!coordinates) return {};
            pipeline.coordinates.push_back(std::move(*coordinates));
          }
          return pipeline;
        }));
    for (const Stream& stream : site.streams) {
      std::string text = fmt::format("is copied by {}", stream.engine->name);
      if (stream.may_be_misaligned) text += " where its rows start on 16 bytes";
      if (stream.passed_over != nullptr)
        text += fmt::format("\n  not {}: {}", stream.passed_over->name, stream.obstacle);
      note(stream.load, text);
    }
  }

  /// What computes a load for the next iteration of `root`, if it may run that early.
  [[nodiscard]] std::optional<BackwardSlice> find_early_load(Id root, Id id) const {
    const Op& load = function_[id];
    const Id memory = load.operands[operand::memory];
    // It must not miss the loop's own stores, or earlier ones that a barrier in it publishes.
    const bool may_see_stores =
        writes_.any(memory, root, nesting_.last(root)) && !writes_.is_read_only(memory);
    if (function_[memory].code != Opcode::argument || may_see_stores) return {};
    return BackwardSlice::find(function_, nesting_, writes_, root, load.operands);
  }

  [[nodiscard]] std::int64_t registers_for(const Type& tile) const {
    return ceil_div(bytes_of(function_, tile), 4 * items_per_group(function_));
  }

  /// Why a load that is no stream cannot go into registers ahead of time either, or nothing.
  [[nodiscard]] std::string_view find_prefetch_obstacle(const Site& site, Id id,
                                                        std::int64_t spare_registers) const {
    const Type& tile = function_.type(id);
    if (&nesting_.region_of(id) != site.region) return "it stands outside its product's region";
    if (element_count(tile.shape) > max_prefetched_per_item * items_per_group(function_) ||
        registers_for(tile) > spare_registers)
      return "it does not fit the registers";
    return find_early_load(site.loop, id) ? "" : "it depends on what the loop computes or stores";
  }

  void plan_prefetch(const Site& site, const std::vector<Operand>& operands) {
    std::vector<std::pair<Id, Id>> loads;  // With their products.
    std::set<Id> seen;
    std::int64_t spare_registers = target::features_of(target_).prefetch_registers;
    for (const Operand& operand : operands) {
      if (plan_of(operand).inner_axes.at(operand.position) < 0) continue;
      for (const OperandLoad& behind : operand.loads) {
        const Id id = behind.load;
        if (function_.type(id).scope != Scope::group || find_stream(site, id) != nullptr ||
            !seen.insert(id).second)
          continue;
        const std::string_view obstacle = find_prefetch_obstacle(site, id, spare_registers);
        if (obstacle.empty()) {
          loads.emplace_back(id, operand.product);
          spare_registers -= registers_for(function_.type(id));
        }
        note(id, obstacle.empty() ? "goes into registers one iteration ahead"
                                  : fmt::format("does not start ahead: {}", obstacle));
      }
    }
    for (const auto& [load, reason] : site.refusals) {
      if (find_stream(site, load) == nullptr)
        note(load, fmt::format("is not copied asynchronously: {}", reason));
    }
    if (loads.empty()) return;
    plan_.register_pipelines.push_back(
        *span_most_loops(site, [&](Id root, Cursor cursor) -> std::optional<RegisterPipeline> {
          RegisterPipeline prefetch{std::move(cursor), {}};
          for (const auto& [load, product] : loads) {
            std::optional<BackwardSlice> slice = find_early_load(root, load);
            if (!slice) return {};
            prefetch.loads.push_back({load, product, std::move(*slice)});
          }
          return prefetch;
        }));
  }

  void note(Id id, std::string_view text) {
    add_note(plan_.notes, describe_access(function_, function_[id], text));
  }

  const Function& function_;
  const Target& target_;
  Nesting nesting_{function_};
  Writes writes_{function_};
  StreamPlanner stream_planner_{function_, writes_, target_};
  std::vector<int> uses_ = count_uses(function_);
  std::map<Id, Id> last_writes_;  ///< By variable. An operand has only one.
  std::vector<Site> sites_;
  PipelinePlan plan_;
};

}  // namespace

bool Pipeline::needs_one_item() const {
  const auto is_box = [](const Stream& stream) {
    return stream.engine->unit == target::CopyEngine::Unit::box;
  };
  return std::ranges::all_of(streams, is_box) && cursor.is_scalar() &&
         std::ranges::all_of(coordinates, &BackwardSlice::is_scalar);
}

PipelinePlan plan_pipelines(const Function& function, const Target& target) {
  return PipelinePlanner{function, target}.run();
}

}  // namespace tw::passes
