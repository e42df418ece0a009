#include <algorithm>
#include <map>
#include <utility>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/bindings.hpp"

namespace tw::passes {
namespace {

/// A table starts at a multiple of the widest vector.
constexpr std::int64_t table_alignment = 16;

bool is_table(const Op& op) {
  return op.code == Opcode::array && op.get<Placement>().space == Space::constant;
}

/// Numbers of one size share a table of their bits.
DataType carrier_of(DataType element) {
  return element == boolean || element == index ? element : unsigned_of_size(size_of(element));
}

class TableMerger : public Rewriter {
 public:
  explicit TableMerger(const Function& from) : Rewriter{from} {
    std::map<DataType, std::vector<Scalar>> contents;
    from.walk([&](Id id) {
      if (!is_table(from[id])) return;
      const DataType carrier = carrier_of(from.type(id).element);
      std::vector<Scalar>& values = contents[carrier];
      starts_[id] = ceil_div(std::ssize(values), table_alignment) * table_alignment;
      values.resize(starts_[id], convert(0, carrier));
      for (const Scalar value : from[id].get<Placement>().values)
        values.push_back(Scalar::from_bits(carrier, value.bits()));
    });
    for (const auto& [carrier, values] : contents)
      tables_[carrier] = array(carrier, {std::ssize(values)}, "table", {Space::constant, values});
  }

 private:
  Id rewrite(Id id, Op op) override {
    if (is_table(op)) return tables_.at(carrier_of(op.type.element));
    if (op.code != Opcode::load_flat || !starts_.contains(source[id].operands[0]))
      return keep(id, std::move(op));
    const DataType wanted = op.type.element;
    const Id start = index_constant(starts_[source[id].operands[0]]);
    op.operands[1] = add(Opcode::add, {op.operands[1], start});
    return bitcast(add(std::move(op)), wanted);
  }

  std::map<Id, std::int64_t> starts_;
  std::map<DataType, Id> tables_;
};

}  // namespace

Function merge_tables(Function function, const Target& target) {
  const auto constants =
      std::ranges::count_if(function.ops, is_table) +
      std::ranges::count(function.signature->arguments, AddressSpace::constant, &Argument::space);
  const bool are_too_many =
      std::ranges::any_of(limits_of(target::Binding::table, target),
                          [&](target::BindingLimit limit) { return constants > limit.most; });
  return are_too_many ? TableMerger{function}.run() : std::move(function);
}

}  // namespace tw::passes
