#pragma once

#include <string>
#include <string_view>

namespace tw::runtime {

/// Returns a compiler's `log` with each message followed by the line of `source` that it names.
[[nodiscard]] std::string annotate_build_log(std::string_view log, std::string_view source);

}  // namespace tw::runtime
