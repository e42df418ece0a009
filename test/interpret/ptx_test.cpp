#include <algorithm>
#include <array>
#include <string_view>

#include "abi/launch.hpp"
#include "harness/harness.hpp"
#include "ir/builder.hpp"
#include "ir/kernel_internals.hpp"
#include "vendors/nvidia/emulation/formats.hpp"
#include "vendors/nvidia/nvidia.hpp"

namespace tw::test {
namespace {

using ir::Id;
using ir::Opcode;

/// out = x times transpose(y), in lowered code that is written by hand. The depth takes two rounds
/// through one buffer, and the second is ragged. One named step can be left out.
struct Product {
  static constexpr int depth = 104;
  static constexpr int step = 64;
  static constexpr int columns = 16;

  Product(int group_size, std::string_view left_out) : items{group_size}, omitted{left_out} {}

  int items;
  int rows = items / 2;
  std::string_view omitted;
  ir::Builder b;
  ir::Type input_type{ir::Type::Kind::memory, f16, {dynamic, dynamic}};
  ir::Type output_type{ir::Type::Kind::memory, f32, {dynamic, dynamic}};
  std::array<Id, 2> inputs{b.add(Opcode::argument, {}, ir::ArgumentPosition{0}, input_type),
                           b.add(Opcode::argument, {}, ir::ArgumentPosition{1}, input_type)};
  Id out = b.add(Opcode::argument, {}, ir::ArgumentPosition{2}, output_type);
  std::array<int, 2> lines{rows, columns};
  ir::Placement local{.space = ir::Space::local, .alignment = omitted == "alignment" ? 64 : 512};
  std::array<Id, 2> staged{b.array(f16, {rows * step}, "lhs", local),
                           b.array(f16, {columns * step}, "rhs", local)};
  Id accumulator = b.array(f32, {columns / 2}, "accumulator");
  Id id = b.add(Opcode::local_id, {}, ir::Dimension{0});

  Id n(std::int64_t value) { return b.index_constant(value); }
  /// `(of / divisor) % modulus * scale`
  Id digit(Id of, int divisor, int modulus, int scale = 1) {
    return b.add(
        Opcode::mul,
        {b.add(Opcode::rem, {b.add(Opcode::div, {of, n(divisor)}), n(modulus)}), n(scale)});
  }
  Id plus(Id x, Id y) { return b.add(Opcode::add, {x, y}); }
  /// Where a chunk of 8 elements stands in rows of 128 swizzled bytes.
  Id place(Id row, Id chunk) {
    return plus(b.add(Opcode::mul, {row, n(step)}),
                digit(b.add(Opcode::bit_xor, {chunk, digit(row, 1, 8)}), 1, 8, 8));
  }
  void emit(std::string_view name, nvidia::Instruction instruction, std::vector<Id> operands = {}) {
    if (name != omitted) nvidia::emit(b, std::move(instruction), std::move(operands));
  }
  void meet(std::string_view name) {
    if (name != omitted) b.add(Opcode::barrier, {}, ir::Barrier{});
  }

  static const target::MatrixInstruction* row_of(const target::MatrixFamily& family) {
    return &*std::ranges::find_if(nvidia::extension().matrix_instructions, [&](const auto& row) {
      return row.family == &family && row.lhs.element == f16;
    });
  }

  void copy_by_chunks(int round) {
    for (int side = 0; side < 2; ++side) {
      for (int first = 0; first < lines.at(side); first += items / 8) {
        const Id row = plus(digit(id, 8, items), n(first));
        const Id k = plus(digit(id, 1, 8, 8), n(round * step));
        nvidia::emit(
            b, nvidia::CpAsync{},
            {staged.at(side), place(row, digit(id, 1, 8)), inputs.at(side),
             plus(b.add(Opcode::mul, {row, n(depth)}), k), b.add(Opcode::lt, {k, n(depth)})});
      }
    }
    emit("commit", nvidia::CpAsyncCommit{});
    emit("wait for copies", nvidia::CpAsyncWait{0});
    emit("fence", nvidia::ProxyFence{});
    meet("barrier after copies");
  }

  Id prepare_mbarrier() {
    const Id mbarriers = b.array(u64, {1}, "mbarriers", {.space = ir::Space::local});
    b.if_then(b.add(Opcode::eq, {id, n(0)}), [&] {
      emit("init", nvidia::MbarrierInit{2}, {mbarriers, n(0)});
      emit("fence after init", nvidia::ProxyFence{});
    });
    meet("barrier after init");
    return mbarriers;
  }

