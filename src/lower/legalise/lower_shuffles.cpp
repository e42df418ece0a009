#include <map>

#include "analysis/butterflies.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class ShuffleLowerer : public Rewriter {
 public:
  ShuffleLowerer(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::shuffle) return keep(id, std::move(op));
    const int size = op.subgroup_size();
    const Id lane = add(Opcode::bit_and, {op.operands[1], index_constant(size - 1)});
    const bool is_native = butterfly_distance(source, source[id])
                               ? has_butterflies(source, target_, size)
                               : shuffles_natively(source, target_, size);
    if (!is_native) return through_memory(op.operands[0], lane, size);
    if (target::features_of(target_).shuffles != target::Shuffles::across_subgroup)
      return by_words(op.operands[0], lane, size);
    const int whole = target_.subgroup_size;
    const Id first = add(Opcode::bit_and, {emit_item_number(*this), index_constant(whole - size)});
    return by_words(op.operands[0], add(Opcode::add, {first, lane}), whole);
  }

  /// The hardware moves u32 alone.
  Id by_words(Id value, Id lane, int size) {
    const DataType original = element(value);
    const auto bytes = static_cast<std::size_t>(bytes_of(source, original));
    const auto move = [&](Id word) {
      return add(Opcode::shuffle, {cast(word, u32), lane}, SubgroupSize{size});
    };
    const Id bits = is_float(original) ? bitcast(value, unsigned_of_size(bytes)) : value;
    Id moved = move(bits);
    if (bytes == 8) {
      const Id word_bits = constant(u64, 32);
      const Id high = move(add(Opcode::shr, {cast(bits, u64), word_bits}));
      moved =
          add(Opcode::bit_or, {add(Opcode::shl, {cast(high, u64), word_bits}), cast(moved, u64)});
    }
    if (is_float(original)) return bitcast(cast(moved, element(bits)), original);
    return cast(original == index ? cast(moved, signed_of_size(bytes)) : moved, original);
  }

  Id through_memory(Id value, Id lane, int size) {
    const auto [exchange, is_new] = exchanges_.try_emplace(element(value));
    if (is_new) {
      exchange->second = at_entry([&] {
        return array(element(value), {items_per_group(source)}, "shuffled", {Space::local});
      });
    }
    const Id item = emit_item_number(*this);
    add(Opcode::barrier, {}, Barrier{false});
    store_flat(*this, exchange->second, item, value);
    add(Opcode::barrier, {}, Barrier{false});
    const Id first = add(Opcode::bit_and, {item, index_constant(-size)});
    return load_flat(*this, exchange->second, add(Opcode::add, {first, lane}));
  }

  const Target& target_;
  std::map<DataType, Id> exchanges_;
};

}  // namespace

Function lower_shuffles(Function function, const Target& target) {
  if (!function.contains(Opcode::shuffle)) return function;
  return ShuffleLowerer{function, target}.run();
}

}  // namespace tw::passes
