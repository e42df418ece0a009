#include <algorithm>

#include "support/limits.hpp"
#include "tilewright/kernel_writer.hpp"
#include "writer/emitter.hpp"
#include "writer/host_expression.hpp"
#include "writer/loops.hpp"

namespace tw {
namespace {

using namespace writer;

Id next_id(const WriterState& state) {
  return static_cast<Id>(state.builder.function().ops.size());
}

/// While it lives, a body is open. However that ends, the operations from `first` on then go out
/// of reach.
class OpenBody {
 public:
  OpenBody(const Emitter& emit, Id first, int levels, bool is_loop)
      : state_{emit.state()}, first_{first}, levels_{levels}, loops_{is_loop ? 1 : 0} {
    if (state_.depth + levels > limits::nesting) {
      emit.refuse("branches and loops pass the limit of {} levels, where each else_if is one",
                  limits::nesting);
    }
    state_.depth += levels_;
    state_.loop_depth += loops_;
  }
  OpenBody(const OpenBody&) = delete;
  OpenBody(OpenBody&&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;
  OpenBody& operator=(OpenBody&&) = delete;
  ~OpenBody() {
    state_.depth -= levels_;
    state_.loop_depth -= loops_;
    state_.ended.resize(next_id(state_));
    std::fill(state_.ended.begin() + first_, state_.ended.end(), true);
  }

 private:
  WriterState& state_;
  Id first_;
  int levels_;
  int loops_;
};

/// Gives the newest operation its first region. If `body` throws, that operation is taken back.
void write_body(const Emitter& emit, Id parent, const Body& body) {
  ir::Builder& builder = emit.builder();
  const bool is_loop = builder[parent].is_loop();
  try {
    // A loop is also its counter, which ends with the body.
    const OpenBody open{emit, is_loop ? parent : parent + 1, 1, is_loop};
    std::vector<ir::Region> regions(is_loop ? 1 : 2);
    regions.front() = builder.collect(body);
    builder.function()[parent].regions = std::move(regions);
  } catch (...) {
    builder.current().pop_back();
    throw;
  }
}

template <class Function>
void check_callable(const Emitter& emit, const Function& function) {
  if (!function) emit.refuse("it was given an empty function");
}

Id write_if(const Emitter& emit, const Operand& condition, const Body& body) {
  check_callable(emit, body);
  const Id branch = emit.builder().add(Opcode::if_else, {emit.use_as_condition(condition)});
  write_body(emit, branch, body);
  return branch;
}

/// C++ evaluates the condition of an `else_if` after the `if` is written, and so its operations
/// stand behind that. This takes them out, for the else region.
ir::Region take_operations_after(const Emitter& emit, Id branch) {
  ir::Builder& builder = emit.builder();
  ir::Region& region = builder.current();
  const auto found = std::ranges::find(region.rbegin(), region.rend(), branch);
  if (found == region.rend()) emit.refuse("it must directly follow its if_then");

  ir::Region taken{found.base(), region.end()};
  for (const Id id : taken) {
    const ir::Op& op = builder[id];
    const bool is_temporary = op.code == Opcode::write && op.operands.front() > branch;
    const bool has_effect = op.effect() == ir::Effect::writes || op.effect() == ir::Effect::other;
    if (op.code == Opcode::argument ||
        (has_effect && !is_temporary && op.code != Opcode::shuffle)) {
      emit.refuse("it must directly follow its if_then, but the {} at line {} stands between them",
                  ir::info(op.code).name, op.location.line());
    }
  }
  region.erase(found.base(), region.end());
  return taken;
}

/// Writes the else region that ends a chain of `links` else-ifs after `first`.
void write_else(const Emitter& emit, const Handle& first, int links, const Body& body) {
  ir::Builder& builder = emit.builder();
  Id last = emit.use(first);
  ir::Region region = take_operations_after(emit, last);
  for (int link = 0; link < links; ++link) last = builder[last].regions[1].back();

  const OpenBody open{emit, region.empty() ? next_id(emit.state()) : region.front(), links + 1,
                      false};
  region = builder.collect([&] {
    builder.current() = std::move(region);
    body();
  });
  builder.function()[last].regions[1] = std::move(region);
}

void write_jump(const Emitter& emit, Opcode code) {
  if (emit.state().loop_depth == 0) emit.refuse("it stands outside any loop");
  emit.builder().add(code);
}

}  // namespace

Branch KernelWriter::if_then(const Operand& condition, const Body& body) {
  const Emitter emit{"if_then", state_, {condition}};
  return HandleInternals::branch(emit.handle(write_if(emit, condition, body)));
}

void KernelWriter::specialise(const Operand& condition, const Body& special, const Body& general) {
  const Emitter emit{"specialise", state_, {condition}};
  check_callable(emit, general);
  ir::HostExpression expression = host_expression(emit, emit.use_as_condition(condition));
  const Id branch = write_if(emit, condition, special);
  emit.builder().function()[branch].attribute = ir::Specialisation{};
  state_->signature.specialisations.push_back(std::move(expression));
  write_else(emit, emit.handle(branch), 0, general);
}

Branch Branch::else_if(const Operand& condition, const Body& body) && {
  const Emitter emit{"else_if", first_.writer, {condition}};
  write_else(emit, first_, links_, [&] { write_if(emit, condition, body); });
  return {std::move(first_), links_ + 1};
}

void Branch::otherwise(const Body& body, SourceLocation location) && {
  const Emitter emit{"otherwise", first_.writer, location};
  check_callable(emit, body);
  write_else(emit, first_, links_, body);
  first_.writer.reset();
}

void KernelWriter::for_range(const Operand& start, const Operand& end, const Operand& step,
                             const std::function<void(Value)>& body) {
  const Emitter emit{"for_range", state_, {start, end, step}};
  check_callable(emit, body);
  Range range{emit.use_as_scalar_index(start, "the start"),
              emit.use_as_scalar_index(end, "the end"), emit.use_as_scalar_index(step, "the step")};
  ir::Loop loop;
  if (HandleInternals::literal(step) != nullptr) {
    const std::int64_t known = as_int(*HandleInternals::literal(step));
    if (known == 0) emit.refuse("the step must not be 0");
    loop.descending = known < 0;
  } else {
    range = make_ascending(emit, range);
  }
  const Id counter = emit.builder().add(Opcode::for_range, {range.from, range.to, range.by}, loop);
  write_body(emit, counter, [&] {
    body(emit.value(range.sign ? emit.apply(Opcode::mul, {counter, *range.sign}) : counter));
  });
}

void KernelWriter::while_loop(const std::function<Operand()>& condition, const Body& body,
                              SourceLocation location) {
  const Emitter emit{"while_loop", state_, location};
  check_callable(emit, condition);
  check_callable(emit, body);
  write_body(emit, emit.builder().add(Opcode::loop), [&] {
    const Id holds = emit.use_as_condition(condition());
    const Id is_done = emit.apply(Opcode::bit_not, {holds});
    emit.builder().if_then(is_done, [&] { emit.builder().add(Opcode::break_loop); });
    const Id test = emit.builder().current().back();
    body();
    check_loop_can_end(emit, test, holds);
  });
}

void KernelWriter::break_loop(SourceLocation location) {
  write_jump({"break_loop", state_, location}, Opcode::break_loop);
}

void KernelWriter::continue_loop(SourceLocation location) {
  write_jump({"continue_loop", state_, location}, Opcode::continue_loop);
}

void KernelWriter::return_now(SourceLocation location) {
  Emitter{"return_now", state_, location}.builder().add(Opcode::return_kernel);
}

void KernelWriter::barrier(SourceLocation location) {
  Emitter{"barrier", state_, location}.builder().add(Opcode::barrier, {}, ir::Barrier{});
}

}  // namespace tw