  void copy_by_boxes(Id mbarriers, int round) {
    for (int side = 0; side < 2; ++side) {
      const Id map =
          nvidia::emit(b, nvidia::TensorMap{round * 2 + side, {lines.at(side), step}, 128},
                       {inputs.at(side), n(0), n(lines.at(side)), n(depth), n(depth), n(1)}, u64);
      b.if_then(b.add(Opcode::eq, {id, n(0)}), [&] {
        emit(side == 0 ? "first box" : "second box", nvidia::TmaLoad{},
             {staged.at(side), n(0), mbarriers, n(0), map, n(0), n(round * step)});
      });
    }
  }

  void multiply_by_warp() {
    const auto fragments = [&](int side, Id row, Id chunk) {
      return nvidia::emit(b, nvidia::Ldmatrix{false}, {staged.at(side), place(row, chunk)});
    };
    for (int chunk = 0; chunk < step / 8; chunk += 2) {
      const Id lhs = fragments(0, digit(id, 1, 16), plus(digit(id, 16, 2), n(chunk)));
      const Id rhs =
          fragments(1, plus(digit(id, 1, 8), digit(id, 16, 2, 8)), plus(digit(id, 8, 2), n(chunk)));
      for (int half = 0; half < 2; ++half) {
        const Id pair =
            b.add(Opcode::pack, {b.add(Opcode::extract, {rhs}, ir::Component{half * 2}),
                                 b.add(Opcode::extract, {rhs}, ir::Component{half * 2 + 1})});
        nvidia::emit(b, nvidia::Mma{row_of(nvidia::mma_sync)},
                     {accumulator, n(half * 4), lhs, pair});
      }
    }
    meet("barrier after products");
  }

  void multiply_by_warpgroup(int round) {
    const nvidia::Descriptor descriptor{128, 16, 1024, false};
    emit("begin", nvidia::WgmmaFence{}, {accumulator});
    for (int k = 0; k < step; k += 16) {
      nvidia::emit(b, nvidia::Wgmma{row_of(nvidia::wgmma), columns, descriptor, descriptor},
                   {accumulator, n(0), staged[0], n(k), staged[1], n(k)});
    }
    emit("commit", nvidia::WgmmaCommit{});
    emit(round == 0 ? "first wait" : "last wait", nvidia::WgmmaWait{0}, {accumulator});
    meet("barrier after products");
  }

  void run(const std::function<void(int)>& round) {
    for (int i = 0; i < columns / 2; ++i) {
      b.add(Opcode::store_flat, {accumulator, n(i), b.constant(0.0F)}, ir::Flat{});
    }
    round(0);
    round(1);
    const Id corner =
        plus(plus(digit(id, 32, 4, 16 * columns), digit(id, 4, 8, columns)), digit(id, 1, 4, 2));
    for (int pair = 0; pair < columns / 4; ++pair) {
      const Id two = b.add(Opcode::load_flat, {accumulator, n(pair * 2)}, ir::Flat{},
                           ir::Type::value(f32, {2}));
      b.add(Opcode::store_flat, {out, plus(corner, n(pair % 2 * 8 * columns + pair / 2 * 8)), two},
            ir::Flat{});
    }
    ir::Function function = b.finish();
    function.signature = std::make_shared<ir::Signature>(
        ir::Signature{"product",
                      {},
                      {{"x", input_type}, {"y", input_type}, {"out", output_type, true}},
                      {},
                      {},
                      {}});
    function.group_size = {items, 1, 1};
    function.assumptions = {abi::settle_facts(*function.signature, {}), 1000};
    compare_with_host(KernelInternals::wrap(std::move(function)));
  }

