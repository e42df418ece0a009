#pragma once

#include <array>
#include <numeric>
#include <string_view>
#include <vector>

#include "harness/harness.hpp"
#include "ir/function.hpp"
#include "ir/kernel_internals.hpp"
#include "tilewright/generate.hpp"
#include "tilewright/kernel_writer.hpp"
#include "tilewright/operations.hpp"

/// What the tests of the compiler share.
namespace tw::test {

using ir::Opcode;

inline Target cpu() { return Target::named("cpu-avx2"); }
inline Target gpu() { return Target::named("nvidia-h100"); }

/// The interpreter, before lowering and after it.
inline std::array<Backend, 3> host_backends() {
  return {{{"as written"}, {"lowered for a CPU", cpu()}, {"lowered for a GPU", gpu()}}};
}

/// 0, 1, 2...
inline std::vector<int> counting(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// What the first run of `pass` leaves.
inline Kernel after(std::string_view pass, const Kernel& kernel, const Target& target,
                    const LaunchFacts& facts = {}) {
  std::vector<Kernel> results;
  const auto note = [&](std::string_view name, const Kernel& result) {
    if (name == pass) results.push_back(result);
  };
  (void)lower(kernel, target, {facts, note});
  return results.at(0);
}

inline std::vector<ir::Op> find(const ir::Function& function, const ir::Region& region,
                                Opcode code) {
  std::vector<ir::Op> found;
  function.walk(region, [&](ir::Id id) {
    if (function[id].code == code) found.push_back(function[id]);
  });
  return found;
}

inline std::vector<ir::Op> find(const Kernel& kernel, Opcode code) {
  const ir::Function& function = KernelInternals::function(kernel);
  return find(function, function.body, code);
}

inline int count(const Kernel& kernel, Opcode code) {
  return static_cast<int>(find(kernel, code).size());
}

/// Each work-item owns a small tile.
inline Kernel scale_shift() {
  KernelWriter w{"scale_shift"};
  auto src = w.declare_tensor_argument("src", {f32, {dynamic, dynamic}});
  auto dst = w.declare_tensor_argument("dst", {f32, {dynamic, dynamic}});
  auto scale = w.declare_scalar_argument("scale", f32);
  auto shift = w.declare_constant_tile({{0.5F, 1.0F, 1.5F, 2.0F}});
  auto t = w.declare_tile("t", {f32, {2, 4}});

  auto [row, col] = w.cover(dst, {2, 4});
  w.load(t, src, {row, col});
  t = max(t * scale + shift, 0.0F);
  w.store(dst, t, {row, col});
  return w.emit_kernel();
}

/// Each group owns a tile of a product.
inline Kernel linear_gelu(DataType type, int bm, int bn, int bk) {
  KernelWriter w{"linear_gelu"};
  auto x = w.declare_tensor_argument("x", {type, {dynamic, dynamic}});
  auto weights = w.declare_tensor_argument("weights", {type, {dynamic, dynamic}});
  auto bias = w.declare_tensor_argument("bias", {f32, {dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic}});
  w.require(x.dim(1) == weights.dim(1));

  auto [m, n] = w.cover(out, {bm, bn}, Scope::group);
  auto acc = w.declare_tile("acc", {f32, {bm, bn}, Scope::group}, 0.0F);
  w.for_range(0, x.dim(1), bk, [&](const Value& k) {
    acc += matmul(w.load(x, {m, k}, {bm, bk}), transpose(w.load(weights, {n, k}, {bn, bk})));
  });
  w.store(out, gelu(acc + w.load(bias, {n}, {bn})), {m, n});
  return w.emit_kernel();
}

}  // namespace tw::test
