#pragma once

#include <span>
#include <string>

#include "ir/launch.hpp"

namespace tw::ir {

/// The value of `expression` at a launch whose arguments have been checked.
[[nodiscard]] Scalar evaluate(const HostExpression& expression,
                              std::span<const LaunchArgument> arguments);

/// The expression as its author wrote it: "x.dim(1) == k".
[[nodiscard]] std::string spell(const HostExpression& expression, const Signature& signature);

/// The same with the values in it: "x.dim(1) == k (5 vs 7)".
[[nodiscard]] std::string explain(const HostExpression& expression, const Signature& signature,
                                  std::span<const LaunchArgument> arguments);

/// Of the tensors that it mentions: "; x has the shape [3, 5]; y has the shape [7]".
[[nodiscard]] std::string list_shapes(const HostExpression& expression, const Signature& signature,
                                      std::span<const LaunchArgument> arguments);

}  // namespace tw::ir
