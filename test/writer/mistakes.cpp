// Each mistake is compiled on its own, and must give the message beside its number.
#include <type_traits>

#include "tilewright/kernel_writer.hpp"

namespace tw::test {
namespace {

static_assert(std::is_copy_constructible_v<Value> && !std::is_copy_assignable_v<Value>);
static_assert(!std::is_copy_constructible_v<Tile> && std::is_assignable_v<Tile&, const Tile&>);
static_assert(!std::is_convertible_v<Value, bool> && !std::is_convertible_v<Tile, bool>);

[[maybe_unused]] void make_mistake(Value& value, Tile& tile) {
  tile = (value > 0) & (value < 9);
#if MISTAKE == 1  // & for &&
  tile = value > 0 && value < 9;
#elif MISTAKE == 2  // | for ||
  tile = value < 0 || value > 9;
#elif MISTAKE == 3  // write w.if_then(condition, ...)
  if (value > 0) tile = 1;
#elif MISTAKE == 4  // select(condition, a, b)
  tile = tile ? 1 : 0;
#elif MISTAKE == 5  // A Value never changes: use w.declare_tile
  value = value + 1;
#elif MISTAKE == 6  // A Value never changes: use w.declare_tile
  value += 1;
#elif MISTAKE == 7  // take a reference, or copy its value()
  const Tile copy = tile;
#endif
}

}  // namespace
}  // namespace tw::test
