#pragma once

#include <boost/hana/append.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fold_left.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tilewright/device.hpp"
#include "tilewright/kernel_writer.hpp"

/// Kernels whose signature is a C++ type, so that a launch with the wrong arguments cannot compile.
namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

namespace detail {

void check_tensor_type(const Tensor& tensor, DataType type, int rank, SourceLocation location);

/// The given names, or made-up ones if there are none.
inline std::vector<std::string> name_parameters(std::vector<std::string> names, std::size_t count,
                                                SourceLocation location) {
  if (names.empty()) {
    while (names.size() < count) names.push_back("arg" + std::to_string(names.size()));
  }
  if (names.size() != count) {
    throw Error{Error::Kind::user,
                std::to_string(names.size()) + " names were given for " + std::to_string(count) +
                    " parameters",
                location};
  }
  return names;
}

}  // namespace detail

/// A typed kernel's tensor parameter. Its extents are dynamic.
template <Element T, int Rank>
class TensorOf : public TensorOperand {
 public:
  /// Declares it as the writer's next argument.
  TensorOf(KernelWriter& writer, std::string name,
           SourceLocation location = SourceLocation::current())
      : TensorOperand{writer.declare_tensor_argument(
            std::move(name), {data_type_of<T>, Shape(Rank, dynamic)}, location)} {}
};

/// A typed kernel's scalar parameter.
template <Element T>
class ScalarOf : public Value {
 public:
  /// Declares it as the writer's next argument.
  ScalarOf(KernelWriter& writer, std::string name,
           SourceLocation location = SourceLocation::current())
      : Value{writer.declare_scalar_argument(std::move(name), data_type_of<T>, location)} {}
};

/// What a launch passes for a `TensorOf<T, Rank>`.
template <Element T, int Rank>
class TypedTensor {
 public:
  /// Shares the memory of `tensor`. Throws if that has another element type or rank.
  explicit TypedTensor(const Tensor& tensor, SourceLocation location = SourceLocation::current())
      : tensor_{tensor} {
    detail::check_tensor_type(tensor, data_type_of<T>, Rank, location);
  }

  /// The same memory, without its type.
  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  /// The elements in row-major order.
  [[nodiscard]] std::vector<T> download(SourceLocation location = SourceLocation::current()) const {
    return tensor_.download<T>(location);
  }

 private:
  Tensor tensor_;
};

namespace detail {

/// One argument of a typed launch. It converts from anything, so that it can say what is wrong.
template <class Parameter>
struct ArgumentFor {
  static_assert(never<Parameter>,
                "after the KernelWriter&, each parameter of a typed kernel must be a "
                "tw::TensorOf<T, Rank> or a tw::ScalarOf<T>");
};

template <class T, int Rank>
struct ArgumentFor<TensorOf<T, Rank>> : Argument {
  template <class Given, int GivenRank>
  ArgumentFor(const TypedTensor<Given, GivenRank>& given,
              SourceLocation location = SourceLocation::current())
      : Argument{given.tensor(), location} {
    static_assert(data_type_of<Given> == data_type_of<T>,
                  "this tensor has another element type than the kernel's parameter");
    static_assert(GivenRank == Rank, "this tensor has another rank than the kernel's parameter");
  }
  template <class Given>
  ArgumentFor(const Given& /*given*/) : Argument{0} {
    static_assert(never<Given>,
                  "the kernel takes a tensor here: pass a tw::TypedTensor<T, Rank>, which can be "
                  "made from a tw::Tensor");
  }
};

template <class T>
struct ArgumentFor<ScalarOf<T>> : Argument {
  template <Element Given>
  ArgumentFor(const Given& given, SourceLocation location = SourceLocation::current())
      : Argument{given, location} {
    static_assert(data_type_of<Given> == data_type_of<T>,
                  "this scalar has another type than the kernel's parameter");
  }
  template <class Given>
    requires(!Element<Given>)
  ArgumentFor(const Given& /*given*/) : Argument{0} {
    static_assert(never<Given>, "the kernel takes a scalar here");
  }
};

}  // namespace detail

