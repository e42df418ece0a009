#include "language/cases.hpp"

#include <algorithm>

#include "support/types.hpp"

namespace tw::test {

Scalars tabulate(int count, const std::function<Scalar(int)>& element) {
  Scalars values;
  for (int number = 0; number < count; ++number) values.push_back(element(number));
  return values;
}

Scalars tabulate(int rows, int columns, const std::function<Scalar(int, int)>& element) {
  return tabulate(rows * columns, [&](int n) { return element(n / columns, n % columns); });
}

Scalars counting(int count, int first) {
  return tabulate(count, [&](int n) { return first + n; });
}

Cases::Cases(const std::string& name, Scope scope)
    : writer_{name + (scope == Scope::group ? "_group" : "_item")}, scope_{scope} {}

std::pair<TensorOperand, Coords> Cases::push(Stacks& stacks, DataType type, Entry entry) {
  if (entry.shape.empty()) entry.shape = {1};
  const std::size_t rank = entry.shape.size();
  if (!stacks.contains({type, rank})) {
    const Shape empty(rank, 0);
    const std::size_t argument = arguments_.size();
    stacks.emplace(std::pair{type, rank}, Stack{tensor(Array{type, empty}), argument, empty});
  }
  Stack& stack = stacks.at({type, rank});
  entry.first_row = stack.shape[0];
  std::ranges::transform(stack.shape, entry.shape, stack.shape.begin(), std::ranges::max);
  stack.shape[0] = entry.first_row + entry.shape[0];

  Coords at(rank, Operand{0});
  at[0] = entry.first_row;
  stack.entries.push_back(std::move(entry));
  return {stack.tensor, at};
}

Value Cases::input(DataType type, const Shape& shape, const Scalars& values) {
  REQUIRE(std::ssize(values) == element_count(shape));
  const auto [stack, at] = push(inputs_, type, {0, shape, values});
  return writer_.load(stack, at, shape, sampler().border(Border::unchecked));
}

TensorOperand Cases::tensor(const Array& array) {
  arguments_.emplace_back(array);
  return writer_.declare_tensor_argument("t", {array.type(), Shape(array.shape().size(), dynamic)});
}

void Cases::expect(const Value& value, DataType type, const Shape& shape, const Scalars& expected,
                   Tolerance tolerance, SourceLocation location) {
  INFO("the case at line ", location.line(), " ", description_);
  REQUIRE(name_of(value.type()) == name_of(type));
  REQUIRE(value.shape() == shape);
  const DataType stored = type == index ? i32 : type;
  const auto [stack, at] =
      push(results_, stored, {0, shape, expected, tolerance, description_, location});
  writer_.store(stack, cast(value, stored), at, sampler().border(Border::unchecked), location);
}

void Cases::expect(const Array& array, const Scalars& expected, SourceLocation location) {
  checks_.emplace_back([=] { check_values(array, expected, {}, location); });
}

void Cases::run(SourceLocation location) {
  for (const auto& [key, stack] : inputs_) {
    const Shape strides = dense_strides(stack.shape);
    Scalars values(element_count(stack.shape), 0);
    for (const Entry& entry : stack.entries) {
      for (std::int64_t number = 0; number < std::ssize(entry.values); ++number) {
        std::int64_t offset = entry.first_row * strides[0];
        std::int64_t rest = number;
        for (int axis = rank_of(entry.shape) - 1; axis >= 0; rest /= entry.shape[axis--]) {
          offset += rest % entry.shape[axis] * strides[axis];
        }
        values[offset] = entry.values[number];
      }
    }
    arguments_[stack.argument] = Array{key.first, stack.shape, values};
  }
  for (const auto& [key, stack] : results_) {
    const Array all{key.first, stack.shape};
    const Shape strides = dense_strides(stack.shape);
    arguments_[stack.argument] = all;
    for (const Entry& entry : stack.entries) {
      const Array part = all.view(entry.shape, strides, entry.first_row * strides[0]);
      checks_.emplace_back([part, entry] {
        INFO(entry.description);
        check_values(part, entry.values, entry.tolerance, entry.location);
      });
    }
  }
  REQUIRE(!checks_.empty());
  const auto check_all = [&] {
    for (const auto& check : checks_) check();
  };
  test::run(writer_.emit_kernel(), arguments_, check_all, location);
}

}  // namespace tw::test
