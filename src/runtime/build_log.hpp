#pragma once

#include <string>
#include <string_view>

namespace tw::runtime {

/// A compiler's `log`, in which each message is followed by the line of `source` that it names.
[[nodiscard]] std::string annotate_build_log(std::string_view log, std::string_view source);

}  // namespace tw::runtime
