#pragma once

#include <tilewright/kernel_writer.hpp>

inline tw::Kernel twice(int width) {
  tw::KernelWriter w{"twice"};
  const auto x = w.declare_tensor_argument("x", {tw::f32, {tw::dynamic}});
  const auto [i] = w.cover(x, {width});
  w.store(x, w.load(x, {i}, {width}) * 2.0F, {i});
  return w.emit_kernel();
}
