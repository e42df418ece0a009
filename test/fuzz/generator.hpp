#pragma once

#include <array>
#include <deque>
#include <exception>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "fuzz/random.hpp"
#include "fuzz/sample.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::fuzz {

inline constexpr double unbounded = std::numeric_limits<double>::infinity();

/// How closely back ends must agree on a float. Anything else is always exact.
enum class Need : std::uint8_t {
  exact,  ///< Fit for any use. Only arithmetic that never rounds goes into it.
  close,  ///< Finite, and within a known error. It may only be computed with and stored.
};

/// A value of the kernel, with what is known of it on every back end.
struct Term {
  Value value;
  /// Of the magnitude of a float or an index. An exact float that has one is a whole number.
  double bound = unbounded;
  double error = 0;  ///< How far two back ends may differ.
};

/// A function of the language on one float, and its behaviour where the argument is within
/// `real_bound`, and at least a half if it must be `positive`.
struct MathFunction {
  Value (*apply)(const Operand&);
  bool positive;
  double bound;
  double slope;
};
extern const std::array<MathFunction, 28> math_functions;

/// Between 1 and the next value of a float type.
[[nodiscard]] double epsilon_of(DataType type);
/// How far two back ends may differ on a math function, relative to its result.
[[nodiscard]] double math_error_of(DataType type);

/// An argument of the kernel. A scalar has no shape.
struct Declaration {
  std::string name;
  DataType type;
  std::optional<Shape> shape;
};

/// Thrown when a branch or a loop turns out to need an argument, which cannot be declared there.
struct LateDeclaration : std::exception {};

/// Writes one random kernel. Expressions grow from the result that is wanted toward their operands,
/// so nearly all of them reach an output. No two draws stand in one argument list, where their
/// order would be the C++ compiler's choice.
class Generator {
 public:
  /// Starts with `declarations`, the arguments that an earlier try with this seed found, and adds
  /// those that it finds itself.
  Generator(std::uint64_t seed, bool is_narrow, std::vector<Declaration>& declarations);

  [[nodiscard]] Sample generate();

 private:
  using Argument = std::variant<TensorOperand, Value>;
  struct Variable {
    Tile tile;
    double bound;  ///< Of all that it is ever given.
  };
  struct Input {
    TensorOperand tensor;
    Shape shape;
    Flavour flavour;
  };
  /// What the code that is being written can see. An owner is a work-item or a group.
  struct Context {
    Scope scope = Scope::item;
    std::unique_ptr<Value> owner{};  ///< Its number, from zero.
    int owner_count = 1;
    std::list<Value> positions{};  ///< Origins, ids and counters: small, and never negative.
    std::list<std::pair<Term, Need>> terms{};
    std::list<Variable> variables{};
  };
  /// Where and how a tile meets a tensor.
  struct Access {
    Coords at;
    Sampler sampler;
    bool skips = false;
  };
  enum class Loop : std::uint8_t { none, uniform, divergent };
  struct Flow {
    bool divergent = false;
    Loop loop = Loop::none;  ///< The innermost.
    bool in_uniform_loop = false;
    int nesting = 0;
  };

  // statements.cpp
  void write_covering_kernel(Scope scope);
  void write_grid_kernel();
  void write_block(int statements);
  void write_nested(Flow flow, const std::function<void()>& body);
  void write_statement();
  void write_result();
  void write_math_at_extremes();
  void write_assignment();
  void write_branch();
  void write_loop(const std::function<void()>& body);
  void write_accumulation();
  void write_exit();
  void declare_variable();
  Value condition(bool uniform);
  [[nodiscard]] bool is_together() const;

