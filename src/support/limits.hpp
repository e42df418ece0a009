#pragma once

#include <array>
#include <cstdint>

/// The language's limits. docs/language.md lists them.
namespace tw::limits {

inline constexpr int rank = 6;
inline constexpr int nesting = 64;
inline constexpr std::int64_t item_tile_elements = std::int64_t{1} << 12;
inline constexpr std::int64_t group_tile_elements = std::int64_t{1} << 20;
inline constexpr std::int64_t shuffled_tile_elements = 64;
/// Of a matrix product's result, in one work-item of a group that shares it.
inline constexpr std::int64_t product_accumulators = std::int64_t{1} << 12;
/// After lowering, with loops unrolled as the driver is asked to.
inline constexpr std::int64_t unrolled_operations = std::int64_t{1} << 20;
/// Of a kernel that a device is to build, with each operation weighed by what it costs a driver.
inline constexpr std::int64_t build_effort = 40'000;
/// Private memory: of a work-item on a GPU, and of a group on a CPU, where it is on the stack.
inline constexpr std::int64_t gpu_private_bytes = std::int64_t{1} << 18;
inline constexpr std::int64_t cpu_stack_bytes = std::int64_t{1} << 22;
/// A group size that the compiler chooses is a power of two, up to this.
inline constexpr int chosen_group_size = 256;
/// Of a loop around a product, which loads for so many iterations ahead.
inline constexpr int pipeline_stages = 9;
/// A broadcast into at most so many copies counts as unpacking the fields of integers.
inline constexpr std::int64_t unpacked_fields = 8;
/// With a 32-bit index: the greatest size, where sizes are added, scaled a little, scaled a lot,
/// and multiplied.
inline constexpr std::array<std::int64_t, 5> narrow_sizes{1 << 30, 1 << 27, 1 << 23, 1 << 19,
                                                          1 << 15};
/// With a 32-bit index: the greatest offset into a buffer, which leaves room for a tile's overhang.
inline constexpr std::int64_t narrow_offset = (std::int64_t{1} << 31) - (std::int64_t{1} << 21);

}  // namespace tw::limits
