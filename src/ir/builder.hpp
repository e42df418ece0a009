#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/function.hpp"

namespace tw::ir {

/// Appends type-checked operations to a function. References into the function do not survive it.
class Builder {
 public:
  /// Starts an empty function with the signature, stage, group size and assumptions of `like`.
  explicit Builder(const Function& like = {});

  [[nodiscard]] Function& function() { return function_; }
  [[nodiscard]] const Function& function() const { return function_; }
  [[nodiscard]] const Op& operator[](Id id) const { return function_[id]; }
  [[nodiscard]] const Type& type(Id id) const { return function_.type(id); }
  [[nodiscard]] DataType element(Id id) const { return type(id).element; }
  [[nodiscard]] Function finish();

  /// The line given to operations that come without one.
  void set_location(SourceLocation location) { location_ = location; }

  /// Applies the opcode's type rule and appends. If the rule throws, nothing has changed.
  Id add(Op&& op);
  Id add(const Op& op) { return add(Op{op}); }
  Id add(Opcode code, std::vector<Id> operands = {}, Attribute attribute = {}, Type type = {});
  /// These spare hundreds of callers the code for temporaries.
  Id add(Opcode code, std::initializer_list<Id> operands);
  Id add(Opcode code, std::initializer_list<Id> operands, const Attribute& attribute);
  Id named(Id id, std::string name);

  /// Runs `body`, and gives what it added as a region, in place of appending it.
  template <class Body>
  Region collect(const Body& body) {
    Collector collector{*this};
    body();
    return collector.take();
  }
  /// The region that is being appended to.
  [[nodiscard]] Region& current() { return current_; }

  template <class Then, class Else>
  void if_else(Id condition, const Then& then, const Else& otherwise) {
    const Id id = add(Opcode::if_else, {condition});
    attach(id, collect(then));
    attach(id, collect(otherwise));
  }
  /// Runs `then` unconditionally if the condition is the constant true.
  template <class Then>
  void if_then(Id condition, const Then& then) {
    if (is_true(condition)) return then();
    if_else(condition, then, [] {});
  }
  template <class Body>
  void for_range(Id start, Id end, Id step, Loop loop, const Body& body) {
    const Id id = add(Opcode::for_range, {start, end, step}, loop);
    attach(id, collect([&] { body(id); }));
  }

  /// Adds an operation that has one region and no operands.
  template <class Body>
  void add_region(Opcode code, const Attribute& attribute, const Body& body) {
    const Id id = add(code, {}, attribute);
    attach(id, collect(body));
  }

  Id constant(Scalar value);
  /// `value`, converted to `type`.
  Id constant(DataType type, Scalar value) { return constant(convert(value, type)); }
  Id index_constant(std::int64_t value) { return constant(index, value); }
  [[nodiscard]] bool is_true(Id id) const { return splat_of(function_[id]) == Scalar{true}; }
  /// `a && b`, or just one of them if the other is the constant true.
  Id both(Id a, Id b);
  /// These three give `value` itself if it has that type or shape already.
  Id cast(Id value, DataType type, Conversion how = {});
  Id bitcast(Id value, DataType type);
  Id broadcast(Id value, const Shape& shape);

  /// A variable for values of type `like`.
  Id variable(Type like, std::string name, Placement placement = {});
  Id array(DataType element, Shape shape, std::string name, Placement placement = {});
  Id read(Id variable) { return add(Opcode::read, {variable}); }
  Id write(Id variable, Id value) { return add(Opcode::write, {variable, value}); }

 private:
  /// While it lives, operations go into a new region.
  class Collector {
   public:
    explicit Collector(Builder& builder);
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;
    ~Collector();
    [[nodiscard]] Region take();

   private:
    Builder& builder_;
    Region outer_;
  };

  void attach(Id owner, Region&& region);

  Function function_;
  Region current_;
  SourceLocation location_;
};

}  // namespace tw::ir
