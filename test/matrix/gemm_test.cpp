#include <numeric>
#include <optional>
#include <set>
#include <tuple>

#include "matrix/trial.hpp"
#include "support/types.hpp"
#include "tilewright/generate.hpp"
#include "vendors/nvidia/nvidia.hpp"

namespace tw::test {
namespace {

struct Extents {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
};

/// c = a x b. By default the depth is contiguous in both, as every instruction can read it, and
/// each size is ragged but a multiple of 16 bytes.
struct Gemm {
  DataType type = f16;
  Precision precision = Precision::full;
  Extents tile{64, 32, 32};
  Extents size{80, 48, 208};
  bool a_is_transposed = false;
  bool b_is_transposed = true;
  int batches = 1;
  std::vector<int> group_size{};
  Placement a{};
  Placement b{};
  Placement c{};
  std::optional<DataType> result_type{};
  Path path{};
  std::function<void(Target&)> change_target{};
};

Kernel write(const Gemm& gemm, DataType result_type) {
  const auto [rows, columns, depth] = gemm.tile;
  const int rank = gemm.batches > 1 ? 3 : 2;
  KernelWriter w{"gemm"};
  const auto a = declare(w, "a", gemm.type, rank);
  const auto b = declare(w, "b", gemm.type, rank);
  const auto c = declare(w, "c", result_type, rank);
  if (!gemm.group_size.empty()) w.set_group_size(gemm.group_size);
  const Coords origin =
      w.cover(c, rank == 3 ? Shape{1, rows, columns} : Shape{rows, columns}, Scope::group);
  const auto at = [&](const Operand& row, const Operand& column) {
    return rank == 3 ? Coords{origin[0], row, column} : Coords{row, column};
  };
  const auto load = [&](const TensorOperand& tensor, bool is_transposed, const Operand& row,
                        const Operand& column, const Shape& shape) {
    return is_transposed ? transpose(w.load(tensor, at(column, row), {shape[1], shape[0]}))
                         : w.load(tensor, at(row, column), shape);
  };
  Tile sums = w.declare_tile("sums", {accumulator_of(gemm.type), {rows, columns}}, 0);
  w.for_range(0, a.dim(gemm.a_is_transposed ? -2 : -1), depth, [&](const Value& k) {
    const Value lhs =
        load(a, gemm.a_is_transposed, origin[rank - 2], k, {gemm.tile.rows, gemm.tile.depth});
    const Value rhs =
        load(b, gemm.b_is_transposed, k, origin[rank - 1], {gemm.tile.depth, gemm.tile.columns});
    sums += matmul(lhs, rhs, gemm.precision);
  });
  w.store(c, sums, origin);
  return w.emit_kernel();
}

Trial trial_of(const Gemm& gemm) {
  std::vector<Matrix> a;
  std::vector<Matrix> b;
  std::vector<Matrix> c;
  for (int batch = 0; batch < gemm.batches; ++batch) {
    const Matrix lhs = Matrix::random(gemm.type, gemm.size.rows, gemm.size.depth, 2 * batch);
    const Matrix rhs = Matrix::random(gemm.type, gemm.size.depth, gemm.size.columns, 2 * batch + 1);
    a.push_back(gemm.a_is_transposed ? lhs.transposed() : lhs);
    b.push_back(gemm.b_is_transposed ? rhs.transposed() : rhs);
    c.push_back(lhs * rhs);
  }
  const DataType result_type = gemm.result_type.value_or(accumulator_of(gemm.type));
  return {.kernel = write(gemm, result_type),
          .inputs = {place(gemm.type, a, gemm.a), place(gemm.type, b, gemm.b)},
          .result_type = result_type,
          .expected = c,
          .path = gemm.path,
          .result_placement = gemm.c,
          .change_target = gemm.change_target};
}

void check_gemm(const Gemm& gemm, SourceLocation location = SourceLocation::current()) {
  check(trial_of(gemm), location);
}

constexpr Path any_path{Cores::any, Copies::any};

TEST_CASE("every row of the table of instructions") {
  std::set<DataType> types;
  for (const auto& row : nvidia::extension().matrix_instructions) {
    if (!is_low_bit(row.lhs.element))
      types.insert(row.lhs.element);  // The low-bit probe has those.
  }
  for (const DataType type : types) {
    INFO(name_of(type));
    if (type == f64) continue;
    check_gemm({.type = type, .precision = type == f32 ? Precision::tf32 : Precision::full});
  }
}

TEST_CASE("f64 takes the tensor cores of compute capability 9.0") {
  for (const bool is_transposed : {false, true}) {
    const Gemm gemm{
        .type = f64,
        .a_is_transposed = is_transposed,
        .b_is_transposed = !is_transposed,
        .path = {.cores = Cores::any, .copies = Copies::any, .note = "uses mma.sync f64"}};
    check_gemm(gemm);
  }
}

TEST_CASE("either operand may be transposed") {
  for (const DataType type : {f16, i8, f32}) {
    for (const int way : {0, 1, 2, 3}) {
      INFO(name_of(type), ", way ", way);
      check_gemm({.type = type,
                  .precision = type == f32 ? Precision::tf32 : Precision::full,
                  .size = {80, 48, 80},
                  .a_is_transposed = way / 2 == 1,
                  .b_is_transposed = way % 2 == 1,
                  // Only 16-bit operands can be read across the depth, as a copy would leave them.
                  .path = type == f16 ? Path{} : any_copies});
    }
  }
}

TEST_CASE("every width of swizzle, along the depth and across it") {
  for (const int depth : {16, 32, 48, 64, 128}) {
    INFO("depth ", depth);
    check_gemm({.tile = {64, 16, depth},
                .size = {64, 16, 3 * depth - 8},
                .path = {.swizzle_bytes = std::gcd(depth * 2, 128)}});
  }
  for (const int columns : {16, 32, 48, 64, 128}) {
    INFO("columns ", columns);
    check_gemm({.type = bf16,
                .tile = {64, columns, 32},
                .size = {64, columns, 72},
                .a_is_transposed = true,
                .b_is_transposed = false,
                .path = {.swizzle_bytes = std::gcd(columns * 2, 128)}});
  }
}

TEST_CASE("the large tiles of a fast GEMM") {
  check_gemm({.tile = {128, 256, 64},
              .size = {120, 248, 328},
              .b_is_transposed = false,
              .result_type = f16,
              .path = any_copies});
  check_gemm({.type = bf16, .tile = {128, 128, 32}, .size = {136, 120, 168}, .result_type = bf16});
  check_gemm({.tile = {256, 64, 32}, .size = {256, 64, 96}, .a_is_transposed = true});
  check_gemm({.tile = {192, 48, 16}, .size = {184, 48, 64}});
  check_gemm({.tile = {384, 16, 16}, .size = {376, 16, 56}});  // Longer than a box of TMA's.
}

TEST_CASE("a batch dimension") {
  check_gemm({.size = {72, 24, 72}, .batches = 3});
  check_gemm(
      {.size = {56, 40, 40}, .a_is_transposed = true, .b_is_transposed = false, .batches = 2});
}

TEST_CASE("a stride of zero repeats a row") {
  Trial trial = trial_of({.size = {72, 32, 72}});
  const Matrix row = Matrix::random(f16, 1, 72, 1);
  const Matrix b = Matrix::random(f16, 32, 72, 2);
  trial.inputs = {place(f16, {row}).view({72, 72}, {0, 1}), place(f16, {b})};
  trial.expected = {Matrix::of(72, 72, [&](auto, auto k) { return row(0, k); }) * b.transposed()};
  check(trial);
}

TEST_CASE("TMA takes five axes, and cp.async any more") {
  for (const int rank : {5, 6}) {
    INFO("rank ", rank);
    KernelWriter w{"deep"};
    const auto a = declare(w, "a", f16, rank);
    const auto c = declare(w, "c", f32);
    const Coords origin = w.cover(c, Shape{64, 64}, Scope::group);
    Tile sums = w.declare_tile("sums", {f32, {64, 64}}, 0);
    w.for_range(0, a.dim(-1), 16, [&](const Value& k) {
      const auto load = [&](int outermost) {
        Coords at(rank - 1, 0);
        at.front() = outermost;
        at.emplace_back(k);
        return w.load(a, at, {64, 16});
      };
      sums += matmul(load(0), transpose(load(1)));
    });
    w.store(c, sums, origin);

    const std::vector pair{Matrix::random(f16, 40, 56, 1), Matrix::random(f16, 40, 56, 2)};
    Shape shape{2, 40, 56};
    Shape strides{40 * 56, 56, 1};
    shape.insert(shape.begin() + 1, rank - 3, 1);
    strides.insert(strides.begin() + 1, rank - 3, 7);  // Never used, and so never misaligned.
    check({.kernel = w.emit_kernel(),
           .inputs = {place(f16, pair).view(shape, strides)},
           .result_type = f32,
           .expected = {pair[0] * pair[1].transposed()},
           .path = {.copies = rank == 5 ? Copies::tma : Copies::cp_async}});
  }
}

TEST_CASE("each tile is computed once, in whatever order the groups take them") {
  check_gemm({.tile = {64, 16, 16}, .size = {19 * 64 - 8, 40, 16}});
}

TEST_CASE("depths shorter and longer than the pipeline") {
  for (const int depth : {8, 32, 64, 96, 128, 160, 424}) {
    INFO("depth ", depth);
    check_gemm({.size = {64, 32, depth}});
  }
}

TEST_CASE("tensors that are empty, or smaller than a tile") {
  check_gemm({.size = {64, 32, 0}, .path = any_copies});
  check_gemm({.size = {0, 32, 64}, .path = any_copies});
  check_gemm({.size = {1, 1, 8}});
  check_gemm({.size = {3, 5, 1}, .path = any_copies});
}

TEST_CASE("aligned strides and offsets keep the fastest path") {
  check_gemm(
      {.a = {.offset = 8, .padding = 24}, .b = {.offset = 40}, .c = {.offset = 4, .padding = 4}});
  check_gemm({.size = {77, 43, 72}, .c = {.offset = 1, .padding = 2}});
  check_gemm({.size = {64, 32, 72}, .c = {.step = 3}, .result_type = f16});
}

TEST_CASE("misaligned operands still reach the tensor cores") {
  constexpr Path plain_loads{.copies = Copies::none};
  check_gemm({.size = {77, 43, 75}, .result_type = f16, .path = plain_loads});
  check_gemm({.a = {.offset = 1}, .b = {.padding = 4}, .path = plain_loads});
  check_gemm({.a = {.step = 2}, .b = {.step = 3}, .path = plain_loads});
  check_gemm({.a = {.offset = 3}, .path = any_copies});
  check_gemm({.type = u8, .b_is_transposed = false, .b = {.padding = 1}, .path = any_copies});
}

TEST_CASE("a group size that the kernel sets") {
  constexpr Extents tile{128, 64, 32};
  constexpr Extents size{120, 64, 104};
  constexpr Path warps{Cores::mma_sync, Copies::any};
  check_gemm({.tile = tile, .size = size, .group_size = {128}});
  check_gemm({.tile = tile, .size = size, .group_size = {256}});
  check_gemm({.tile = tile, .size = size, .group_size = {512}, .path = any_path});
  check_gemm({.group_size = {32}, .path = warps});
  check_gemm({.group_size = {64}, .path = warps});
  check_gemm({.group_size = {96}, .path = any_path});
  check_gemm({.group_size = {48}, .path = {Cores::none, Copies::any}});
}

TEST_CASE("tiles that an instruction does not fit take the next") {
  constexpr Extents size{56, 40, 72};
  for (const Extents tile : {Extents{16, 16, 16}, {32, 64, 32}, {48, 32, 16}}) {
    INFO(tile.rows, " rows");
    check_gemm({.tile = tile, .size = size, .path = {Cores::mma_sync, Copies::any}});
  }
  for (const Extents tile : {Extents{20, 32, 16}, {64, 12, 16}, {64, 32, 8}, {64, 32, 24}}) {
    INFO(tile.rows, " x ", tile.columns, " x ", tile.depth);
    check_gemm({.tile = tile, .size = size, .path = {Cores::none, Copies::any}});
  }
  check_gemm({.tile = {64, 24, 16}, .size = size, .path = any_path});
  check_gemm({.tile = {64, 512, 16}, .size = {64, 504, 40}, .path = any_path});
  check_gemm({.type = i8, .tile = {64, 16, 512}, .size = {64, 16, 1040}, .path = any_copies});
}

TEST_CASE("f32 keeps all its bits unless TF32 is asked for") {
  const auto trial_with = [](Precision precision, double scale, Path path) {
    Trial trial =
        trial_of({.type = f32, .precision = precision, .size = {64, 32, 40}, .path = path});
    const Matrix a = Matrix::random(f32, 64, 40, 1).map([&](double x) { return x * scale + 1; });
    const Matrix b = Matrix::random(f32, 32, 40, 2);
    trial.inputs = {place(f32, {a}), place(f32, {b})};
    trial.expected = {a * b.transposed()};
    return trial;
  };
  check(trial_with(Precision::full, 4096, {Cores::none, Copies::any}));
  check(trial_with(Precision::tf32, 128, {}));  // All of its 11 bits.
  Trial rounded = trial_with(Precision::tf32, 4096, {});
  rounded.tolerance.absolute = 40 * 8 * 32;  // Each of 40 factors loses less than 32.
  check(rounded);
}

TEST_CASE("a target can be without wgmma, or without tensor cores") {
  check_gemm({.tile = {128, 128, 32},
              .size = {120, 136, 168},
              .b_is_transposed = false,
              .change_target = [](Target& target) { target.has_wgmma = false; }});
  check_gemm({.change_target = [](Target& target) { target.has_inline_ptx = false; }});
}

TEST_CASE("every pass keeps a pipelined product's meaning") {
  const Trial trial = trial_of({.size = {56, 24, 232}});
  for (const char* name : {"nvidia-h100", "nvidia-a100"}) {
    const auto arguments_with = [&](const Array& c) {
      return Arguments{trial.inputs[0], trial.inputs[1], c};
    };
    bool has_copied = false;
    const auto interpret_result = [&](std::string_view pass, const Kernel& result) {
      INFO(std::string{name}, ", after ", pass);
      has_copied = has_copied || result.dump().find("wait_copy") != std::string::npos;
      const Array c{f32, {56, 24}};
      Backend{}.run(result, arguments_with(c));
      check_values(c, trial.expected.front().values);
    };
    const LaunchFacts facts = true_facts(trial.kernel, arguments_with(Array{f32, {56, 24}}));
    std::ignore = lower(trial.kernel, Target::named(name), {facts, interpret_result});
    CHECK(has_copied);
  }
}

TEST_CASE("a small local memory shortens the pipeline") {
  // One pair of operand tiles takes 6 KiB.
  for (const int kibibytes : {8, 14, 20}) {
    INFO(kibibytes, " KiB");
    check_gemm(
        {.path = kibibytes == 20 ? Path{} : any_copies, .change_target = [&](Target& target) {
           if (target.kind == Target::Kind::gpu) target.local_memory_bytes = kibibytes * 1024;
         }});
  }
}

}  // namespace
}  // namespace tw::test
