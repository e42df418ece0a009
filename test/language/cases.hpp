#pragma once

#include <array>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {

using Scalars = std::vector<Scalar>;

inline constexpr std::array both_scopes{Scope::item, Scope::group};

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr float inf_f32 = std::numeric_limits<float>::infinity();
inline constexpr float nan_f32 = std::numeric_limits<float>::quiet_NaN();

/// `element(0)`, `element(1)`... up to `count`.
[[nodiscard]] Scalars tabulate(int count, const std::function<Scalar(int)>& element);
/// `element(row, column)` in row-major order.
[[nodiscard]] Scalars tabulate(int rows, int columns,
                               const std::function<Scalar(int, int)>& element);
/// `first`, `first + 1`...
[[nodiscard]] Scalars counting(int count, int first = 0);

/// Many cases in one kernel, since a driver takes long to build a program. One work-item or one
/// group runs it. Inputs and results of one type and rank are stacked in one tensor.
class Cases {
 public:
  Cases(const std::string& name, Scope scope);

  [[nodiscard]] KernelWriter& writer() { return writer_; }
  /// The default sampler, at the scope of these cases.
  [[nodiscard]] Sampler sampler() const { return Sampler{}.scope(scope_); }

  /// A value that comes from memory, so that no compiler can fold it.
  [[nodiscard]] Value input(DataType type, const Shape& shape, const Scalars& values);
  /// An argument of dynamic shape, to which `run` passes `array`.
  [[nodiscard]] TensorOperand tensor(const Array& array);

  /// `value` must have `type` and `shape` now, and the elements `expected` when the kernel runs.
  void expect(const Value& value, DataType type, const Shape& shape, const Scalars& expected,
              Tolerance tolerance = {}, SourceLocation location = SourceLocation::current());
  /// What `array` must hold when the kernel has run.
  void expect(const Array& array, const Scalars& expected,
              SourceLocation location = SourceLocation::current());
  /// Shown with the failures of the expectations that follow.
  void describe(std::string text) { description_ = std::move(text); }

  void run(SourceLocation location = SourceLocation::current());

 private:
  struct Entry {
    std::int64_t first_row;
    Shape shape;
    Scalars values;
    Tolerance tolerance{};
    std::string description{};
    SourceLocation location{};
  };
  struct Stack {
    TensorOperand tensor;
    std::size_t argument;
    Shape shape;
    std::vector<Entry> entries{};
  };
  using Stacks = std::map<std::pair<DataType, std::size_t>, Stack>;

  std::pair<TensorOperand, Coords> push(Stacks& stacks, DataType type, Entry entry);

  KernelWriter writer_;
  Scope scope_;
  Arguments arguments_;
  Stacks inputs_;
  Stacks results_;
  std::vector<std::function<void()>> checks_;
  std::string description_;
};

}  // namespace tw::test
