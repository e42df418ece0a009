#include <algorithm>

#include "ir/kernel_internals.hpp"
#include "ir/rewriter.hpp"
#include "ir/signature.hpp"
#include "transforms/clipping.hpp"

namespace tw {
namespace transforms {
namespace {

/// Masks every update of a tensor argument, by the covered positions that it stands for.
class Clipper : public Rewriter {
 public:
  Clipper(const Function& from, const std::vector<int>& axes, SourceLocation location)
      : Rewriter{from}, cover_{*from.signature->cover}, location_{location} {
    Signature signature = *from.signature;
    for (const int axis : axes) {
      cover_.window.push_back(
          {axis, static_cast<int>(signature.arguments.size()), can_skip_tiles(from, axis)});
      for (const char* part : {"start", "end", "step"}) {
        signature.arguments.push_back({fmt::format("window_{}{}", part, axis), Type::value(index)});
      }
    }
    signature.cover = cover_;
    function().signature = std::make_shared<const Signature>(std::move(signature));
    for (auto position = std::ssize(from.signature->arguments);
         position < std::ssize(function().signature->arguments); ++position) {
      add_argument(static_cast<int>(position));
    }
  }

 private:
  /// With a start that the new function has.
  Run run_along(const Op& update, int axis) {
    if (const std::optional<Run> run = find_run(source, update, axis)) {
      if (run->start != no_id) return {mapped(run->start), run->tile_axis};
      const Scope scope = cover_.scope == Scope::item ? Scope::item : Scope::uniform;
      return {add(Opcode::tile_origin, {}, Axis{axis}, Type::value(index, {}, scope)),
              run->tile_axis};
    }
    fail(location_,
         "a window must take all of dimension {} in kernel \"{}\": the {} to \"{}\" at line {} "
         "does not follow the covered tile there, so it cannot be clipped",
         axis, source.signature->name, info(update.code).name,
         source[update.operands[operand::memory]].name, update.location.line());
  }

  Id selects(const WindowAxis& window, Id at) {
    const Id start = add_argument(window.first_argument);
    const Id end = add_argument(window.first_argument + 1);
    const Id step = add(Opcode::max, {add_argument(window.first_argument + 2), index_constant(1)});
    const Id is_inside = both(add(Opcode::ge, {at, start}), add(Opcode::lt, {at, end}));
    return both(is_inside,
                add(Opcode::eq, {add(Opcode::rem, {at, step}), add(Opcode::rem, {start, step})}));
  }

  Id selects_all(const WindowAxis& window, Id first, std::int64_t count) {
    const Id last = add(Opcode::add, {first, index_constant(count - 1)});
    const Id is_dense =
        add(Opcode::eq, {add_argument(window.first_argument + 2), index_constant(1)});
    return both(is_dense, both(add(Opcode::ge, {first, add_argument(window.first_argument)}),
                               add(Opcode::lt, {last, add_argument(window.first_argument + 1)})));
  }

  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::raw && !written_by(source, source[id]).empty())
      refuse_tensors_in(source[id]);
    if (!updates_argument(source, source[id])) return keep(id, std::move(op));
    const Shape shape = op.get<Access>().shape;
    Id whole_mask = op.operands[operand::mask];
    Id by_element = constant(true);
    Id is_interior = constant(true);
    for (const WindowAxis& window : cover_.window) {
      const auto [start, tile_axis] = run_along(source[id], window.axis);
      if (tile_axis < 0) {
        whole_mask = both(whole_mask, selects(window, start));
        continue;
      }
      const Id positions = add(Opcode::iota, {}, Axis{tile_axis}, Type::value(index, shape));
      by_element = both(by_element, selects(window, add(Opcode::add, {start, positions})));
      is_interior =
          both(is_interior, type(start).is_scalar() ? selects_all(window, start, shape[tile_axis])
                                                    : constant(false));
    }
    const auto add_masked = [&](Id mask) {
      op.operands[operand::mask] = mask;
      return add(op);
    };
    if (op.code == Opcode::atomic || is_true(by_element) || !type(is_interior).is_scalar())
      return add_masked(both(whole_mask, by_element));
    // A mask for each element takes vectors apart, so tiles within the window go without.
    if_else(
        is_interior, [&] { add_masked(whole_mask); },
        [&] { add_masked(both(whole_mask, by_element)); });
    return no_id;
  }

  void refuse_tensors_in(const Op& raw) const {
    for (const Id operand : raw.operands) {
      if (source[operand].code != Opcode::argument || source.type(operand).is_scalar()) continue;
      fail(location_, "a window cannot clip what the raw code at line {} does to \"{}\"",
           raw.location.line(), source[operand].name);
    }
  }

  Cover cover_;
  SourceLocation location_;
};

}  // namespace

}  // namespace transforms

Kernel Kernel::with_window(const std::vector<int>& dimensions, SourceLocation location) const {
  const ir::Cover& cover = ir::cover_for_window(*function_->signature, location);
  if (function_->assumptions || !cover.window.empty()) {
    fail(location, "kernel \"{}\" {} already, and takes no window", name(),
         function_->assumptions ? "is lowered" : "has a window");
  }
  for (const int dimension : dimensions) {
    if (dimension < 0 || dimension >= rank_of(cover.tile) ||
        std::ranges::count(dimensions, dimension) > 1) {
      fail(location,
           "dimension {} is named twice, or is not among the {} that kernel \"{}\" covers",
           dimension, cover.tile.size(), name());
    }
  }
  if (dimensions.empty()) return *this;
  ir::Function clipped = transforms::Clipper{*function_, dimensions, location}.run();
  transforms::check_reads_survive_clipping(*function_, dimensions, location);
  return KernelInternals::wrap(std::move(clipped));
}

}  // namespace tw
