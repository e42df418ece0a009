#include "writer/combiner_region.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ir/combiner.hpp"
#include "writer/combiner.hpp"

namespace tw::writer {
namespace {

/// One call of a combiner on two placeholders, which the kernel does not yet contain.
class CombinerTrace {
 public:
  CombinerTrace(const Emitter& emit, const Combiner& combiner, Id tile, Law law)
      : kernel_{emit.builder()}, first_{static_cast<Id>(kernel_.function().ops.size())} {
    const auto placeholder = [&] {
      return kernel_.add(Opcode::reshape, {tile}, {}, kernel_.type(tile));
    };
    written_ = kernel_.collect([&] {
      earlier_ = placeholder();
      later_ = placeholder();
      result_ = call_combiner(emit, combiner, earlier_, later_, law);
    });
    // As with a branch, what the combiner made cannot be used outside it.
    std::vector<bool>& ended = emit.state().ended;
    ended.resize(first_);
    ended.resize(kernel_.function().ops.size(), true);
  }

  /// Moves what depends on the placeholders into a region, and the rest into the kernel.
  std::optional<TracedCombiner> split() {
    std::vector<Id> inside;
    std::vector<Id> outside;
    dependent_ = {earlier_, later_};
    for (const Id id : std::span{written_}.subspan(2)) {
      const ir::Op& op = kernel_[id];
      if (op.effect() != ir::Effect::none && op.effect() != ir::Effect::reads) return std::nullopt;
      if (std::ranges::none_of(op.operands, [&](Id each) { return dependent_.contains(each); })) {
        outside.push_back(id);
        continue;
      }
      const auto can_use = [&](Id operand) { return capture(operand); };
      // Lowering replaces low-bit types in the kernel's own operations only.
      const auto has_low_bits = [&](Id each) { return is_low_bit(kernel_.element(each)); };
      if (has_low_bits(id) || std::ranges::any_of(op.operands, has_low_bits)) return std::nullopt;
      if (op.category() != ir::Category::elementwise || !std::ranges::all_of(op.operands, can_use))
        return std::nullopt;
      dependent_.insert(id);
      inside.push_back(id);
    }
    if (is_low_bit(kernel_.element(result_)) || !capture(result_) ||
        std::ssize(captures_) >= ir::info(Opcode::scan).max_operands)
      return std::nullopt;
    kernel_.current().insert(kernel_.current().end(), outside.begin(), outside.end());
    return TracedCombiner{build_region(inside), captures_};
  }

 private:
  [[nodiscard]] Id before_broadcast(Id id) const {
    return kernel_[id].code == Opcode::broadcast ? kernel_[id].operands[0] : id;
  }

  /// Notes a value that the region needs. Returns false if it is a tile from outside.
  bool capture(Id id) {
    id = before_broadcast(id);
    if (dependent_.contains(id) || splat_of(kernel_[id])) return true;
    if (std::ranges::count(captures_, id) == 0) captures_.push_back(id);
    return kernel_.type(id).is_scalar();
  }

  [[nodiscard]] ir::SharedCombinerRegion build_region(const std::vector<Id>& operations) const {
    ir::Builder region;
    std::map<Id, Id> copies;
    std::vector<Id> arguments{earlier_, later_};
    arguments.insert(arguments.end(), captures_.begin(), captures_.end());
    for (int position = 0; const Id id : arguments) {
      copies[id] = region.add(Opcode::argument, {}, ir::ArgumentPosition{position++},
                              ir::Type::value(kernel_.element(id)));
    }
    const auto copy_of = [&](Id id) {
      id = before_broadcast(id);
      return copies.contains(id) ? copies.at(id) : region.constant(*splat_of(kernel_[id]));
    };
    for (const Id id : operations) {
      ir::Op op = kernel_[id];
      region.set_location(op.location);
      op.type = ir::Type::value(op.type.element);
      for (Id& operand : op.operands) operand = copy_of(operand);
      copies[id] = region.add(std::move(op));
    }
    const Id result = copy_of(result_);
    return std::make_shared<const ir::CombinerRegion>(ir::CombinerRegion{region.finish(), result});
  }

  ir::Builder& kernel_;
  Id first_;
  Id earlier_ = ir::no_id;
  Id later_ = ir::no_id;
  Id result_ = ir::no_id;
  ir::Region written_;
  std::set<Id> dependent_;
  std::vector<Id> captures_;
};

}  // namespace

std::optional<TracedCombiner> trace_combiner(const Emitter& emit, const Combiner& combiner, Id tile,
                                             Law law) {
  return CombinerTrace{emit, combiner, tile, law}.split();
}

}  // namespace tw::writer
