// Later passes know a loop by its counter, so this one spells with a counter what has none.

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "lower/passes.hpp"
#include "lower/pipeline/backward_slice.hpp"

namespace tw::passes {
namespace {

/// With a longer step, the distance that a counter has come could overflow.
constexpr std::int64_t max_step = std::int64_t{1} << 31;
/// Drivers limit how deeply branches nest.
constexpr int max_added_depth = 4;

/// An integer variable that changes only by the same increment, once in each iteration.
struct Induction {
  Id variable;
  Id update;
  Id increment;
  BackwardSlice increment_slice;
  bool subtracts;
};

/// The test of `while (variable < end)`, or of its like with another comparison.
struct ExitTest {
  Id branch;
  Induction induction;
  BackwardSlice end;
  std::int64_t step;
  bool includes_end;
};

class LoopSimplifier : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  [[nodiscard]] bool is_lone_jump(Id id, Opcode jump) const {
    const Op& op = source[id];
    return op.code == Opcode::if_else && op.regions[1].empty() && op.regions[0].size() == 1 &&
           source[op.regions[0].front()].code == jump;
  }

  /// `if (c) continue; rest` becomes `if (!c) rest`, and `if (c) break; rest` becomes
  /// `if (c) break; else rest`. The products of the rest then have a region that always reaches
  /// them.
  void rewrite_body(std::span<const Id> body, int depth = 0) {
    const auto is_early_break = [&](Id id) {
      return is_lone_jump(id, Opcode::break_loop) && !replacements_.contains(id) &&
             count_in(id, nesting_.last(body.back()), Opcode::matmul) > 0;
    };
    const auto skip = std::ranges::find_if(body, [&](Id id) {
      return depth < max_added_depth &&
             (is_lone_jump(id, Opcode::continue_loop) || is_early_break(id));
    });
    rewrite_region({body.begin(), skip});
    if (skip == body.end()) return;
    const Id condition = mapped(source[*skip].operands[0]);
    const auto rest = [&] { rewrite_body({skip + 1, body.end()}, depth + 1); };
    if (is_early_break(*skip)) {
      if_else(condition, [&] { add(Opcode::break_loop); }, rest);
    } else {
      if_then(add(Opcode::bit_not, {condition}), rest);
    }
  }

  Id rewrite(Id id, Op op) override {
    if (const auto known = replacements_.find(id); known != replacements_.end())
      return known->second;
    if (!op.is_loop() || count_in(id, nesting_.last(id), Opcode::matmul) == 0)
      return keep(id, std::move(op));

    std::vector<Induction> inductions = find_inductions(id);
    const std::optional<ExitTest> test =
        op.code == Opcode::loop ? find_exit_test(id, inductions) : std::nullopt;
    if (test) {
      op = count_instead(*test);
      replacements_[test->branch] = no_id;
    }
    if (op.code == Opcode::loop || !short_step(op.operands[2])) inductions.clear();

    std::vector<Id> starts;
    starts.reserve(inductions.size());
    for (const Induction& each : inductions) starts.push_back(read(mapped(each.variable)));
    const Id loop = add(std::move(op));
    map_to(id, loop);
    Region body = collect([&] {
      for (std::size_t i = 0; const Induction& each : inductions) {
        const bool is_counter = test && test->induction.variable == each.variable;
        const Id start = starts[i++];
        replace_reads(id, each,
                      is_counter ? cast(loop, element(start)) : closed_form(each, start, loop));
      }
      rewrite_body(source[id].regions[0]);
    });
    function()[loop].regions = {std::move(body)};
    return loop;
  }

  [[nodiscard]] bool short_step(Id step) const {
    const auto known = splat_of((*this)[step]);
    return known && as_int(*known) >= -max_step && as_int(*known) <= max_step;
  }

  Op count_instead(const ExitTest& test) {
    const Id start = cast(read(mapped(test.induction.variable)), index);
    Id end = cast(test.end.replay(*this).front(), index);
    if (test.includes_end) end = add(Opcode::add, {end, index_constant(test.step > 0 ? 1 : -1)});
    return {Opcode::for_range, {start, end, index_constant(test.step)}, Loop{test.step < 0}};
  }

  Id closed_form(const Induction& induction, Id start, Id loop) {
    const std::vector<Id> bounds = (*this)[loop].operands;
    const Id iterations = add(Opcode::div, {add(Opcode::sub, {loop, bounds[0]}), bounds[2]});
    const Id increment = induction.increment_slice.replay(*this).front();
    const Id change = add(Opcode::mul, {cast(iterations, element(start)), increment});
    return add(induction.subtracts ? Opcode::sub : Opcode::add, {start, change});
  }

  void replace_reads(Id loop, const Induction& induction, Id value) {
    for (Id id = loop; id < induction.update; ++id) {
      if (reads(id, induction.variable)) replacements_[id] = value;
    }
  }