  // expressions.cpp
  DataType any_type();
  /// `type`, or in a narrow kernel its kind in at most 32 bits.
  [[nodiscard]] DataType allowed(DataType type) const;
  Shape any_shape();
  Shape broadcastable_to(const Shape& shape);
  [[nodiscard]] bool fits(const Shape& shape) const;
  Term make(DataType type, const Shape& shape, Need need = Need::exact);
  /// One that arithmetic can take with no overflow, and if it is exact with no rounding.
  Term make_tame(DataType type, const Shape& shape, Need need = Need::exact);
  std::optional<Term> make_operation(DataType type, const Shape& shape, Need need);
  Term make_leaf(DataType type, const Shape& shape, Need need);
  Term make_constant(DataType type, const Shape& shape, Need need);
  Term make_index_leaf(const Shape& shape);
  Term make_logic(const Shape& shape);
  Term make_integer_arithmetic(DataType type, const Shape& shape);
  Term make_float_arithmetic(DataType type, const Shape& shape, Need need);
  Term make_float_function(DataType type, const Shape& shape, Need need);
  Term make_select(DataType type, const Shape& shape, Need need);
  Term make_cast(DataType type, const Shape& shape, Need need);
  Term make_bit_cast(DataType type, const Shape& shape);
  /// The same value, but with a plain zero for either zero and for NaN.
  static Value canonical(const Value& x);

  // tiles.cpp
  std::optional<Term> make_view(DataType type, const Shape& shape, Need need);
  std::optional<Term> make_rearrangement(DataType type, const Shape& shape, Need need);
  std::optional<Term> make_reduction(DataType type, const Shape& shape, Need need);
  /// An exact combiner of that type, which is not `boolean`.
  Combiner any_combiner(DataType type);
  std::optional<Term> make_scan(DataType type, const Shape& shape, Need need);
  std::optional<Term> make_product(DataType type, const Shape& shape, Need need);
  std::optional<Term> make_subgroup_operation(DataType type, const Shape& shape, Need need);
  DataType any_summand_of(DataType type);

  // memory.cpp
  Flavour flavour_for(Need need);
  static double bound_of(DataType type, Flavour flavour);
  void declare(const Declaration& declaration);
  /// The handle of the argument that was last added to the launch.
  const Argument& last_argument(const Declaration& declaration);
  TensorOperand declare_tensor(DataType type, const Shape& shape, Flavour flavour,
                               std::optional<std::array<double, 2>> tolerance = {});
  Value declare_scalar(Scalar value);
  Shape tensor_shape_for(const Shape& tile);
  Value coordinate(std::int64_t size);
  Access plan_load(const Input& input, const Shape& shape);
  std::optional<Term> make_load(DataType type, const Shape& shape, Need need);
  /// A tensor with one slice for each owner, and an access that moves no element twice.
  std::pair<TensorOperand, Access> declare_output(DataType type, const Shape& tile,
                                                  std::array<double, 2> tolerance);
  void store_result(const Term& term, double relative = 0);
  void write_atomic();
  std::optional<Term> make_round_trip(DataType type, const Shape& shape, Need need);
  Term make_exchange(DataType type, const Shape& shape, Need need);
  void write_group_interlude();

  std::string next_name(const std::string& stem) { return stem + std::to_string(names_++); }

  Random random_;
  bool is_narrow_;
  KernelWriter w_;
  std::vector<Declaration>& declarations_;
  std::deque<Argument> declared_;
  test::Arguments arguments_;
  std::vector<std::pair<test::Array, Flavour>> unfilled_;
  std::vector<Output> outputs_;
  std::set<Border> borders_;
  std::list<Input> inputs_;
  std::vector<DataType> favourite_types_;

  Context context_;
  Flow flow_;
  bool has_returned_apart_ = false;  ///< Some work-items of a group may be gone.
  /// With an explicit group size: the work-item's number in its group, and the group's in the grid.
  std::optional<Value> item_number_;
  std::optional<Value> group_number_;
  int group_items_ = 1;
  int largest_group_tile_ = 0;
  int depth_ = 0;  ///< Of the expression that is growing.
  int fuel_ = 0;   ///< Operations that the kernel may still grow by.
  int names_ = 0;
};

}  // namespace tw::fuzz
