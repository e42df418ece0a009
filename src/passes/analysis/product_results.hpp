#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::passes {

/// Which values depend on a product's result, and so are already spread over registers as it is.
[[nodiscard]] std::vector<bool> find_product_results(const ir::Function& function);

}  // namespace tw::passes
