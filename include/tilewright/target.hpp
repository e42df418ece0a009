#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// What the compiler knows of a device. Plain data; the defaults assume only OpenCL 1.2 on a GPU.
struct Target {
  /// What runs its kernels.
  enum class Api : std::uint8_t { opencl, opengl_es, metal };
  /// Mobile GPUs go by the name of their family.
  enum class Vendor : std::uint8_t { other, adreno, amd, apple, intel, mali, nvidia, powervr };
  /// How group tiles are mapped to it.
  enum class Kind : std::uint8_t {
    gpu,  ///< Group tiles are spread over the work-items of a group.
    cpu,  ///< A group is one work-item, which loops over its tiles.
  };

  /// The instructions that multiply bytes, where no matrix instruction does.
  enum class IntegerDot : std::uint8_t {
    none,
    khronos,  ///< cl_khr_integer_dot_product.
    dp4a,     ///< Through inline PTX.
    x86_avx2,
    x86_vnni,
    amd,       ///< The compiler's built-in functions, from RDNA 2 and CDNA on.
    arm,       ///< cl_arm_integer_dot_product_int8.
    qualcomm,  ///< cl_qcom_dot_product8.
  };

  /// The matrix instructions of a GPU that is not NVIDIA's.
  enum class MatrixUnit : std::uint8_t {
    none,
    xmx,   ///< Intel's, in subgroups of the least size that can be pinned.
    wmma,  ///< RDNA 3's, in waves of 32.
    mfma,  ///< CDNA 3's.
    arm,   ///< cl_arm_matrix_multiply.
  };

  /// How source reaches the matrix unit of an x86 CPU.
  enum class Amx : std::uint8_t {
    none,
    assembly,
    built_ins,  ///< The compiler's functions, where the driver cannot take assembly.
  };

  /// What OpenCL C can do with the work-items of a subgroup.
  struct Subgroups {
    /// The functions through which they exchange values.
    enum class Shuffle : std::uint8_t {
      none,
      khronos,   ///< cl_khr_subgroup_shuffle.
      intel,     ///< cl_intel_subgroups.
      qualcomm,  ///< cl_qcom_subgroup_shuffle, which serves only reductions and scans.
      amd,       ///< The compiler's built-in functions.
      nvidia,    ///< `shfl`, where no other PTX is used.
    };

    Shuffle shuffle = Shuffle::none;  ///< With none, they go through local memory.
    /// The sizes that a kernel can be pinned to, or-ed together: `8 | 16 | 32`. With none, no
    /// kernel may get subgroups of less than `subgroup_size`.
    int pinned_sizes = 0;

    friend bool operator==(const Subgroups&, const Subgroups&) = default;
  };

  /// Whether a pipeline can have a subgroup that does nothing but start its copies.
  enum class Producers : std::uint8_t {
    none,    ///< The subgroups that multiply also copy.
    plain,   ///< It gets as many registers as the others.
    giving,  ///< It gives its registers to the others. Only our own runtime can build such a
             ///< kernel.
  };

  /// Limits are in texels, and 0 where there is no such image. The defaults are OpenCL 1.2's least.
  struct Images {
    std::int64_t buffer_texels = 65536;                        ///< Of an image buffer.
    std::array<std::int64_t, 2> extents_2d{8192, 8192};        ///< Width and height.
    std::array<std::int64_t, 3> extents_3d{2048, 2048, 2048};  ///< Width, height and depth.
    std::int64_t array_layers = 2048;                          ///< Of a texture array.
    bool writes_3d = false;    ///< Kernels can store to 3D textures.
    bool from_buffer = false;  ///< A 2D image can use a buffer's memory.
    bool zero_border = true;   ///< A read outside a texture can be made to give zero.

    friend bool operator==(const Images&, const Images&) = default;
  };

  /// What the driver gets wrong, and the compiler must work around.
  struct Faults {
    bool barriers = false;       ///< As in PoCL. A group that has any runs as one work-item.
    bool integers = false;       ///< Widened or 8-bit ones, as in Mesa's Rusticl.
    bool float_algebra = false;  ///< It simplifies floats as real numbers, as Mesa does.
    bool float_ranges = false;   ///< It bounds floats as if none were NaN, as NVIDIA's does.
    bool split_fma = false;      ///< In GLSL, `fma` rounds twice, as in Mesa.
    bool exit_counts = false;    ///< It drops exits of loops, as Intel's runtime for CPUs does.

    friend bool operator==(const Faults&, const Faults&) = default;
  };

