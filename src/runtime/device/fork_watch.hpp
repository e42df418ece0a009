#pragma once

/// A driver's threads do not survive `fork`, and its locks stay as they were. So a child that
/// called it would wait for ever.
namespace tw::runtime {

/// Whether this process was forked from one that had used a driver. It must not release the
/// driver's objects either.
[[nodiscard]] bool is_forked_child() noexcept;

/// Comes before a use of a driver, and before the locks around one. It throws in a forked child.
void enter_driver();

}  // namespace tw::runtime