  [[nodiscard]] bool reads(Id id, Id variable) const {
    return source[id].code == Opcode::read && source[id].operands[0] == variable;
  }

  [[nodiscard]] std::optional<BackwardSlice> invariant(Id loop, Id value) const {
    auto slice = BackwardSlice::find(source, nesting_, writes_, loop, {value});
    return slice && slice->is_invariant() ? slice : std::nullopt;
  }

  [[nodiscard]] std::vector<Induction> find_inductions(Id loop) const {
    std::vector<Induction> inductions;
    for (const Id id : source[loop].regions[0]) {
      if (source[id].code != Opcode::write) continue;
      const Id variable = source[id].operands[0];
      const Op& sum = source[source[id].operands[1]];
      const Type& type = source.type(variable);
      if (variable > loop || type.rank() > 0 || is_float(type.element) ||
          (sum.code != Opcode::add && sum.code != Opcode::sub) ||
          writes_.any(variable, loop, id - 1) || writes_.any(variable, id + 1, nesting_.last(loop)))
        continue;
      const bool is_second = sum.code == Opcode::add && reads(sum.operands[1], variable);
      const Id old_value = sum.operands[is_second ? 1 : 0];
      const Id increment = sum.operands[is_second ? 0 : 1];
      if (!reads(old_value, variable) || old_value < loop ||
          count_in(loop, id, Opcode::continue_loop) > 0)
        continue;
      if (auto slice = invariant(loop, increment))
        inductions.push_back({variable, id, increment, std::move(*slice), sum.code == Opcode::sub});
    }
    return inductions;
  }

  [[nodiscard]] int count_in(Id first, Id last, Opcode code) const {
    return static_cast<int>(std::count_if(source.ops.begin() + first, source.ops.begin() + last + 1,
                                          [&](const Op& op) { return op.code == code; }));
  }

  [[nodiscard]] std::optional<ExitTest> find_exit_test(
      Id loop, const std::vector<Induction>& inductions) const {
    const Region& body = source[loop].regions[0];
    const auto branch = std::ranges::find_if(body, [&](Id id) {
      return source[id].effect() != Effect::none && source[id].effect() != Effect::reads;
    });
    if (branch == body.end() || !is_lone_jump(*branch, Opcode::break_loop)) return {};
    const Op& is_done = source[source[*branch].operands[0]];
    const bool is_negated = is_done.code == Opcode::bit_not;
    const Op& test = is_negated ? source[is_done.operands[0]] : is_done;
    const bool tests_less = test.code == Opcode::lt || test.code == Opcode::le;
    const bool must_hit = test.code == (is_negated ? Opcode::ne : Opcode::eq);
    if (!tests_less && !must_hit && test.code != Opcode::gt && test.code != Opcode::ge) return {};

    // These two describe the condition on which the loop goes on.
    const bool is_less = tests_less == is_negated;
    const bool includes_end =
        !must_hit && (test.code == Opcode::le || test.code == Opcode::ge) == is_negated;
    for (const Induction& induction : inductions) {
      const auto increment = splat_of(source[induction.increment]);
      for (const int side : {0, 1}) {
        const Id value = test.operands[side];
        if (!increment || value < loop || !reads(value, induction.variable) ||
            !counts_like_an_index(loop, *increment, includes_end))
          continue;
        const std::int64_t step = induction.subtracts ? -as_int(*increment) : as_int(*increment);
        auto end = invariant(loop, test.operands[1 - side]);
        // An index that misses its end would take billions of iterations to come round to it.
        const bool nears_end = must_hit ? increment->type() == index && has_one_exit(loop)
                                        : (step > 0) == (is_less == (side == 0));
        if (!end || !nears_end) continue;
        return ExitTest{*branch, induction, std::move(*end), step, includes_end};
      }
    }
    return {};
  }

  /// A narrow variable may wrap, and so may the value after an included end. With a step that is a
  /// power of two the test then never fails, so a loop that has no other exit does not wrap.
  [[nodiscard]] bool counts_like_an_index(Id loop, Scalar increment, bool includes_end) const {
    const std::int64_t step = as_int(increment);
    if (increment.type() == u64 || step == 0 || step < -max_step || step > max_step) return false;
    return (increment.type() == index && !includes_end) ||
           (std::has_single_bit(static_cast<std::uint64_t>(std::abs(step))) && has_one_exit(loop));
  }

  [[nodiscard]] bool has_one_exit(Id loop) const {
    const Id last = nesting_.last(loop);
    return count_in(loop, last, Opcode::break_loop) == 1 &&
           count_in(loop, last, Opcode::return_kernel) == 0;
  }

  Nesting nesting_{source};
  Writes writes_{source};
  std::map<Id, Id> replacements_;
};

}  // namespace

Function simplify_loops(const Function& function, const Target& /*target*/) {
  return LoopSimplifier{function}.run();
}

}  // namespace tw::passes