/// A `Kernel` with its parameters in its type. `define_kernel` makes one.
template <class... Parameters>
class TypedKernel : public Kernel {
 public:
  /// Declares the parameters, with one name each or none at all, and calls `body` with them.
  TypedKernel(std::string name, std::vector<std::string> parameter_names,
              const std::function<void(KernelWriter&, Parameters...)>& body,
              SourceLocation location = SourceLocation::current())
      : Kernel{write(
            KernelWriter{std::move(name), location},
            detail::name_parameters(std::move(parameter_names), sizeof...(Parameters), location),
            body, location)} {}

 private:
  // Instantiates each, which explains a parameter of any other type.
  static_assert((std::is_base_of_v<Argument, detail::ArgumentFor<Parameters>> && ...));

  template <class Body>
  static Kernel write(KernelWriter writer, const std::vector<std::string>& names, const Body& body,
                      SourceLocation location) {
    namespace hana = boost::hana;
    // A fold, since the arguments of one call would be declared in any order.
    const auto declare_next = [&](const auto& declared, auto type) {
      using Parameter = typename decltype(type)::type;
      return hana::append(declared, Parameter{writer, names[hana::length(declared)], location});
    };
    const auto parameters = hana::fold_left(hana::make_basic_tuple(hana::type_c<Parameters>...),
                                            hana::make_basic_tuple(), declare_next);
    hana::unpack(parameters, [&](const auto&... parameter) { body(writer, parameter...); });
    return writer.emit_kernel(location);
  }
};

namespace detail {

template <class Function>
struct TypedKernelFor {
  static_assert(never<Function>,
                "a typed kernel's body takes a tw::KernelWriter& first, and returns nothing");
};

template <class... Parameters>
struct TypedKernelFor<std::function<void(KernelWriter&, Parameters...)>> {
  using Type = TypedKernel<std::remove_cvref_t<Parameters>...>;
};

}  // namespace detail

/// A `TypedKernel` from a lambda that takes a `KernelWriter&` and then the kernel's parameters.
template <class Body>
[[nodiscard]] auto define_kernel(std::string name, std::vector<std::string> parameter_names,
                                 const Body& body,
                                 SourceLocation location = SourceLocation::current()) {
  using Typed = typename detail::TypedKernelFor<decltype(std::function{body})>::Type;
  return Typed{std::move(name), std::move(parameter_names), body, location};
}

/// The same, with parameters named `arg0`, `arg1` and so on.
template <class Body>
[[nodiscard]] auto define_kernel(std::string name, const Body& body,
                                 SourceLocation location = SourceLocation::current()) {
  return define_kernel(std::move(name), {}, body, location);
}

/// What `Device::compile` makes of a `TypedKernel`: a `Launcher` that the C++ compiler checks.
template <class... Parameters>
class TypedLauncher {
 public:
  /// Starts the kernel.
  Event operator()(const detail::ArgumentFor<Parameters>&... arguments) const {
    return launcher_(static_cast<const Argument&>(arguments)...);
  }
  /// Reports arguments that do not fit, at compile time.
  template <class... Given>
    requires(sizeof...(Given) != sizeof...(Parameters))
  Event operator()(const Given&... /*given*/) const {
    static_assert(sizeof...(Given) == sizeof...(Parameters),
                  "the launch has another number of arguments than the kernel has parameters");
    return launcher_();
  }

  /// See `Launcher::prepare`.
  [[nodiscard]] PreparedLaunch prepare(const detail::ArgumentFor<Parameters>&... arguments) const {
    return launcher_.prepare(static_cast<const Argument&>(arguments)...);
  }
  /// See `Launcher::after`.
  [[nodiscard]] TypedLauncher after(const std::vector<Event>& events) const {
    return TypedLauncher{launcher_.after(events)};
  }
  /// See `Launcher::on`.
  [[nodiscard]] TypedLauncher on(const Window& window) const {
    return TypedLauncher{launcher_.on(window)};
  }
  /// See `Launcher::timed`.
  [[nodiscard]] TypedLauncher timed() const { return TypedLauncher{launcher_.timed()}; }
  /// See `Launcher::with_scratch`.
  [[nodiscard]] TypedLauncher with_scratch(
      const Tensor& scratch, SourceLocation location = SourceLocation::current()) const {
    return TypedLauncher{launcher_.with_scratch(scratch, location)};
  }
  /// The same programs, with arguments that are checked at run time.
  [[nodiscard]] const Launcher& untyped() const { return launcher_; }

 private:
  friend class Device;
  explicit TypedLauncher(Launcher launcher) : launcher_{std::move(launcher)} {}

  Launcher launcher_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
