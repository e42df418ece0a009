#include "runtime/gles/loop_watch.hpp"

#include <array>

#include "runtime/device/driver_faults.hpp"

namespace tw::runtime::gles {
namespace {

/// The last loop iterates once for each bit of the counter, and raises the counter if it cannot
/// iterate twice.
constexpr std::array<std::uint32_t, 1> untouched{0b10};

}  // namespace

LoopWatch::LoopWatch(Context& context) : counter_{context, sizeof untouched} {}

std::string LoopWatch::instrument(std::string source) {
  constexpr std::string_view heading = "\nvoid main() {";
  source.replace(source.find(heading), heading.size(), "\nvoid tw_main() {");
  return source + R"(
layout(binding = 0) uniform atomic_uint tw_turns;
void main() {
  tw_main();
  uint taken = 0u;
  for (uint left = atomicCounter(tw_turns); left != 0u; left >>= 1) ++taken;
  if (taken < 2u) atomicCounterIncrement(tw_turns);
}
)";
}

void LoopWatch::arm() const {
  counter_.write(0, std::as_bytes(std::span{untouched}));
  glBindBufferBase(GL_ATOMIC_COUNTER_BUFFER, 0, counter_.name());
}

void LoopWatch::check() const {
  std::array<std::uint32_t, 1> found{};
  counter_.read(0, std::as_writable_bytes(std::span{found}));
  if (found != untouched) fail_for_long_loops("the kernel");
}

}  // namespace tw::runtime::gles