  void compare_with_host(const Kernel& kernel) const {
    std::vector<int> x(rows * depth);
    std::vector<int> y(columns * depth);
    for (int i = 0; i < std::ssize(x); ++i) x[i] = i * i % 23 - 11;
    for (int i = 0; i < std::ssize(y); ++i) y[i] = i * i % 19 - 9;
    std::vector<int> expected(rows * columns);
    for (int i = 0; i < rows * columns; ++i) {
      for (int k = 0; k < depth; ++k) {
        expected[i] += x[i / columns * depth + k] * y[i % columns * depth + k];
      }
    }
    const Array result{f32, {rows, columns}};
    Backend{}.run(kernel, {Array{f16, {rows, depth}, x}, Array{f16, {columns, depth}, y}, result});
    check_values(result, expected);
  }
};

void mma_after_cp_async(std::string_view omitted) {
  Product product{32, omitted};
  product.run([&](int round) {
    product.copy_by_chunks(round);
    product.multiply_by_warp();
  });
}

void wgmma_after_cp_async(std::string_view omitted) {
  Product product{128, omitted};
  product.run([&](int round) {
    product.copy_by_chunks(round);
    product.multiply_by_warpgroup(round);
  });
}

void wgmma_after_tma(std::string_view omitted) {
  Product product{128, omitted};
  const Id mbarriers = product.prepare_mbarrier();
  product.run([&](int round) {
    product.copy_by_boxes(mbarriers, round);
    const int parity = omitted == "flip" ? 0 : round;
    product.emit("wait for mbarrier", nvidia::MbarrierWait{},
                 {mbarriers, product.n(0), product.n(parity)});
    product.multiply_by_warpgroup(round);
    if (omitted == "stop" && round == 1) product.copy_by_boxes(mbarriers, 2);
  });
}

void check_needs(void (*kernel)(std::string_view), std::string_view step, std::string_view error) {
  INFO("without ", step);
  check_error([&] { kernel(step); }, {error},
              error == "race" ? Error::Kind::user : Error::Kind::internal);
}

TEST_CASE("cp.async, ldmatrix and mma.sync give a product, and need every wait") {
  mma_after_cp_async("nothing");
  check_needs(mma_after_cp_async, "commit", "a copy in flight");
  check_needs(mma_after_cp_async, "wait for copies", "a copy in flight");
  check_needs(mma_after_cp_async, "barrier after copies", "race");
  check_needs(mma_after_cp_async, "barrier after products", "race");
}

TEST_CASE("wgmma sees what work-items have copied after a fence and a barrier") {
  wgmma_after_cp_async("nothing");
  check_needs(wgmma_after_cp_async, "fence", "no proxy fence and barrier");
  check_needs(wgmma_after_cp_async, "barrier after copies", "no proxy fence and barrier");
}

TEST_CASE("wgmma holds its operands and its accumulator until it is waited for") {
  check_needs(wgmma_after_cp_async, "begin", "since its wgmma.fence");
  check_needs(wgmma_after_cp_async, "first wait", "a product or a store in flight is reading");
  check_needs(wgmma_after_cp_async, "last wait", "a product in flight adds to");
  check_needs(wgmma_after_cp_async, "barrier after products", "race");
  check_needs(wgmma_after_cp_async, "alignment", "aligned to 1024 bytes");
}

TEST_CASE("TMA delivers to those who wait for its mbarrier") {
  wgmma_after_tma("nothing");
  check_needs(wgmma_after_tma, "init", "before its mbarrier.init");
  check_needs(wgmma_after_tma, "fence after init", "no proxy fence");
  check_needs(wgmma_after_tma, "barrier after init", "race");
  check_needs(wgmma_after_tma, "second box", "can never complete");
  check_needs(wgmma_after_tma, "wait for mbarrier", "a copy in flight");
  check_needs(wgmma_after_tma, "flip", "a past phase");
  check_needs(wgmma_after_tma, "barrier after products", "race");
  check_needs(wgmma_after_tma, "stop", "when the kernel ends");
}

TEST_CASE("descriptors address the canonical layouts") {
  using nvidia::ptx::operand_address;
  // Row 11 is the fourth of the second pattern, and its third chunk trades places by that number.
  CHECK(operand_address({128, 16, 1024, false}, 32, 11, 1, 2) == 1024 + 3 * 128 + (2 ^ 3) * 16 + 2);
  CHECK(operand_address({64, 16, 512, false}, 32, 11, 1, 2) == 512 + 3 * 64 + (2 ^ 1) * 16 + 2);
  CHECK(operand_address({32, 16, 256, false}, 0, 13, 1, 2) == 256 + 5 * 32 + 16 + 2);
  // Transposed: column 73 is the tenth of the second 64, and the depth counts the rows.
  CHECK(operand_address({128, 8192, 1024, true}, 0, 73, 10, 2) ==
        8192 + 1024 + 2 * 128 + (1 ^ 2) * 16 + 2);
}

}  // namespace
}  // namespace tw::test
