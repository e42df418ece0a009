#include "runtime/device/driver_faults.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "runtime/backend.hpp"

namespace tw::runtime {
namespace {

bool is_any_pocl(const Driver& driver) { return driver.platform == pocl_platform; }
bool is_pocl_on_cpu(const Driver& driver) { return is_any_pocl(driver) && driver.is_cpu; }
bool is_pocl_4_to_6(const Driver& driver) {
  const std::string_view major = driver.version.substr(0, 2);
  return is_pocl_on_cpu(driver) && (major == "4." || major == "5." || major == "6.");
}
bool is_rusticl(const Driver& driver) { return driver.platform == rusticl_platform; }
bool is_nvidia(const Driver& driver) { return driver.platform == nvidia_platform; }
bool is_intel_on_cpu(const Driver& driver) {
  return driver.platform == intel_cpu_platform && driver.is_cpu;
}
bool is_gles(const Driver& driver) { return driver.platform == gles_platform; }
bool is_mesa_gles(const Driver& driver) {
  return is_gles(driver) && driver.version.find("Mesa") != std::string_view::npos;
}
/// Every GLSL compiler that was tried does, and the language allows it.
bool folds_zeros(const Driver& driver) { return is_rusticl(driver) || is_gles(driver); }
/// Layers such as Zink and VirGL name it in brackets.
bool runs_on_llvmpipe(const Driver& driver) {
  return driver.device.find("llvmpipe") != std::string_view::npos;
}

constexpr auto fault_table = std::to_array<KnownFault>({
    {.driver = "PoCL 3.1 and 5.0, on a CPU",
     .symptom = "Barriers in or after branches and loops lose a work-item's values, or crash.",
     .workaround = "A group that has barriers runs as one work-item.",
     .test = "work-items part ways after a barrier in a branch",
     .fault = Fault::barriers,
     .affects = is_pocl_on_cpu},
    {.driver = "PoCL 3.1, on a CPU",
     .symptom = "Writes to a `CL_R` image of f16 are lost.",
     .workaround = "Such a texture gets RGBA texels. Writing a host's `CL_R` one is refused.",
     .test = "one channel of f16 is written on PoCL, or else refused",
     .fault = Fault::half_image_writes,
     .affects = is_pocl_on_cpu},
    {.driver = "PoCL 3.1",
     .symptom = "A launch does not retain an image buffer.",
     .workaround = "The image is released after the launches that use it.",
     .test = "a launch that has yet to run keeps an image buffer alive",
     .fault = Fault::image_buffer_lifetime,
     .affects = is_any_pocl},
    {.driver = "PoCL 3.1, on a CPU",
     .symptom = "Memory is allocated at its first use, and the process ends if there is none.",
     .workaround = "It is allocated at once, and counted against what there is.",
     .test = "more memory than there is, is an error on PoCL",
     .fault = Fault::late_allocation,
     .affects = is_pocl_on_cpu},
    {.driver = "PoCL 5.0, on a CPU",
     .symptom = "Inline assembly ends the process, in a group of several work-items or when the "
                "program's binary is taken.",
     .workaround = "Versions 4 to 6 go without `vpdpbusd` and `vdpbf16ps`, and reach AMX through "
                   "built-in functions.",
     .test = "a PoCL that crashes on assembly gets none",
     .fault = Fault::inline_assembly,
     .affects = is_pocl_4_to_6},
    {.driver = "PoCL 5.0 on LLVM 16, with AVX-512",
     .symptom = "A word that is masked, broadcast and read as 64 bytes ends the process.",
     .workaround = "Under LLVM 16 to 18, `pmaddubsw` takes 32 bytes at a time.",
     .test = "bytes are multiplied in halves where LLVM cannot shuffle 64"},
    {.driver = "Rusticl 22.3",
     .symptom = "Integers that were sign-extended to 64 bits compare wrongly, and a choice "
                "between two `i8` crashes.",
     .workaround = "Both are spelled with unsigned integers.",
     .test = "casts of 64-bit integers",
     .fault = Fault::integers,
     .affects = is_rusticl},
    {.driver = "Rusticl 22.3, and OpenGL ES on Mesa 22.3 and NVIDIA 580",
     .symptom = "A zero that the driver knows is folded: `NaN * 0` is 0.",
     .workaround = "Constant floats are hidden from its compiler, on every OpenGL ES driver.",
     .test = "NaN times zero is NaN, however the driver comes to know the zero",
     .fault = Fault::float_algebra,
     .affects = folds_zeros},
    {.driver = "OpenGL ES without `GL_EXT_gpu_shader5`",
     .symptom = "Nothing is `precise`, so sums may be regrouped, and `x - x` may be 0 for a NaN.",
     .workaround = "The operands of float operations are hidden from its compiler.",
     .test = "no driver regroups sums",
     .fault = Fault::float_algebra,
     .affects = is_gles},
    {.driver = "OpenGL ES on NVIDIA 580",
     .symptom = "`!(x < y)` becomes `x >= y`, which differs for a NaN.",
     .workaround = "Ordered comparisons also test their operands' bits, on every OpenGL ES driver.",
     .test = "no driver simplifies floats as if they were real numbers",
     .fault = Fault::float_algebra,
     .affects = is_gles},
    {.driver = "OpenGL ES on Mesa 22.3, or without `GL_EXT_gpu_shader5`",
     .symptom = "`fma` rounds twice.",
     .workaround = "It is computed from exact sums and products.",
     .test = "fma rounds once",
     .fault = Fault::split_fma,
     .affects = is_mesa_gles},
    {.driver = "llvmpipe in Mesa 22.3, under Rusticl and OpenGL ES",
     .symptom = "A work-item's loops stop after 65,535 iterations in all.",
     .workaround = "Each kernel ends by trying one more loop. If that stops, it is an error.",
     .test = "a long loop gives its result, or an error where the driver cuts it short",
     .fault = Fault::long_loops,
     .affects = runs_on_llvmpipe},
    {.driver = "Intel's runtime for CPUs, 2026.2",
     .symptom =
         "A return from a loop is lost if its condition is an equation such as `3 * i == n`.",
     .workaround = "Equations of integers in loops that have exits are hidden from its compiler.",
     .test = "break, continue and return",
     .fault = Fault::exit_counts,
     .affects = is_intel_on_cpu},
    {.driver = "Intel's runtime for CPUs, 2026.2",
     .symptom =
         "A kernel that it cannot vectorise runs in subgroups of 1, whatever size is pinned.",
     .workaround = "Work-items on a CPU exchange values through local memory.",
     .test = "a CPU's kernels take no shuffles"},
    {.driver = "PoCL 3.1, with AVX-512",
     .symptom = "In a vector of `f64`, a lane of 0, infinity or NaN spoils `pow` of the others, "
                "and `%` is inexact.",
     .workaround = "Both are computed lane by lane.",
     .test = "special values do not spoil the lanes beside them"},
    {.driver = "PoCL 3.1",
     .symptom = "A huge lane spoils `sin` and `cos` of the others.",
     .workaround = "Both are computed lane by lane.",
     .test = "a huge angle does not spoil the sines beside it"},
    {.driver = "Rusticl 22.3",
     .symptom = "An integer remainder takes the divisor's sign.",
     .workaround = "It is computed from the quotient, unless both are known to be positive.",
     .test = "integer operators wrap at their own width and never trap"},
    {.driver = "Rusticl 22.3",
     .symptom = "A struct's size leaves out its last padding, and `printf` prints `%%` twice.",
     .workaround = "The padding is a member, and `%` is an argument.",
     .test = "print shows scalars and tiles once, and its label as it is"},
    {.driver = "NVIDIA 580",
     .symptom = "A NaN saturates to the least integer.",
     .workaround = "It is replaced by 0 first.",
     .test = "casts wrap, saturate and round as they are told"},
    {.driver = "NVIDIA 580",
     .symptom = "A negation is merged into a saturating cast, where the least integer does not "
                "wrap.",
     .workaround = "Negative values are replaced by 0 first.",
     .test = "the negated least integer saturates to an unsigned 0"},
    {.driver = "NVIDIA 580",
     .symptom = "For a NaN, `abs(x) >= 0` and `x * x >= 0` are true, and `max(min(x, 1), 0)` is 0.",
     .workaround =
         "The constants of ordered comparisons and of `min` are hidden from its compiler.",
     .test = "no driver bounds floats as if none were NaN",
     .fault = Fault::float_ranges,
     .affects = is_nvidia},
    {.driver = "NVIDIA 580",
     .symptom = "Releasing a queue hangs while one of its commands waits for a user event.",
     .workaround = "The queue is released after its commands.",
     .test = "a queue is not released while a user event holds it up"},
    {.driver = "NVIDIA 580",
     .symptom = "A kernel with hundreds of accesses to images takes minutes to build.",
     .workaround = "Past 160, the loops around them stay rolled, unless it uses tensor cores.",
     .test = "mirror, symmetric and periodic borders hold at any distance"},
    {.driver = "NVIDIA 580",
     .symptom = "A rectangle is refused if the gap behind its last row passes the buffer's size.",
     .workaround = "That row is transferred by itself.",
     .test = "a transfer moves the elements of any view, and no others"},
    {.driver = "NVIDIA 580",
     .symptom = "A rectangle that starts 4 GiB into a row is moved wrongly.",
     .workaround =
         "Its start is given as a row and a column, and single rows are moved as plain ranges.",
     .test = "a tensor of more than 2^32 elements and 4 GiB is right"},
    {.driver = "NVIDIA before CUDA 12.5",
     .symptom = "`tensormap.replace` is missing, or takes strides in units of 16 bytes.",
     .workaround = "The probe compares the values of TMA's copies, and else goes without `wgmma`.",
     .test = "a probe fails on a driver that gives wrong values"},
    {.driver = "NVIDIA, as Triton reports",
     .symptom = "A copy may read a rewritten tensor map as it was, in spite of the fence.",
     .workaround = "`cp.async.bulk.commit_group` and `wait_group.read 0` follow the fence.",
     .test = "a tensor map is acquired, and then waited for"},
});

}  // namespace

std::span<const KnownFault> known_faults() { return fault_table; }

bool has_fault(const Driver& driver, Fault fault) {
  return std::ranges::any_of(fault_table, [&](const KnownFault& row) {
    return row.fault == fault && row.affects != nullptr && row.affects(driver);
  });
}

Target::Faults compiler_faults(const Driver& driver) {
  return {.barriers = has_fault(driver, Fault::barriers),
          .integers = has_fault(driver, Fault::integers),
          .float_algebra = has_fault(driver, Fault::float_algebra),
          .float_ranges = has_fault(driver, Fault::float_ranges),
          .split_fma = has_fault(driver, Fault::split_fma),
          .exit_counts = has_fault(driver, Fault::exit_counts)};
}

void fail_for_long_loops(std::string_view kernel) {
  fail_on_device("llvmpipe cut the loops of " + std::string{kernel} +
                 " short, so what it wrote is wrong: that driver gives a work-item 65,535 turns in "
                 "all; share the work among more work-items or launches");
}

}  // namespace tw::runtime
