#pragma once

#include <tilewright/kernel_writer.hpp>

namespace bench {

inline tw::Kernel scale_by_factor() {
  tw::KernelWriter w{"scale"};
  auto in = w.declare_tensor_argument("in", {tw::f32, {tw::dynamic}});
  auto out = w.declare_tensor_argument("out", {tw::f32, {tw::dynamic}});
  auto factor = w.declare_scalar_argument("factor", tw::f32);
  w.require(in.dim(0) == out.dim(0));
  auto [i] = w.cover(out, {4});
  w.store(out, w.load(in, {i}, {4}) * factor, {i});
  return w.emit_kernel();
}

}  // namespace bench