  /// For OpenGL ES alone. The limits' defaults are the least that version 3.1 allows.
  struct Gles {
    /// Declares 16-bit types mediump and 8-bit ones lowp. The driver then chooses how sums and
    /// products of f16 round.
    bool precision_by_type = false;
    bool explicit_f16 = false;  ///< Declares f16 as float16_t. It needs `has_f16`.
    /// Promises that no index passes 32 bits. Otherwise a kernel is refused unless that is certain.
    bool index_fits = false;
    bool has_gpu_shader5 = false;  ///< The extension with `precise` and `fma`.
                                   ///@{
    /// How many of each one kernel may bind.
    int storage_blocks = 4;
    int uniform_blocks = 12;
    int read_images = 16;
    int written_images = 4;
    ///@}
    /// Storage blocks and written images together. It counts as at least either's own limit.
    int output_resources = 4;

    friend bool operator==(const Gles&, const Gles&) = default;
  };

  /// For OpenCL alone: what one kernel may take. The defaults are the least that 1.2 allows.
  struct Opencl {
    int constant_arguments = 8;  ///< Each table of constants counts as one too.
    int read_images = 128;       ///< Images that it reads.
    int written_images = 8;      ///< Images that it writes.

    friend bool operator==(const Opencl&, const Opencl&) = default;
  };

  std::string name = "opencl-1.2";  ///< For messages and reports.
  Api api = Api::opencl;            ///< What runs its kernels.
  Vendor vendor = Vendor::other;    ///< Who made it, if it is a GPU.
  /// Adreno's series, such as 7; Apple's family; or AMD's GFX version, such as 11. 0 if unknown.
  int generation = 0;
  Kind kind = Kind::gpu;  ///< Whether it is a GPU or a CPU.

  int compute_units =
      8;  ///< Cores, or multiprocessors: it takes this many groups to keep all busy.
  int max_group_size = 256;                            ///< In work-items.
  std::array<int, 3> max_group_extents{256, 256, 64};  ///< In each dimension.
  int subgroup_size = 32;     ///< Work-items that run in step. A power of two.
  int vector_bytes = 16;      ///< Of the widest fast load or arithmetic. A power of two.
  int vector_registers = 16;  ///< On a CPU: how many registers of that width there are.
  std::int64_t local_memory_bytes = std::int64_t{32} * 1024;     ///< For one group.
  std::int64_t constant_memory_bytes = std::int64_t{64} * 1024;  ///< For one kernel.

  bool has_f16 = false;  ///< Arithmetic on f16. Without it, f16 is computed through f32.
                         ///@{
  /// Without these, kernels that use such types are refused.
  bool has_f64 = false;
  bool has_i64 = true;
  ///@}
  /// f32 rounds to nearest, and has infinities and NaN. Otherwise floats can only be moved.
  bool has_ieee_f32 = true;
  bool has_inline_ptx = false;  ///< NVIDIA's assembly language, for subgroup shuffles.
  /// With inline PTX: 10 * major + minor. From 80, products use the tensor cores.
  int compute_capability = 0;
  bool has_wgmma = false;  ///< Compute capability 9.0's own instructions: wgmma and TMA.
  Producers producers = Producers::none;  ///< With those: who starts the copies of a pipeline.
  Images images{};                        ///< The limits of its images.
  Faults faults{};                        ///< What its driver gets wrong.
  Gles gles{};                            ///< Its limits under OpenGL ES.
  Opencl opencl{};                        ///< Its limits under OpenCL.
  /// On a CPU: the stack of a thread that runs groups, which holds their private memory.
  std::int64_t stack_bytes = std::int64_t{8} << 20;
  /// A device tries these two before the first kernel that needs them, and drops what is wrong.
  IntegerDot integer_dot = IntegerDot::none;
  bool has_low_bit_matrices = false;  ///< The tensor cores also take u8 by i8, and with wgmma fp8.
  /// A device tries these two when it is first asked for its target, and drops what is wrong.
  Subgroups subgroups{};
  MatrixUnit matrix_unit = MatrixUnit::none;  ///< Products use it where their tiles fit.
  bool has_i64_atomics = false;  ///< Without them, atomics on types of 64 bits are refused.
  /// Beside `IntegerDot::x86_vnni`, and tried with it: products of bf16 use `vdpbf16ps`.
  bool has_bf16_dot = false;
  /// Products of bf16 and of bytes use it. Each process must ask Linux for it, so a device's target
  /// can have it, but no description or generated C does.
  Amx amx = Amx::none;

  /// What kernels are printed in for its API.
  [[nodiscard]] Language language() const;

  /// A built-in profile, such as "nvidia-h100". An unknown name is an error that lists them.
  [[nodiscard]] static Target named(std::string_view name,
                                    SourceLocation location = SourceLocation::current());
  /// All that `named` takes.
  [[nodiscard]] static std::vector<std::string> names();

  friend bool operator==(const Target&, const Target&) = default;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
