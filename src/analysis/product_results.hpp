#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::ir {

/// Which values depend on a product's result, and so are already spread over registers as it is.
[[nodiscard]] std::vector<bool> find_product_results(const Function& function);

}  // namespace tw::ir
