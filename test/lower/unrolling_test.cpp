#include "lower/inspection.hpp"

namespace tw::test {
namespace {

/// One work-item copies so many blocks of 4 rows by 8 columns out of a picture.
Kernel copying_blocks(std::int64_t blocks) {
  KernelWriter w{"copying_blocks"};
  const auto in = w.declare_tensor_argument("in", {f32, {1, dynamic, dynamic, 1}});
  const auto out = w.declare_tensor_argument("out", {f32, {4 * blocks, 8}});
  const Sampler mirrored = Sampler{}.border(Border::mirror).along({1, 2});
  for (std::int64_t row = 0; row < 4 * blocks; row += 4)
    w.store(out, w.load(in, {0, row, 0, 0}, {4, 8}, mirrored), {row, 0});
  return w.emit_kernel();
}

TEST_CASE("NVIDIA's driver is not asked to unroll hundreds of accesses to images") {
  const TensorFormat texture{Storage::texture_2d};
  const auto is_rolled = [&](std::int64_t blocks) {
    const GeneratedKernel code =
        generate(copying_blocks(blocks), gpu(), {{.tensors = {{.format = texture}, {}}}});
    return code.source().find("#pragma unroll 1\n") != std::string::npos;
  };
  CHECK_FALSE(is_rolled(1));
  CHECK(is_rolled(12));

  const Array out{f32, {48, 8}};
  Backend{"a GPU", gpu()}.run(copying_blocks(12),
                              {Array{f32, {1, 48, 8, 1}, counting(48 * 8)}.in(texture), out});
  check_values(out, counting(48 * 8));
}

}  // namespace
}  // namespace tw::test
