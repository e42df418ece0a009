#pragma once

#include <span>
#include <string>

#include "abi/launch.hpp"

namespace tw::abi {

/// The value of `expression` at a launch whose arguments have been checked.
[[nodiscard]] Scalar evaluate(const HostExpression& expression,
                              std::span<const LaunchArgument> arguments);

/// The expression with its values, for an error: "x.dim(1) == k (5 vs 7)".
[[nodiscard]] std::string explain(const HostExpression& expression, const Signature& signature,
                                  std::span<const LaunchArgument> arguments);

/// The shapes of the tensors that it mentions: "; x has the shape [3, 5]; y has the shape [7]".
[[nodiscard]] std::string list_shapes(const HostExpression& expression, const Signature& signature,
                                      std::span<const LaunchArgument> arguments);

}  // namespace tw::abi
